-- The published tables, as views over what the steps wrote.
CREATE TEMP MACRO stable(wanted_kind, number) AS coalesce(
    (SELECT id FROM stable_ids WHERE kind = wanted_kind AND found = number), number
)::INTEGER;

CREATE TEMP MACRO is_deleted(id) AS id IN (SELECT unnest(getvariable('deleted')));

CREATE TEMP VIEW published_recommendations AS
SELECT *, getvariable('release_id') AS release_id FROM recommendations;

CREATE TEMP VIEW published_popular_restaurants AS
SELECT * REPLACE (stable('metro', metro) AS metro) FROM popular_restaurants ORDER BY metro, rank;

CREATE TEMP VIEW published_restaurants AS
SELECT * REPLACE (
    stable('metro', metro) AS metro,
    stable('cluster', cluster) AS cluster,
    is_open AND business_id NOT IN (SELECT unnest(getvariable('closed'))) AS is_open
)
FROM described_restaurants WHERE NOT is_deleted(business_id) ORDER BY business_id;

CREATE TEMP VIEW published_similar_restaurants AS
SELECT * REPLACE (
    (row_number() OVER (PARTITION BY business_id, kind ORDER BY rank))::SMALLINT AS rank
)
FROM neighbours
WHERE similar_business_id NOT IN (SELECT unnest(getvariable('excluded'))) AND NOT is_deleted(business_id)
ORDER BY business_id, kind, rank;

CREATE TEMP VIEW published_review_scores AS
WITH scored AS (
    SELECT
        review, review_id, "user", business, stars, date,
        nullif(sentiment, 'nan') AS sentiment,
        nullif(opinion, 'nan') AS opinion_score,
        nullif(quality, 'nan') AS quality
    FROM reviews POSITIONAL JOIN scores WHERE in_scope
)
SELECT
    review_id, user_id, business_id, stars, date, sentiment, opinion_score, quality,
    (row_number() OVER (PARTITION BY business ORDER BY quality DESC, review DESC))::INTEGER AS rank
FROM scored ANTI JOIN excluded_reviews USING (review)
JOIN users USING ("user") JOIN businesses USING (business)
ORDER BY business, rank;
