-- Deletes every version of the rows that a batch touched. The versions from other files are kept
-- in `deliveries`, so that they can be merged again.
CREATE OR REPLACE TEMP TABLE touched AS
SELECT {key} AS id FROM warehouse.{table} WHERE batch_id = {batch_id}
UNION SELECT {key} FROM warehouse.history.{table} WHERE batch_id = {batch_id}
UNION SELECT id FROM warehouse.history.repeats WHERE batch_id = {batch_id} AND table_name = '{table}';

CREATE OR REPLACE TEMP TABLE deliveries AS
WITH states AS NOT MATERIALIZED (
    FROM warehouse.{table} WHERE {key} IN (FROM touched)
    UNION ALL
    FROM warehouse.history.{table} WHERE {key} IN (FROM touched)
),
-- A row that a file delivered unchanged had the values of the last change before that file.
repeated AS (
    SELECT id, repeats.file_id, max(states.file_id) AS as_in_file
    FROM warehouse.history.repeats JOIN states ON id = {key} AND states.file_id < repeats.file_id
    WHERE table_name = '{table}' AND repeats.batch_id <> {batch_id}
    GROUP BY id, repeats.file_id
)
SELECT * FROM (
    FROM states WHERE batch_id <> {batch_id}
    UNION ALL
    SELECT states.* REPLACE (repeated.file_id AS file_id)
    FROM states JOIN repeated ON id = {key} AND states.file_id = as_in_file
) LEFT JOIN (
    SELECT id AS {key}, file_id, absent FROM warehouse.history.absent_columns
    WHERE table_name = '{table}'
) USING ({key}, file_id);

DELETE FROM warehouse.{table} WHERE {key} IN (FROM touched);
DELETE FROM warehouse.history.{table} WHERE {key} IN (FROM touched);
DELETE FROM warehouse.history.absent_columns WHERE table_name = '{table}' AND id IN (FROM touched);
DELETE FROM warehouse.history.repeats WHERE table_name = '{table}' AND id IN (FROM touched);
