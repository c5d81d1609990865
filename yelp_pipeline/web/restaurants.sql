-- Look-ups of one restaurant. The published tables are sorted by its id, so each reads little.
CREATE MACRO fold_text(words) AS replace(replace(lower(strip_accents(words)), '''', ''), '’', '');

CREATE MACRO restaurants_matching(query, size) AS TABLE
WITH labelled AS (
    SELECT *, fold_text(name) AS folded_name,
        concat_ws(' ', folded_name, fold_text(city), lower(categories::VARCHAR)) AS label
    FROM published.restaurants
)
FROM labelled
WHERE business_id = query
    OR list_bool_and([contains(label, word) FOR word IN string_split(fold_text(query), ' ')])
ORDER BY contains(coalesce(folded_name, ''), fold_text(query)) DESC, review_count DESC, business_id
LIMIT size;

-- A cluster's size, mean stars and most common categories.
CREATE MACRO cluster_summary(wanted) AS TABLE
WITH members AS (FROM published.restaurants WHERE cluster = wanted),
common AS (
    SELECT category, count(*) / (SELECT count(*) FROM members) AS share
    FROM (SELECT unnest(list_distinct(categories)) AS category FROM members) GROUP BY category
)
SELECT wanted AS id, count(*) AS restaurants, round(avg(stars), 2) AS stars, (
    SELECT coalesce(list({category: category, share: share} ORDER BY share DESC, category)[:6], [])
    FROM common
) AS categories
FROM members;

-- Groups the reviews by month, quarter or year, aiming at about ten reviews in a period.
CREATE MACRO sentiment_over_time(id) AS TABLE
WITH restaurant_reviews AS MATERIALIZED (
    SELECT date, stars, sentiment FROM published.review_scores WHERE business_id = id
),
period AS (
    SELECT count(*) / (date_diff('month', min(date), max(date)) + 1) AS per_month,
        date_diff('month', min(date), max(date)) AS months,
        CASE WHEN months < 12 OR (per_month >= 10 AND months < 48) THEN 'month'
            WHEN months < 24 OR per_month >= 3 THEN 'quarter' ELSE 'year' END AS unit
    FROM restaurant_reviews
)
SELECT date_trunc(unit, date)::DATE AS start, unit, count(*) AS reviews,
    round(avg(sentiment), 4) AS sentiment, round(avg(is_liked(stars)::INTEGER), 4) AS liked
FROM restaurant_reviews, period GROUP BY start, unit ORDER BY start;

CREATE MACRO best_reviews(id, size) AS TABLE
SELECT review_id, user_id, stars, date, sentiment, quality FROM published.review_scores
WHERE business_id = id AND sentiment IS NOT NULL ORDER BY rank LIMIT size;
