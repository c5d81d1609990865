-- Finds the users who lose a row of `candidates` to a block, and those who then run out of spares.
CREATE OR REPLACE TEMP TABLE blocked AS
SELECT business FROM catalogue ANTI JOIN allowed USING (business) WHERE is_candidate;

-- `mask` has a bit for each rank that the user loses.
CREATE OR REPLACE TEMP TABLE blocked_ranks AS
SELECT "user", bit_or(1 << rank::INTEGER) AS mask FROM candidates SEMI JOIN blocked USING (business)
GROUP BY "user" HAVING min(rank) <= getvariable('length');

CREATE OR REPLACE TEMP TABLE out_of_spares AS
SELECT "user" FROM candidates JOIN blocked_ranks USING ("user")
GROUP BY "user", mask HAVING count(*) - bit_count(mask) < getvariable('length');
