-- A tip has no id, so a hash of its user, business, date and text serves as one.
SELECT
    md5(concat_ws('|', user_id, business_id, date, text)) AS tip_id,
    *,
    impossible(date, 'date') AS problem
FROM (
    SELECT
        as_id(user_id) AS user_id,
        as_id(business_id) AS business_id,
        as_text(text) AS text,
        as_timestamp(date) AS date,
        as_count(compliment_count) AS compliment_count,
        raw
    FROM (SELECT * REPLACE (coalesce(compliment_count, likes) AS compliment_count) FROM raw) AS raw
)
