-- The first of the delivered files that has a row which some other file has changed since.
WITH delivered AS (
    SELECT {key} AS id, file_id FROM warehouse.history.{table}
    UNION ALL
    SELECT id, file_id FROM warehouse.history.repeats WHERE table_name = '{table}'
),
changes AS (
    SELECT {key} AS id, file_id FROM warehouse.{table}
    UNION ALL
    SELECT {key}, file_id FROM warehouse.history.{table}
)
SELECT min(delivered.file_id)
FROM delivered JOIN changes ON delivered.id = changes.id AND changes.file_id > delivered.file_id
WHERE list_contains($latest, delivered.file_id) AND list_contains($others, changes.file_id)
