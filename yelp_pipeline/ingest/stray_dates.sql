-- The first gap in the review dates after which only a few reviews come, some of them the batch's.
WITH days AS (
    SELECT date::DATE AS day, count(*) AS reviews, count(*) FILTER (batch_id = $batch) AS delivered
    FROM warehouse.reviews GROUP BY day
),
gaps AS (
    SELECT
        day,
        lag(day) OVER (ORDER BY day) AS previous,
        day - previous AS gap,
        (previous - min(day) OVER recent) / greatest(count(*) OVER recent - 1, 1) AS usual_gap,
        sum(reviews) OVER (ORDER BY day DESC) AS strays,
        sum(delivered) OVER (ORDER BY day DESC) AS delivered_strays,
        sum(reviews) OVER () AS all_reviews,
        sum(delivered) OVER () AS all_delivered
    FROM days
    WINDOW recent AS (ORDER BY day ROWS BETWEEN 20 PRECEDING AND 1 PRECEDING)
)
SELECT
    day, previous, gap, strays,
    (SELECT min(review_id) FROM warehouse.reviews WHERE date >= day AND batch_id = $batch) AS example
FROM (
    FROM gaps
    WHERE delivered_strays > 0
        -- A sample of a few reviews a year has long gaps all through.
        AND gap > $max_gap AND gap > 20 * usual_gap
        -- A whole delivery after a pause is not stray.
        AND strays <= 0.05 * all_reviews AND strays <= greatest(100, 0.05 * all_delivered)
    ORDER BY day LIMIT 1
)
