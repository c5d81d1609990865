-- Each business's metadata as numbered features. Every business has exactly one of kind `chain`.
WITH named AS (
    SELECT
        business, business_id, categories,
        regexp_extract_all(lower(replace(name, '''', '')), '[\pL\pN]+') AS words
    FROM businesses
),
labels AS (
    SELECT business, 'category' AS kind, unnest(categories) AS label FROM named
    UNION
    SELECT business, 'name word', unnest(words) FROM named
    UNION
    SELECT business, 'chain', coalesce(nullif(array_to_string(words, ' '), ''), '#' || business_id)
    FROM named
)
SELECT business, kind, dense_rank() OVER (ORDER BY kind, label) - 1 AS feature
FROM labels ORDER BY business, feature
