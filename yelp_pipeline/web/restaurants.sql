-- Look-ups of one restaurant. The published tables are sorted by its id, so each reads little.
CREATE MACRO fold_text(words) AS
    replace(replace(replace(lower(strip_accents(words)), '''', ''), '’', ''), 'saint ', 'st ');
-- Without "and", which a name may write as "&" or "+".
CREATE MACRO search_words(query) AS list_filter(
    regexp_extract_all(fold_text(query), '[\pL\pN]+'), lambda word: word <> 'and');

CREATE MACRO restaurants_matching(query, size, skipped) AS TABLE
WITH labelled AS (
    SELECT business_id, name, address, city, categories, is_open, review_count, stars,
        regexp_replace(fold_text(coalesce(name, '')), '\band\b|[^\pL\pN]', '', 'g') AS joined_name,
        fold_text(concat_ws(' ', name, city, state, categories::VARCHAR)) AS label
    FROM published.restaurants
),
searched AS (SELECT search_words(query) AS words)
SELECT *, count(*) OVER () AS total FROM labelled, searched
WHERE business_id = query OR CASE WHEN len(words) = 0 THEN contains(label, fold_text(query))
    -- A short word would be found by chance across the gaps of a name.
    ELSE list_bool_and([
        contains(label, word) OR starts_with(joined_name, word)
            OR (length(word) > 4 AND contains(joined_name, word))
        FOR word IN words]) END
ORDER BY contains(joined_name, list_aggregate(words, 'string_agg', '')) DESC,
    len([word FOR word IN words IF contains(joined_name, word)]) DESC, review_count DESC, business_id
LIMIT size OFFSET skipped;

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
