-- A row for each user in order, and a last one for a user who is not known.
WITH friend_counts AS (SELECT "user", count(*) AS friends FROM friends GROUP BY "user"),
everyone AS (FROM users UNION ALL BY NAME SELECT NULL::INTEGER AS "user")
SELECT
    coalesce((yelping_since::DATE - DATE '1970-01-01')::FLOAT, 'nan') AS joined,
    coalesce(list_bit_or([
        1::BIGINT << (badge - $first_year) FOR badge IN elite IF badge - $first_year BETWEEN 0 AND 61
    ]), 0) AS elite,
    coalesce(friends, 0)::INTEGER AS friends
FROM everyone LEFT JOIN friend_counts USING ("user")
ORDER BY "user" NULLS LAST
