-- Which of the shards' `candidates` lose a row to a block, and which lists then run out of spares.
CREATE OR REPLACE TEMP TABLE blocked AS
SELECT business FROM catalogue ANTI JOIN allowed USING (business) WHERE is_candidate;

-- `gone` has a bit for each rank that the user loses.
CREATE OR REPLACE TEMP TABLE losses AS
SELECT "user", bit_or(1 << rank::INTEGER) AS gone FROM candidates SEMI JOIN blocked USING (business)
GROUP BY "user" HAVING min(rank) <= getvariable('length');

CREATE OR REPLACE TEMP TABLE out_of_spares AS
SELECT "user" FROM candidates JOIN losses USING ("user")
GROUP BY "user", gone HAVING count(*) - bit_count(gone) < getvariable('length');
