-- The businesses and users that are the same in two snapshots, with their numbers in both.
CREATE TEMP VIEW same_businesses AS
SELECT old_businesses.business AS earlier, new_businesses.business AS today
FROM old_businesses JOIN new_businesses USING (business_id)
WHERE (old_businesses.name, old_businesses.categories)
    IS NOT DISTINCT FROM (new_businesses.name, new_businesses.categories);

-- A hash of each user's reviews and tips. Votes and wording are left out, as they hardly move a list.
CREATE TEMP MACRO activity(users, businesses, reviews, tips) AS TABLE
SELECT user_id, "user", visits
FROM (
    SELECT "user", sum(hash(place, stars, date) >> 24)::BIGINT AS visits
    FROM (
        SELECT "user", business, stars, date FROM query_table(reviews)
        UNION ALL
        SELECT "user", business, 0, date FROM query_table(tips)
    )
    JOIN (SELECT business, hash(business_id) AS place FROM query_table(businesses)) USING (business)
    GROUP BY "user"
)
JOIN query_table(users) USING ("user");

CREATE TEMP VIEW same_users AS
SELECT was."user" AS earlier, now."user" AS today
FROM activity('old_users', 'old_businesses', 'old_reviews', 'old_tips') AS was
JOIN activity('new_users', 'new_businesses', 'new_reviews', 'new_tips') AS now USING (user_id, visits);
