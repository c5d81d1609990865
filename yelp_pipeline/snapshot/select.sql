-- Chooses and numbers the rows of a snapshot. The scope arrives in variables.
CREATE TEMP MACRO normalised(label) AS lower(trim(label));
CREATE TEMP MACRO matches_any(labels, label) AS
    len(labels) = 0 OR list_contains(list_transform(labels, lambda each: normalised(each)), normalised(label));
CREATE TEMP MACRO in_period(moment) AS moment >= getvariable('since') AND moment < getvariable('until');

-- The deletions, unless the connection has them from the warehouse already.
CREATE TEMP VIEW IF NOT EXISTS removals AS SELECT '' AS review_id, '' AS business_id, '' AS user_id WHERE false;

CREATE TEMP TABLE places AS
SELECT
    (row_number() OVER (ORDER BY business_id))::INTEGER AS place,
    business_id, name, address, city, state, latitude, longitude, attributes, hours,
    list_position(['1', '2', '3', '4'], attributes['RestaurantsPriceRange2'])::TINYINT AS price,
    coalesce(is_open, true) AS is_open,
    coalesce(categories, []) AS categories,
    coalesce(list_contains(
        list_transform(categories, lambda each: normalised(each)), normalised(getvariable('category'))
    ), false) AND (coalesce(is_open, true) OR NOT getvariable('open_only')) AS in_category
FROM warehouse.businesses ANTI JOIN (FROM removals WHERE user_id IS NULL) USING (business_id)
WHERE matches_any(getvariable('states'), state) AND matches_any(getvariable('cities'), city);

CREATE TEMP TABLE dated_reviews AS
SELECT
    reviews.rowid AS stored_at, review_id, user_id, place, in_category, reviews.stars, date,
    reviews.batch_id, reviews.fingerprint,
    CASE WHEN coalesce(useful, funny, cool) IS NOT NULL
        THEN (coalesce(useful, 0)::BIGINT + coalesce(funny, 0) + coalesce(cool, 0)) END AS votes
FROM warehouse.reviews JOIN places USING (business_id)
ANTI JOIN (SELECT review_id FROM removals WHERE review_id IS NOT NULL) USING (review_id)
WHERE in_period(date);

-- Both minimum counts are taken on the same rows and applied once, as in the thesis.
CREATE TEMP TABLE active_places AS
SELECT place FROM dated_reviews WHERE in_category AND user_id NOT IN (FROM forgotten)
GROUP BY place HAVING count(*) >= getvariable('min_restaurant_reviews');

CREATE TEMP TABLE active_users AS
SELECT user_id FROM dated_reviews WHERE in_category AND getvariable('min_user_reviews') > 1
GROUP BY user_id HAVING count(*) >= getvariable('min_user_reviews');

CREATE TEMP MACRO is_kept_user(id) AS id NOT IN (FROM forgotten)
    AND (getvariable('min_user_reviews') = 1 OR id IN (FROM active_users));
CREATE TEMP VIEW kept_reviews AS FROM dated_reviews WHERE is_kept_user(user_id);

CREATE TEMP TABLE kept_tips AS
SELECT user_id, place, date FROM warehouse.tips JOIN places USING (business_id)
WHERE in_period(date) AND is_kept_user(user_id);

CREATE TEMP TABLE businesses AS
WITH with_activity AS (
    SELECT *, place IN (FROM active_places) AND place IN (SELECT place FROM kept_reviews) AS in_scope
    FROM places
    WHERE place IN (SELECT place FROM kept_reviews UNION SELECT place FROM kept_tips)
)
SELECT (row_number() OVER (ORDER BY in_scope DESC, place) - 1)::INTEGER AS business, *
FROM with_activity ORDER BY business;

CREATE TEMP TABLE numbered_users AS
WITH authors AS (SELECT user_id FROM kept_reviews UNION SELECT user_id FROM kept_tips),
everyone AS (
    SELECT user_id, true AS is_author FROM authors
    UNION ALL
    SELECT user_id, false FROM warehouse.users ANTI JOIN authors USING (user_id)
    WHERE is_kept_user(user_id) AND coalesce(yelping_since < getvariable('until'), true)
)
SELECT (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS "user", * FROM everyone;

CREATE TEMP TABLE reviews AS
SELECT
    (row_number() OVER (ORDER BY date, review_id) - 1)::INTEGER AS review,
    review_id, "user", business, stars::TINYINT AS stars, date, votes, in_scope, batch_id,
    fingerprint, stored_at
FROM kept_reviews JOIN numbered_users USING (user_id) JOIN businesses USING (place)
ORDER BY review;

DROP VIEW kept_reviews;
DROP TABLE dated_reviews;

CREATE TEMP VIEW users AS
SELECT
    "user", user_id, yelping_since,
    -- A year's badge can be earned on any day of it, so only finished years are known.
    list_filter(elite, lambda badge: badge < year(getvariable('until'))) AS elite,
    coalesce(dismissals, 0)::INTEGER AS dismissals
FROM numbered_users LEFT JOIN warehouse.users USING (user_id)
LEFT JOIN (SELECT user_id, count(*) AS dismissals FROM removals GROUP BY user_id) USING (user_id)
ORDER BY "user";

CREATE TEMP VIEW tips AS
SELECT "user", business, date
FROM kept_tips JOIN numbered_users USING (user_id) JOIN businesses USING (place)
ORDER BY date, "user", business;

CREATE TEMP TABLE wanted_texts AS
SELECT review, stored_at, fingerprint FROM reviews WHERE in_scope
UNION ALL
(SELECT review, stored_at, fingerprint FROM reviews WHERE NOT in_scope
 ORDER BY review DESC LIMIT getvariable('other_texts'));

CREATE TEMP VIEW friends AS
WITH named AS (
    SELECT "user", unnest(friends) AS user_id FROM warehouse.users JOIN numbered_users USING (user_id)
)
SELECT DISTINCT named."user", numbered_users."user" AS friend
FROM named JOIN numbered_users USING (user_id)
WHERE is_author AND named."user" <> numbered_users."user"
ORDER BY ALL;
