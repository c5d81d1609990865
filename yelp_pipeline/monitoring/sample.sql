-- A repeatable sample of the reviews in scope from each group, with their texts.
WITH chosen AS (
    SELECT review, batch_id, stars FROM reviews
    WHERE in_scope AND {condition}
    QUALIFY row_number() OVER (PARTITION BY {group} ORDER BY {order}) <= $size
)
SELECT batch_id, stars, text
FROM chosen LEFT JOIN (FROM texts SEMI JOIN chosen USING (review)) USING (review)
ORDER BY review
