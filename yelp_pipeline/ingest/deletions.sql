-- How many stored reviews a change deletes, by their own ids or their businesses', and of how many.
WITH added AS MATERIALIZED (
    SELECT review_id, business_id FROM {removals} WHERE user_id IS NULL
    EXCEPT SELECT review_id, business_id FROM earlier_removals WHERE user_id IS NULL
),
deleted AS (
    SELECT review_id FROM warehouse.reviews SEMI JOIN added USING (review_id)
    UNION
    SELECT review_id FROM warehouse.reviews SEMI JOIN added USING (business_id)
)
SELECT (SELECT count(*) FROM deleted), (SELECT count(*) FROM warehouse.reviews)
