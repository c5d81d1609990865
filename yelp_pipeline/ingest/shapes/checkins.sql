-- Since 2019 a row lists the times of a business's check-ins. Before, it counts them by weekday
-- and hour. Neither has an id, so a hash of the content serves as one.
WITH parsed AS (
    SELECT
        as_id(business_id) AS business_id,
        list_sort(list_transform(or_null(items(date)), lambda item: as_timestamp(item))) AS date,
        list_sort(CASE
            -- 2013 to 2016: {"14-5": 3}, where day 0 is Sunday
            WHEN checkin_info IS NOT NULL THEN list_transform(
                regexp_extract_all(checkin_info, '(\d+)-([0-6])\D+(\d+)', ['hour', 'day', 'n']),
                lambda slot: {
                    weekday: ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'][slot.day::INTEGER + 1],
                    hour: as_count(slot.hour), checkins: as_count(slot.n)})
            -- 2017: ["Fri-14:3"]
            WHEN regexp_matches(time, '^[^{]*[A-Z][a-z]{2}-\d') THEN list_transform(
                regexp_extract_all(time, '([A-Z][a-z]{2})-(\d+):(\d+)', ['day', 'hour', 'n']),
                lambda slot: {
                    weekday: slot.day, hour: as_count(slot.hour), checkins: as_count(slot.n)})
            -- 2018: {"Friday": {"14:00": 3}}
            ELSE flatten(list_transform(
                regexp_extract_all(time, '([A-Z][a-z]{2})[a-z]*day\W+?\{([^}]*)\}', ['day', 'slots']),
                lambda daily: list_transform(
                    regexp_extract_all(daily.slots, '(\d+):\d+\D+(\d+)', ['hour', 'n']),
                    lambda slot: {
                        weekday: daily.day, hour: as_count(slot.hour), checkins: as_count(slot.n)})))
        END) AS weekly,
        raw
    FROM raw
)

SELECT
    md5(concat_ws('|', business_id, date::VARCHAR, or_null(weekly)::VARCHAR)) AS checkin_id,
    * REPLACE (or_null(weekly) AS weekly),
    CASE
        WHEN list_count(date) < len(date) THEN 'date is not written as YYYY-MM-DD'
        WHEN len(weekly) = 0 AND NOT is_blank(trim(coalesce(raw.checkin_info, raw.time), '[]{}'))
            THEN 'the check-ins are not counts by weekday and hour'
        ELSE coalesce(impossible(date[1], 'date'), impossible(date[-1], 'date'))
    END AS problem
FROM parsed
