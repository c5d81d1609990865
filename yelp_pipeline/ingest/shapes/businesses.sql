WITH parsed AS (
    SELECT
        raw,
        as_number(latitude) AS north,
        as_number(longitude) AS east,
        -- The last line of `full_address` is the city, the state and the postal code.
        string_split(full_address, chr(10)) AS address_lines,
        CASE
            -- 2017: ["WiFi: free", ...]
            WHEN starts_with(attributes, '[') OR starts_with(attributes, 'c(')
            THEN list_transform(items(attributes), lambda item: {
                key: split_part(item, ': ', 1), value: item[strpos(item, ': ') + 2:]})
            WHEN json_valid(attributes) THEN
                map_entries(try_cast(attributes::JSON AS MAP(VARCHAR, VARCHAR)))
            -- A CSV export holds the whole as a Python literal.
            ELSE list_transform(
                regexp_extract_all(
                    attributes, '''([^'']+)'': (u?''[^'']*''|u?"[^"]*"|\{[^}]*\}|[^,}]+)',
                    ['key', 'value']),
                lambda entry: {key: entry.key, value: unquoted(entry.value)})
        END AS given_attributes,
        -- Before 2017 a day is {"close": "17:00", "open": "08:00"}, in either order.
        CASE WHEN contains(hours, 'open') THEN regexp_replace(
            regexp_replace(hours, '\{u?.close\D+([\d:]+)\D+([\d:]+)', '\2-\1', 'g'),
            '\{u?.open\D+([\d:]+)\D+([\d:]+)', '\1-\2', 'g')
        ELSE hours END AS given_hours
    FROM raw
),

tidied AS (
    SELECT
        *,
        without_decimals(as_label(coalesce(
            raw.postal_code, regexp_extract(address_lines[-1], ', [A-Z]+ (.+)$', 1)))) AS given_code,
        abs(north) <= 90 AND abs(east) <= 180 AND (north <> 0 OR east <> 0) AS is_on_earth,
        list_sort(list_filter(
            list_transform(given_attributes, lambda entry: {
                key: coalesce(
                    getvariable('renamed_attributes')[entry.key], replace(entry.key, ' ', '')),
                -- Values are spelled as in 2022, without the quotes that it has round some.
                value: CASE
                    WHEN entry.value IN ('true', 'TRUE') THEN 'True'
                    WHEN entry.value IN ('false', 'FALSE') THEN 'False'
                    WHEN starts_with(entry.value, '{"') THEN replace(replace(replace(replace(
                        entry.value, '"', ''''), ':true', ': True'), ':false', ': False'), ',', ', ')
                    ELSE without_decimals(unquoted(entry.value))
                END}),
            lambda entry: entry.value NOT IN ('None', 'NaN', 'Na', '', '{}'))) AS attribute_entries,
        list_sort(list_transform(
            regexp_extract_all(
                given_hours, '([A-Z][a-z]+day)\W+(?:u\W)?(\d+):(\d+) ?- ?(\d+):(\d+)',
                ['day', 'a', 'b', 'c', 'd']),
            lambda span: {
                key: span.day,
                value: lpad(span.a, 2, '0') || ':' || lpad(span.b, 2, '0') || '-'
                    || lpad(span.c, 2, '0') || ':' || lpad(span.d, 2, '0')})) AS hour_entries
    FROM parsed
)

SELECT
    as_id(raw.business_id) AS business_id,
    as_label(raw.name) AS name,
    as_label(coalesce(raw.address, array_to_string(address_lines[:-2], ', '))) AS address,
    as_label(raw.city) AS city,
    as_label(raw.state) AS state,
    -- A ZIP code of the north-east loses its leading zero where it is taken for a number.
    CASE WHEN raw.state IN ('CT', 'MA', 'ME', 'NH', 'NJ', 'RI', 'VT')
        THEN regexp_replace(given_code, '^(\d{4})$', '0\1') ELSE given_code END AS postal_code,
    CASE WHEN is_on_earth THEN north END AS latitude,
    CASE WHEN is_on_earth THEN east END AS longitude,
    as_number(raw.stars) AS stars,
    as_count(raw.review_count) AS review_count,
    as_flag(coalesce(raw.is_open, raw.open)) AS is_open,
    map_from_entries(or_null(first_of_each(attribute_entries))) AS attributes,
    or_null(items(raw.categories)) AS categories,
    map_from_entries(or_null(first_of_each(hour_entries))) AS hours,
    CASE
        WHEN north IS NULL AND NOT is_blank(raw.latitude) THEN 'latitude is not a number'
        WHEN east IS NULL AND NOT is_blank(raw.longitude) THEN 'longitude is not a number'
        WHEN as_flag(raw.open) IS NULL AND NOT is_blank(raw.open) THEN 'open is not true or false'
        WHEN as_number(raw.stars) NOT BETWEEN 1 AND 5 THEN 'stars is outside 1-5'
    END AS problem,
    raw
FROM tidied
