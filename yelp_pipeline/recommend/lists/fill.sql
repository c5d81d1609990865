-- Makes a full list for each user in `wanted (user, metro, preference, reviews)`, from their rows
-- in `ranked` and then the popular lists of their metros.
CREATE OR REPLACE TEMP TABLE filled AS
WITH sizes AS (
    SELECT metro, count(*) AS restaurants, count(DISTINCT chain) FILTER (NOT is_low) AS chains
    FROM allowed GROUP BY metro
),
seen AS MATERIALIZED (FROM visited SEMI JOIN wanted USING ("user")),
-- Each review can rule out one row of the popular list, which bounds the ranks that a user needs.
ranks_needed AS (
    SELECT "user", metro, unnest(generate_series(1, if(
        getvariable('length') + reviews <= chains, getvariable('length') + reviews, restaurants
    ))) AS rank
    FROM wanted JOIN sizes USING (metro)
),
candidates AS (
    -- The rule on stars has been applied to these already, with the user's own predictions.
    SELECT ranked.*, metro, chain, false AS is_added, false AS is_low FROM ranked JOIN allowed USING (business)
    UNION ALL BY NAME
    SELECT "user", rank, business, popularity AS score, expected_stars AS predicted_stars,
        'popular' AS source, metro, chain, true AS is_added, is_low
    FROM ranks_needed JOIN popular USING (metro, rank)
    ANTI JOIN seen USING ("user", business) ANTI JOIN ranked USING ("user", business)
),
branches AS (
    SELECT *, row_number() OVER (PARTITION BY "user", chain ORDER BY is_low, preference, is_added, rank) AS branch
    FROM candidates JOIN wanted USING ("user", metro)
),
-- A chain's second branch in the home metro comes before any restaurant in another metro.
ordered AS (
    SELECT *, row_number() OVER (
        PARTITION BY "user"
        ORDER BY if(getvariable('keep_rows') AND NOT is_added, rank, NULL) NULLS LAST,
            is_low, preference, branch, is_added, rank
    ) AS position
    FROM branches
)
SELECT "user", position::SMALLINT AS rank, business, score, predicted_stars, source,
    like_business, like_stars
FROM ordered WHERE position <= getvariable('length');
