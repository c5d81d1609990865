-- Every field of a file arrives as text, nested ones as JSON or as Python wrote them. These macros
-- give NULL for what they cannot read, and staging quarantines the row if the text was not blank.

-- The last value is the \N that database dumps write for NULL, not a line break.
CREATE OR REPLACE TEMP MACRO is_blank(v) AS
    v IS NULL OR lower(trim(v)) IN ('', 'none', 'null', 'nan', 'na', 'n/a', '\n');

-- Python writes a missing value of pandas into JSON as NaN.
CREATE OR REPLACE TEMP MACRO as_text(v) AS CASE WHEN v NOT IN ('', 'NaN') THEN v END;
-- Some of Yelp's names were escaped twice, and arrive as Caf\u00e9.
CREATE OR REPLACE TEMP MACRO unescaped(v) AS CASE
    WHEN contains(v, '\u') THEN coalesce(try(replace(to_json(v), '\\u', '\u') ->> '$'), v)
    ELSE v END;
CREATE OR REPLACE TEMP MACRO as_label(v) AS as_text(trim(unescaped(v)));
-- pandas turns a column of whole numbers into floats if it has a gap.
CREATE OR REPLACE TEMP MACRO without_decimals(v) AS
    CASE WHEN ends_with(v, '.0') THEN regexp_replace(v, '^(\d+)\.0$', '\1') ELSE v END;

-- These tests look at the length or the start of a value first, so that clean rows cost little.
CREATE OR REPLACE TEMP MACRO is_odd_id(v, test) AS CASE WHEN strlen(v) <> 22 THEN test END;
CREATE OR REPLACE TEMP MACRO is_total(v) AS
    regexp_full_match(trim(v), '(?i)((grand |sub-?)?totals?|sum|average):?( .*)?');
CREATE OR REPLACE TEMP MACRO is_json(v) AS starts_with(v, '{') OR starts_with(v, '[');
-- Yelp's ids can start with a minus, and a spreadsheet that takes one for a formula saves #NAME?.
CREATE OR REPLACE TEMP MACRO is_excel_error(v) AS CASE WHEN starts_with(v, '#') THEN
    regexp_full_match(v, '#(NAME|NOME?|¿NOMBRE|NAAM|NAMN|NAVN|NAZWA|ИМЯ)\?|#(VALUE|REF|ERROR)!') END;
CREATE OR REPLACE TEMP MACRO is_bytes(v) AS
    CASE WHEN starts_with(v, 'b') THEN regexp_full_match(v, 'b''.*''|b".*"') END;
CREATE OR REPLACE TEMP MACRO is_r_list(v) AS
    CASE WHEN starts_with(v, 'list(') THEN v <> 'list()' ELSE starts_with(v, 'structure(') END;

CREATE OR REPLACE TEMP MACRO as_id(v) AS CASE
    WHEN v IN ('', 'NaN', 'None', 'null', 'NULL') THEN NULL
    WHEN is_odd_id(v, is_excel_error(v) OR is_bytes(v) OR is_json(v) OR is_total(v)) THEN NULL
    WHEN starts_with(v, ' ') OR ends_with(v, ' ') THEN as_text(trim(v))
    ELSE without_decimals(v) END;

CREATE OR REPLACE TEMP MACRO finite(n) AS CASE WHEN isfinite(n) THEN n END;
CREATE OR REPLACE TEMP MACRO as_number(v) AS finite(try_cast(v AS DOUBLE));
-- A plain cast would round 4.5 to 5.
CREATE OR REPLACE TEMP MACRO whole(n) AS CASE WHEN n = floor(n) THEN try_cast(n AS INTEGER) END;
CREATE OR REPLACE TEMP MACRO as_count(v) AS whole(try_cast(v AS DOUBLE));
-- 1.000 and 1,000 are one in some countries and a thousand in others.
CREATE OR REPLACE TEMP MACRO is_ambiguous(v) AS
    CASE WHEN strlen(v) > 4 THEN regexp_full_match(trim(v), '[+-]?[1-9]\d{0,2}[.,]\d{3}') END;
CREATE OR REPLACE TEMP MACRO as_flag(v) AS coalesce(
    try_cast(trim(v) AS BOOLEAN), CASE as_number(v) WHEN 1 THEN true WHEN 0 THEN false END);

-- 01/02/12 could be any of three days, and a cast takes it for one in the year 1.
CREATE OR REPLACE TEMP MACRO from_year_100(instant) AS
    CASE WHEN instant >= TIMESTAMP '0100-01-01' AND isfinite(instant) THEN instant END;
-- A cast would drop PM as the name of a time zone. pandas writes Unix milliseconds.
CREATE OR REPLACE TEMP MACRO as_timestamp(v) AS coalesce(
    from_year_100(CASE
        WHEN ends_with(v, 'M') OR ends_with(v, 'm')
            THEN try_strptime(v, ['%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p'])
        ELSE try_cast(v AS TIMESTAMP) END),
    CASE WHEN regexp_full_match(v, '\d{13}(\.0)?') THEN epoch_ms(v::BIGINT) END);
CREATE OR REPLACE TEMP MACRO impossible(instant, label) AS CASE
    WHEN instant < TIMESTAMP '2004-01-01' THEN label || ' is before 2004'
    WHEN instant >= getvariable('tomorrow') THEN label || ' is after today' END;

-- u'free' and "free" become free.
CREATE OR REPLACE TEMP MACRO unquoted(v) AS CASE
    WHEN starts_with(v, 'u''') OR starts_with(v, 'u"') THEN v[3:-2]
    WHEN starts_with(v, '''') OR starts_with(v, '"') THEN v[2:-2]
    ELSE v END;

-- The text of one value of an object such as {"useful": 2}.
CREATE OR REPLACE TEMP MACRO member(v, label) AS CASE WHEN v IS NOT NULL THEN unquoted(regexp_extract(
    v, '(?i)["'']' || label || '["'']\s*:\s*(u?["''][^"'']*["'']|[^,}]*)', 1)) END;

-- A list as JSON, Python, Spark, R or PostgreSQL writes it.
CREATE OR REPLACE TEMP MACRO is_list(v) AS
    is_json(v) OR starts_with(v, 'c(') OR starts_with(v, '(''') OR starts_with(v, '("');
-- The items of a list, or of a text with commas, semicolons or bars.
CREATE OR REPLACE TEMP MACRO items(v) AS list_filter(
    CASE
        WHEN NOT is_list(v) THEN list_transform(
            string_split(replace(replace(v, ';', ','), '|', ','), ','), lambda item: trim(item))
        WHEN starts_with(v, '[') AND json_valid(v) THEN v ->> '$[*]'
        ELSE list_transform(
            regexp_extract_all(ltrim(trim(v), 'c')[2:-2], 'u?''[^'']*''|u?"[^"]*"|[^,\s][^,]*'),
            lambda item: unquoted(item))
    END,
    lambda item: item NOT IN ('', 'None', 'NaN', 'null', 'NULL', 'character(0)', 'list()'));

-- A map in key order. Where a key repeats, its first value counts.
CREATE OR REPLACE TEMP MACRO first_of_each(entries) AS
    list_filter(entries, lambda entry, i: i = 1 OR entry.key <> entries[i - 1].key);
CREATE OR REPLACE TEMP MACRO or_null(items) AS CASE WHEN len(items) > 0 THEN items END;

CREATE OR REPLACE TEMP MACRO is_generated(v) AS coalesce(try_cast(v AS BOOLEAN), false);
CREATE OR REPLACE TEMP MACRO is_deeper(v, levels) AS
    CASE WHEN is_json(v) THEN regexp_matches(v, '([\[{][^\[\]{}]*){' || (levels + 1) || '}') END;
