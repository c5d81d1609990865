-- Each business's metadata as numbered features. Every business has exactly one of kind `chain`.
WITH labels AS (
    SELECT business, 'category' AS kind, unnest(categories) AS label FROM businesses
    UNION
    SELECT business, 'name word', unnest(regexp_extract_all(lower(replace(name, '''', '')), '[\pL\pN]+'))
    FROM businesses
    UNION
    SELECT business, 'chain', coalesce(chain_name(name), '#' || business_id) FROM businesses
)
SELECT business, kind, dense_rank() OVER (ORDER BY kind, label) - 1 AS feature
FROM labels ORDER BY business, feature
