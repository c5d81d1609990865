-- The published tables. A list closes up over its blocked rows, unless it had to be filled anew.
CREATE OR REPLACE TEMP VIEW listed AS
WITH closed_up AS (
    SELECT candidates.* REPLACE (rank - bit_count(coalesce(gone, 0) & ((1 << rank::INTEGER) - 1)) AS rank)
    FROM candidates LEFT JOIN losses USING ("user") ANTI JOIN out_of_spares USING ("user")
    WHERE coalesce(gone, 0) & (1 << rank::INTEGER) = 0
)
SELECT * REPLACE (source::ENUM('personal', 'friends', 'popular') AS source)
FROM (FROM closed_up WHERE rank <= getvariable('length') UNION ALL BY NAME FROM filled)
JOIN listed_users USING ("user");

-- Texts go through the sort as codes, which takes a third of the memory.
CREATE OR REPLACE TEMP TYPE coded AS ENUM (
    SELECT DISTINCT unnest(list_distinct([business_id, name, standing, popular_reason])) FROM catalogue
);
CREATE OR REPLACE TEMP TABLE coded_catalogue AS
SELECT business, COLUMNS(['business_id', 'name', 'standing', 'popular_reason'])::coded FROM catalogue;

-- Users are numbered in order of id.
CREATE OR REPLACE TEMP VIEW recommendations AS
SELECT user_id, rank, business_id, score, predicted_stars, source, reason
FROM explained('listed', 'coded_catalogue');

CREATE OR REPLACE TEMP VIEW popular_restaurants AS
SELECT metro, metro_name, rank::INTEGER AS rank, business_id, popularity AS score,
    expected_stars AS predicted_stars, popular_reason AS reason
FROM popular ORDER BY metro, rank;

-- Counted without the shards, so that the audit can check them against it.
CREATE OR REPLACE TEMP VIEW expected_lists AS
WITH sizes AS (SELECT metro, count(*) AS restaurants FROM allowed GROUP BY metro),
changes AS (
    SELECT "user", restaurants FROM user_metros JOIN sizes USING (metro)
    UNION ALL
    SELECT "user", -1 FROM visited SEMI JOIN allowed USING (business)
),
possible AS (SELECT "user", sum(restaurants) AS restaurants FROM changes GROUP BY "user")
SELECT user_id, least(restaurants, getvariable('length'))::INTEGER AS length
FROM possible JOIN listed_users USING ("user") WHERE restaurants > 0;
