-- The batch's new businesses that have the name and the place of an earlier one. The batch's first
-- file of businesses counts as earlier where `first_file` is given.
WITH listed AS (
    SELECT
        business_id, name, lower(name) AS label,
        lower(address || '|' || city) AS street,
        -- About 100 m, since a release may move a pin a little.
        round(latitude, 3) || '|' || round(longitude, 3) AS spot,
        batch_id = $batch AND file_id > $first_file AND business_id NOT IN (
            SELECT business_id FROM warehouse.history.businesses WHERE batch_id < $batch) AS is_new
    FROM warehouse.businesses
),
duplicates AS (
    FROM listed WHERE is_new AND (
        label || '|' || street IN (SELECT label || '|' || street FROM listed WHERE NOT is_new)
        OR label || '|' || spot IN (SELECT label || '|' || spot FROM listed WHERE NOT is_new))
)
SELECT
    count(*) FILTER (is_new) AS new,
    count(*) FILTER (NOT is_new) AS stored,
    (SELECT count(*) FROM duplicates) AS duplicates,
    (SELECT min(name || ' (' || business_id || ')') FROM duplicates) AS example
FROM listed
