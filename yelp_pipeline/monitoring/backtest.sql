-- What the users of a release went on to like, among what it could have listed, and their lists.
CREATE TEMP TABLE possible_likes AS
SELECT DISTINCT "user", business
FROM reviews
SEMI JOIN (FROM restaurants SEMI JOIN (FROM served_restaurants WHERE is_open) USING (business_id))
    USING (business)
ANTI JOIN (FROM reviews WHERE date < getvariable('since')) USING ("user", business)
WHERE date >= getvariable('since') AND stars >= 4;

CREATE TEMP TABLE listed AS
SELECT "user", rank, coalesce(business, -1) AS business
FROM served_recommendations
JOIN (FROM users SEMI JOIN possible_likes USING ("user")) USING (user_id)
LEFT JOIN restaurants USING (business_id);

CREATE TEMP TABLE likes AS FROM possible_likes SEMI JOIN listed USING ("user");
