-- The expected number of reviews in the batch, if new days bring the daily rate of the last 90.
-- Edits and late arrivals say nothing about volume, so they count as they are.
WITH stored AS (
    SELECT max(date)::DATE AS last_day, min(date)::DATE AS first_day
    FROM warehouse.reviews WHERE batch_id < $batch
)
SELECT
    count(*) FILTER (batch_id = $batch AND date::DATE <= last_day)
    + count(*) FILTER (batch_id < $batch AND date::DATE > last_day - 90)
        / least(any_value(last_day - first_day) + 1, 90)
        * (max(date)::DATE - any_value(last_day))
FROM warehouse.reviews, stored
