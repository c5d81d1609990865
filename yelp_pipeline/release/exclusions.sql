-- Finds the users who lose a ranked row to an exclusion, and those who then run out of spares.
CREATE OR REPLACE TEMP TABLE blocked AS
SELECT business FROM catalogue ANTI JOIN allowed USING (business) WHERE is_candidate;

-- `mask` has a bit for each rank that the user loses. With its spares, a list has at most 125.
CREATE OR REPLACE TEMP TABLE lost_ranks AS
SELECT "user", bit_or(1::HUGEINT << rank) AS mask
FROM (
    SELECT "user", rank FROM stored_candidates SEMI JOIN blocked USING (business)
    UNION ALL
    SELECT "user", rank FROM stored_candidates SEMI JOIN lost_pairs USING ("user", business)
)
GROUP BY "user" HAVING min(rank) <= getvariable('length');

CREATE OR REPLACE TEMP TABLE out_of_spares AS
SELECT "user" FROM stored_candidates JOIN lost_ranks USING ("user")
GROUP BY "user", mask HAVING count(*) - bit_count(mask) < getvariable('length');
