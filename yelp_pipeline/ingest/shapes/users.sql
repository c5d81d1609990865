SELECT *, impossible(yelping_since, 'yelping_since') AS problem
FROM (
    SELECT
        as_id(user_id) AS user_id,
        as_label(name) AS name,
        as_count(review_count) AS review_count,
        -- Before 2017 this is a month.
        as_timestamp(CASE WHEN yelping_since LIKE '____-__' THEN yelping_since || '-01'
            ELSE yelping_since END) AS yelping_since,
        as_count(useful) AS useful,
        as_count(funny) AS funny,
        as_count(cool) AS cool,
        CASE
            -- R writes consecutive years as 2015:2017.
            WHEN elite LIKE '20__:20__'
                THEN generate_series(as_count(elite[:4]), as_count(elite[6:]))::SMALLINT[]
            -- The 2022 release writes the year 2020 as 20,20.
            ELSE or_null(list_sort(regexp_extract_all(
                regexp_replace(elite, '\b20\W+20\b', '2020'), '\d{4}')::SMALLINT[]))
        END AS elite,
        -- Friends are a third of the download, so the official form skips the general parser.
        CASE
            WHEN friends IN ('None', '') THEN NULL
            WHEN strlen(friends) % 24 = 22 AND friends[23:24] = ', ' THEN string_split(friends, ', ')
            ELSE or_null(items(friends))
        END AS friends,
        as_count(fans) AS fans,
        as_number(average_stars) AS average_stars,
        as_count(COLUMNS('^compliment_')),
        raw
    FROM (
        SELECT * REPLACE (
            coalesce(useful, member(votes, 'useful')) AS useful,
            coalesce(funny, member(votes, 'funny')) AS funny,
            coalesce(cool, member(votes, 'cool')) AS cool,
            coalesce(compliment_hot, member(compliments, 'hot')) AS compliment_hot,
            coalesce(compliment_more, member(compliments, 'more')) AS compliment_more,
            coalesce(compliment_profile, member(compliments, 'profile')) AS compliment_profile,
            coalesce(compliment_cute, member(compliments, 'cute')) AS compliment_cute,
            coalesce(compliment_list, member(compliments, 'list')) AS compliment_list,
            coalesce(compliment_note, member(compliments, 'note')) AS compliment_note,
            coalesce(compliment_plain, member(compliments, 'plain')) AS compliment_plain,
            coalesce(compliment_cool, member(compliments, 'cool')) AS compliment_cool,
            coalesce(compliment_funny, member(compliments, 'funny')) AS compliment_funny,
            coalesce(compliment_writer, member(compliments, 'writer')) AS compliment_writer,
            coalesce(compliment_photos, member(compliments, 'photos')) AS compliment_photos)
        FROM raw
    ) AS raw
)
