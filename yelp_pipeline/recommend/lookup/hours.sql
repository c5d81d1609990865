-- When each restaurant opens and closes on each weekday, in minutes since that day began.
-- A day that closes no later than it opens runs past midnight, so 00:00-00:00 is the whole day.
WITH entries AS (
    SELECT business, unnest(map_entries(hours)) AS entry
    -- The snapshots of older releases have no hours.
    FROM (FROM businesses UNION ALL BY NAME SELECT NULL::MAP(VARCHAR, VARCHAR) AS hours WHERE false)
    SEMI JOIN catalogue USING (business)
),
periods AS (
    SELECT business, list_position(getvariable('weekdays'), entry.key) - 1 AS weekday,
        try_cast(regexp_split_to_array(entry.value, '[-:]') AS SMALLINT[]) AS clock,
        clock[1] * 60.0 + clock[2] AS opens, clock[3] * 60.0 + clock[4] AS closes
    FROM entries
)
SELECT business, weekday, opens::FLOAT AS opens, if(closes > opens, closes, closes + 1440)::FLOAT AS closes
FROM periods WHERE weekday + opens + closes IS NOT NULL
