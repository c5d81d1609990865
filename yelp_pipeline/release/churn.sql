-- The share of the live rows that the draft drops, among a fixed sample of the users of both.
WITH sampled AS (
    SELECT user_id FROM lists ORDER BY hash(user_id), user_id LIMIT 50000
),
old AS (SELECT user_id, business_id FROM live SEMI JOIN sampled USING (user_id)),
new AS (SELECT user_id, business_id, true AS kept FROM drafted SEMI JOIN sampled USING (user_id))
SELECT coalesce(avg((kept IS NULL)::INTEGER), 0) FROM old LEFT JOIN new USING (user_id, business_id)
