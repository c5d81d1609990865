-- The published tables of opinions. A score keeps an excluded review's share until the next refresh.
CREATE TEMP VIEW published_restaurant_dishes AS
FROM restaurant_dishes WHERE NOT is_deleted(business_id) ORDER BY business_id, rank;

CREATE TEMP VIEW published_restaurant_aspects AS
WITH numbered AS (SELECT *, row_number() OVER () AS position FROM restaurant_aspects),
lost AS (SELECT review_id, true AS is_lost FROM reviews SEMI JOIN excluded_reviews USING (review))
SELECT numbered.* EXCLUDE (position) REPLACE (
    if(is_lost, NULL, quote) AS quote, if(is_lost, NULL, numbered.review_id) AS review_id
)
FROM numbered LEFT JOIN lost USING (review_id)
WHERE NOT is_deleted(business_id) ORDER BY position;
