-- Look-ups of one user. Each reads a few row groups, or one column of integers.
CREATE MACRO users_with_prefix(prefix, size, skipped) AS TABLE
WITH matched AS (
    SELECT "user", user_id, count(*) OVER () AS total FROM users
    WHERE user_id >= prefix AND user_id < prefix || chr(1114111) ORDER BY user_id
    LIMIT size OFFSET skipped
)
SELECT user_id, metros.name AS metro_name, coalesce(home.reviews, 0) AS reviews, total
FROM matched
LEFT JOIN (FROM user_metros WHERE preference = 1) AS home USING ("user")
LEFT JOIN metros USING (metro)
ORDER BY user_id;

-- A few users of each kind, because lists are made differently for each.
CREATE VIEW sample_users AS
WITH kinds AS (
    SELECT "user", metro, reviews, CASE
        WHEN reviews >= 100 THEN 3 WHEN reviews >= 15 THEN 0 WHEN reviews > 1 THEN 1
        WHEN reviews = 1 THEN 2 WHEN NOT by_friends THEN 4 ELSE 5 END AS kind
    FROM user_metros WHERE preference = 1
),
chosen AS (
    SELECT kind, unnest(min_by({"user": "user", metro: metro, reviews: reviews}, hash("user"), 3), recursive := true)
    FROM kinds GROUP BY kind
)
SELECT user_id, metros.name AS metro_name, reviews, [
    'Regulars', 'A few reviews', 'One review', 'Prolific',
    'Known from other businesses or tips', 'Known only through friends'
][kind + 1] AS sample
FROM chosen JOIN users USING ("user") JOIN metros USING (metro)
ORDER BY kind, reviews DESC, user_id;

CREATE MACRO home_metro(number) AS TABLE
SELECT metro, metros.name AS metro_name, by_friends
FROM user_metros JOIN metros USING (metro) WHERE "user" = number AND preference = 1;

CREATE MACRO user_history(number, restaurant_count) AS TABLE
WITH visits AS (
    SELECT business, stars, date FROM reviews WHERE "user" = number
    UNION ALL
    SELECT business, NULL, date FROM tips WHERE "user" = number
)
SELECT business_id, name, city, categories, latitude, longitude, stars, date::DATE AS date,
    business < restaurant_count AS is_restaurant, metro
FROM visits JOIN businesses USING (business) ORDER BY visits.date DESC, business, stars;

CREATE MACRO metro_coordinates(id) AS TABLE
SELECT longitude, latitude FROM published.restaurants
WHERE metro = (SELECT metro FROM published.restaurants WHERE business_id = id)
    AND latitude + longitude IS NOT NULL;
