-- Each metro's list: all of the `allowed` restaurants, so that it cannot run out for any user.
-- The best branch of every chain comes before any second branch, and too few stars come last.
CREATE OR REPLACE TEMP VIEW popular AS
WITH branches AS (
    SELECT *, row_number() OVER (PARTITION BY metro, chain ORDER BY is_low, popularity DESC, business) AS branch
    FROM allowed
)
SELECT *, row_number() OVER (PARTITION BY metro ORDER BY is_low, branch, popularity DESC, business) AS rank
FROM branches;
