-- Every field of a file arrives as text, nested ones as JSON or as Python wrote them. These macros
-- give NULL for what they cannot read, and staging quarantines the row if the text was not blank.
CREATE OR REPLACE TEMP MACRO is_blank(v) AS
    v IS NULL OR lower(trim(v)) IN ('', 'none', 'null', 'nan', 'na', 'n/a', '\n');

-- Python writes a missing value of pandas into JSON as NaN.
CREATE OR REPLACE TEMP MACRO as_text(v) AS CASE WHEN v NOT IN ('', 'NaN') THEN v END;
CREATE OR REPLACE TEMP MACRO as_label(v) AS as_text(trim(v));
-- Yelp's ids can start with a minus, and a spreadsheet that takes one for a formula saves #NAME?.
CREATE OR REPLACE TEMP MACRO as_id(v) AS CASE
    WHEN v IN ('', 'NaN', 'None', 'null', 'NULL', '#NAME?') THEN NULL
    WHEN starts_with(v, ' ') OR ends_with(v, ' ') THEN as_label(v)
    ELSE v END;

CREATE OR REPLACE TEMP MACRO finite(n) AS CASE WHEN isfinite(n) THEN n END;
CREATE OR REPLACE TEMP MACRO as_number(v) AS finite(try_cast(v AS DOUBLE));
-- A plain cast would round 4.5 to 5.
CREATE OR REPLACE TEMP MACRO whole(n) AS CASE WHEN n = floor(n) THEN try_cast(n AS INTEGER) END;
CREATE OR REPLACE TEMP MACRO as_count(v) AS whole(try_cast(v AS DOUBLE));
CREATE OR REPLACE TEMP MACRO as_flag(v) AS coalesce(
    try_cast(trim(v) AS BOOLEAN), CASE as_number(v) WHEN 1 THEN true WHEN 0 THEN false END);

-- Only the year-first order is read: 01/02/12 could be any of three days. pandas writes milliseconds.
CREATE OR REPLACE TEMP MACRO from_year_100(moment) AS
    CASE WHEN moment >= TIMESTAMP '0100-01-01' AND isfinite(moment) THEN moment END;
CREATE OR REPLACE TEMP MACRO as_moment(v) AS coalesce(
    from_year_100(try_cast(v AS TIMESTAMP)),
    CASE WHEN regexp_full_match(v, '\d{13}') THEN epoch_ms(v::BIGINT) END);
CREATE OR REPLACE TEMP MACRO impossible(moment, label) AS CASE
    WHEN moment < TIMESTAMP '2004-01-01' THEN label || ' is before 2004'
    WHEN moment >= getvariable('tomorrow') THEN label || ' is after today' END;

-- One count of an object such as {"useful": 2}.
CREATE OR REPLACE TEMP MACRO member(v, label) AS CASE WHEN v IS NOT NULL THEN
    as_count(regexp_extract(v, '(?i)["'']' || label || '["'']\s*:\s*["'']?(-?[\d.]+)', 1)) END;

-- u'free' and "free" become free.
CREATE OR REPLACE TEMP MACRO unquoted(v) AS CASE
    WHEN starts_with(v, 'u''') OR starts_with(v, 'u"') THEN v[3:-2]
    WHEN starts_with(v, '''') OR starts_with(v, '"') THEN v[2:-2]
    ELSE v END;

-- The items of a JSON list, a Python list, or a text with commas or semicolons.
CREATE OR REPLACE TEMP MACRO items(v) AS list_filter(
    CASE
        WHEN NOT starts_with(v, '[') THEN
            list_transform(string_split(replace(v, ';', ','), ','), lambda item: trim(item))
        WHEN json_valid(v) THEN v ->> '$[*]'
        ELSE list_transform(
            regexp_extract_all(v, 'u?''[^'']*''|u?"[^"]*"'), lambda item: unquoted(item))
    END,
    lambda item: item NOT IN ('', 'None', 'NaN', 'null', 'NULL'));

-- A map in key order. Where a key repeats, its first value counts.
CREATE OR REPLACE TEMP MACRO first_of_each(entries) AS
    list_filter(entries, lambda entry, i: i = 1 OR entry.key <> entries[i - 1].key);
CREATE OR REPLACE TEMP MACRO or_null(items) AS CASE WHEN len(items) > 0 THEN items END;

CREATE OR REPLACE TEMP MACRO is_generated(v) AS coalesce(try_cast(v AS BOOLEAN), false);
CREATE OR REPLACE TEMP MACRO is_deeper(v, levels) AS
    CASE WHEN starts_with(v, '[') OR starts_with(v, '{')
        THEN regexp_matches(v, '([\[{][^\[\]{}]*){' || (levels + 1) || '}') END;
