SELECT
    *,
    CASE WHEN stars NOT BETWEEN 1 AND 5 THEN 'stars is outside 1-5' ELSE impossible(date, 'date') END
        AS problem
FROM (
    SELECT
        -- Without an id, a hash of the user, the business and the date serves as one.
        CASE WHEN review_id IS NULL AND stars IS NOT NULL
            THEN md5(concat_ws('|', as_id(user_id), as_id(business_id), as_timestamp(date)))
            ELSE as_id(review_id) END AS review_id,
        as_id(user_id) AS user_id,
        as_id(business_id) AS business_id,
        as_count(stars) AS stars,
        as_count(useful) AS useful,
        as_count(funny) AS funny,
        as_count(cool) AS cool,
        as_text(text) AS text,
        as_timestamp(date) AS date,
        raw
    FROM (
        SELECT * REPLACE (
            coalesce(useful, member(votes, 'useful')) AS useful,
            coalesce(funny, member(votes, 'funny')) AS funny,
            coalesce(cool, member(votes, 'cool')) AS cool)
        FROM raw
    ) AS raw
)
