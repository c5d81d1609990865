-- What the audit's expectations look at, worked out from the written tables and the snapshot alone.
CREATE TEMP TABLE lists AS
WITH visits AS (
    SELECT "user", business FROM reviews WHERE in_scope UNION FROM dismissals
),
checked AS (
    SELECT
        "user",
        count(*) AS length,
        count(*) - count(DISTINCT business) AS repeated,
        count(*) FILTER (NOT coalesce(is_open, false)) AS closed_or_unknown,
        count(*) FILTER (is_blocked OR is_forgotten) AS blocked,
        count(*) FILTER (was_visited) AS visited,
        count(*) FILTER (NOT coalesce(isfinite(score + predicted_stars), false)) AS not_finite,
        count(*) FILTER (coalesce(reason, '') = '') AS without_reason,
        -- The ranks are 1 to n exactly when their bits are the lowest n above bit 0.
        bit_or(1::HUGEINT << rank) = (2::HUGEINT << count(*)) - 2 AS is_ranked
    FROM drafted
    LEFT JOIN (
        SELECT "user", user_id, "user" IN (FROM excluded_users) AS is_forgotten FROM users
    ) USING (user_id)
    LEFT JOIN (
        SELECT business, business_id, is_open,
            business_id IN (SELECT unnest(getvariable('excluded'))) AS is_blocked
        FROM restaurants
    ) USING (business_id)
    LEFT JOIN (SELECT *, true AS was_visited FROM visits) USING ("user", business)
    GROUP BY "user"
)
SELECT
    user_id,
    coalesce(expected.length, 0) - coalesce(checked.length, 0) AS missing_rows,
    checked.* EXCLUDE ("user", length, is_ranked),
    (NOT is_ranked)::INTEGER AS misnumbered
FROM checked LEFT JOIN users USING ("user") FULL JOIN expected_lists AS expected USING (user_id);

CREATE TEMP MACRO list_figures(listed) AS TABLE
SELECT
    count(*) FILTER (rank = 1) AS users,
    count(DISTINCT business_id) AS restaurants,
    coalesce(avg((source = 'popular')::INTEGER), 0) AS fallback_share
FROM query_table(listed);
