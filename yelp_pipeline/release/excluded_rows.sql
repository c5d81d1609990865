-- Finds the rows of a snapshot that today's deletions, dismissals and forgotten users concern.
CREATE TEMP VIEW removals AS FROM {removals};

CREATE TEMP TABLE deleted AS
SELECT business, business_id FROM businesses
SEMI JOIN (FROM removals WHERE user_id IS NULL) USING (business_id);

-- An erasure leaves a user's number without an id.
CREATE TEMP TABLE excluded_users AS
SELECT "user" FROM users WHERE user_id IS NULL OR {is_forgotten} UNION FROM {excluded_earlier};

-- Each of these joins reads nothing of the reviews when its other side is empty.
CREATE TEMP TABLE excluded_reviews AS
SELECT review, "user", business FROM reviews
SEMI JOIN (FROM removals WHERE review_id IS NOT NULL) USING (review_id)
UNION SELECT review, "user", business FROM reviews SEMI JOIN excluded_users USING ("user")
UNION SELECT review, "user", business FROM reviews SEMI JOIN deleted USING (business);

CREATE TEMP TABLE dismissals AS
WITH pairs AS MATERIALIZED (
    SELECT "user", business
    FROM users JOIN removals USING (user_id) JOIN businesses USING (business_id)
    ANTI JOIN excluded_users USING ("user")
)
FROM pairs EXCEPT SELECT "user", business FROM reviews SEMI JOIN pairs USING ("user", business);

-- Only the users whom no review or tip of their own places in a metro get their friends' picks.
CREATE TEMP TABLE lost_picks AS
WITH pairs AS MATERIALIZED (
    SELECT DISTINCT friends."user", business
    FROM friends JOIN (FROM excluded_reviews ANTI JOIN deleted USING (business)) AS lost ON friend = lost."user"
)
FROM pairs ANTI JOIN (
    SELECT "user" FROM reviews SEMI JOIN pairs USING ("user")
    JOIN businesses USING (business) WHERE metro >= 0
    UNION ALL
    SELECT "user" FROM tips SEMI JOIN pairs USING ("user")
    JOIN businesses USING (business) WHERE metro >= 0
) USING ("user");
