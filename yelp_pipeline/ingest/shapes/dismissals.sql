-- A hash of the user and the business serves as the id.
SELECT md5(concat_ws('|', user_id, business_id)) AS dismissal_id, *, NULL AS problem
FROM (
    SELECT
        as_id(user_id) AS user_id,
        as_id(business_id) AS business_id,
        as_flag(dismissed) AS dismissed,
        raw
    FROM raw
)
