-- A row for each restaurant, as it stood on `day`.

-- Exponential decay, scaled to integers because a sum of doubles differs from run to run.
CREATE TEMP MACRO recency(moment, half_life_days) AS
    (1e15 * pow(0.5, (getvariable('day') - moment::DATE) / half_life_days))::BIGINT;

CREATE TEMP TABLE catalogue AS
WITH reviewed AS (
    SELECT business, count(*)::INTEGER AS reviews, sum(stars) AS total,
        coalesce(sum(recency(date, 180)) FILTER (is_liked(stars)) / 1e15, 0) AS likes
    FROM reviews WHERE in_scope AND date < getvariable('day') GROUP BY business
),
tagged AS (
    SELECT DISTINCT business, len(categories) <= 2 AS is_alone, unnest(categories) AS category
    FROM restaurants
),
tags AS (
    SELECT category, count_if(is_alone) AS alone FROM tagged GROUP BY category
    HAVING count(*) < (SELECT count(*) FROM restaurants)
),
-- A restaurant's cuisine is the category that most often stands alone beside the scope's category.
-- So a Thai bar is Thai, and not Nightlife.
cuisines AS (
    SELECT business, first(category ORDER BY alone DESC, category) AS cuisine_name
    FROM tagged JOIN tags USING (category) GROUP BY business
),
described AS (
    SELECT restaurants.* EXCLUDE (attributes, is_open), metros.name AS metro_name,
        is_open AND reviews IS NOT NULL AND metro >= 0 AS is_candidate,
        coalesce(reviews, 0) AS reviews,
        coalesce(likes / nullif(max(likes) OVER (PARTITION BY metro), 0), 0)::FLOAT AS popularity,
        -- A damped mean, as if five more reviews had given the global mean.
        ((total + 5 * sum(total) OVER () / sum(reviews) OVER ()) / (reviews + 5))::FLOAT AS expected_stars,
        format('{:.1f} stars from {} review{}', total / reviews, reviews, if(reviews = 1, '', 's')) AS standing,
        min(business) OVER (PARTITION BY coalesce(chain_name(restaurants.name), '#' || business)) AS chain,
        min(business) OVER (PARTITION BY coalesce(cuisine_name, '#' || business)) AS cuisine
    FROM restaurants
    LEFT JOIN metros USING (metro) LEFT JOIN reviewed USING (business) LEFT JOIN cuisines USING (business)
)
SELECT *, if(
    percent_rank() OVER (PARTITION BY metro, is_candidate ORDER BY popularity) >= 0.75,
    concat('popular around ', metro_name, '; ', standing), standing
) AS popular_reason
FROM described;
