-- The published tables. Rows move up past excluded ones. A list without enough spares is refilled.
CREATE OR REPLACE TEMP VIEW listed AS
WITH reranked AS (
    SELECT candidates.* REPLACE (
        if(mask IS NULL, rank, rank - bit_count(mask & ((1::HUGEINT << rank) - 1))) AS rank
    )
    FROM candidates ANTI JOIN blocked USING (business)
    LEFT JOIN lost_ranks USING ("user") ANTI JOIN out_of_spares USING ("user")
)
SELECT * REPLACE (source::ENUM('personal', 'friends', 'popular') AS source)
FROM (FROM reranked WHERE rank <= getvariable('length') UNION ALL BY NAME FROM filled)
JOIN listed_users USING ("user");

-- Texts are dictionary-encoded for the sort, which then takes a third of the memory.
CREATE OR REPLACE TEMP TYPE encoded_text AS ENUM (
    SELECT DISTINCT unnest(list_distinct([business_id, name, standing, popular_reason])) FROM catalogue
);
CREATE OR REPLACE TEMP TABLE encoded_catalogue AS
SELECT business, COLUMNS(['business_id', 'name', 'standing', 'popular_reason'])::encoded_text FROM catalogue;

-- `explained` sorts by user number, which is also the order of the ids.
CREATE OR REPLACE TEMP VIEW recommendations AS
SELECT user_id, rank, business_id, score, predicted_stars, source, reason
FROM explained('listed', 'encoded_catalogue');

CREATE OR REPLACE TEMP VIEW popular_restaurants AS
SELECT metro, metro_name, rank::INTEGER AS rank, business_id, popularity AS score,
    expected_stars AS predicted_stars, popular_reason AS reason
FROM popular ORDER BY metro, rank;

-- The length that each list should have, counted independently so that the audit can check it.
CREATE OR REPLACE TEMP VIEW expected_lists AS
WITH sizes AS (SELECT metro, count(*) AS restaurants FROM allowed GROUP BY metro),
changes AS (
    SELECT "user", restaurants FROM stored_user_metros JOIN sizes USING (metro)
    UNION ALL
    SELECT "user", -1 FROM stored_visited SEMI JOIN allowed USING (business)
    UNION ALL
    SELECT "user", -1 FROM dismissals JOIN allowed USING (business)
    SEMI JOIN stored_user_metros USING ("user", metro)
),
possible AS (SELECT "user", sum(restaurants) AS restaurants FROM changes GROUP BY "user")
SELECT user_id, least(restaurants, getvariable('length'))::INTEGER AS length
FROM possible JOIN listed_users USING ("user") WHERE restaurants > 0;
