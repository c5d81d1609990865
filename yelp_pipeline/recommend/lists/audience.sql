-- Who gets a list on `day`, and in which metro. A user's home is where most of their recent reviews
-- in scope are. Without any, other reviews and tips decide, and without those, their friends' homes.
CREATE TEMP TABLE visited AS
SELECT DISTINCT "user", business FROM reviews WHERE in_scope AND date < getvariable('day');

CREATE TEMP TABLE own_metros AS
WITH visits AS (
    SELECT "user", business, date, in_scope FROM reviews
    UNION ALL
    SELECT "user", business, date, false FROM tips
),
by_metro AS (
    SELECT "user", metro, count_if(in_scope)::INTEGER AS reviews,
        sum(recency(date, 180)) FILTER (in_scope) AS in_scope_weight,
        sum(recency(date, 180)) AS weight
    FROM visits JOIN businesses USING (business)
    WHERE date < getvariable('day') AND metro >= 0
    GROUP BY "user", metro
)
SELECT "user", metro, reviews, row_number() OVER (
    PARTITION BY "user" ORDER BY in_scope_weight DESC NULLS LAST, weight DESC, metro
)::INTEGER AS preference
FROM by_metro;

CREATE TEMP TABLE only_friends AS FROM friends ANTI JOIN own_metros USING ("user");

-- Preference 1 is the home metro. `reviews` counts the user's reviews in scope there.
CREATE TEMP TABLE user_metros AS
SELECT "user", metro, preference, reviews, false AS by_friends FROM own_metros
UNION ALL
SELECT only_friends."user", metro,
    row_number() OVER (PARTITION BY only_friends."user" ORDER BY count(*) DESC, metro)::INTEGER,
    0, true
FROM only_friends JOIN own_metros ON friend = own_metros."user" AND preference = 1
GROUP BY only_friends."user", metro;

-- For users known only through friends: what those friends liked in the user's home metro.
CREATE TEMP VIEW friend_picks AS
WITH latest_reviews AS (
    SELECT "user" AS friend, business, max(review) AS latest, arg_max(stars, review) AS stars
    FROM reviews
    WHERE in_scope AND date < getvariable('day') AND "user" IN (SELECT friend FROM only_friends)
    GROUP BY "user", business
),
-- Only each friend's newest likes count, or one very active friend would fill the whole list.
likes AS (
    SELECT friend, business, metro, popularity
    FROM latest_reviews JOIN catalogue USING (business) WHERE is_liked(stars) AND is_candidate
    QUALIFY row_number() OVER (PARTITION BY friend, metro ORDER BY latest DESC) <= 20
)
SELECT "user", business, count(*)::INTEGER AS friends, row_number() OVER (
    PARTITION BY "user" ORDER BY count(*) DESC, popularity DESC, business
)::INTEGER AS rank
FROM only_friends JOIN likes USING (friend) JOIN user_metros USING ("user", metro)
ANTI JOIN visited USING ("user", business)
WHERE preference = 1
GROUP BY "user", business, popularity
QUALIFY rank <= 20;
