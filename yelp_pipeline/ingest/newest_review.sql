-- The day of the newest review that is not stray. Reviews are stray when very few of them lie
-- after an unusual gap: at most 20, or one in 10,000 if that is more, and at most 5% of all.
WITH days AS (
    SELECT date::DATE AS day, count(*) AS reviews, lag(day) OVER (ORDER BY day) AS previous
    FROM warehouse.reviews GROUP BY day
),
gaps AS (
    SELECT
        day,
        previous,
        day - previous AS gap,
        -- One earlier pause does not move the median.
        median(gap) OVER (ORDER BY day ROWS BETWEEN 20 PRECEDING AND 1 PRECEDING) AS usual_gap,
        sum(reviews) OVER (ORDER BY day DESC) AS later_reviews,
        sum(reviews) OVER () AS all_reviews
    FROM days
)
SELECT coalesce(
    min(previous) FILTER (
        -- A sample with a few reviews a year has long gaps all through.
        gap > greatest(14, 10 * usual_gap)
        AND later_reviews <= least(greatest(20, all_reviews / 10000), 0.05 * all_reviews)),
    max(day))
FROM gaps
