-- Compares the rows that a file has appended with each other and with the stored ones.
-- Rows are compared by hash, so no text is joined or sorted.
CREATE OR REPLACE TEMP TABLE versions AS
SELECT *, lag(content) OVER (PARTITION BY id ORDER BY row_id) AS previous
FROM (
    SELECT row_id, {key} AS id, incoming, absent, {content} AS content
    FROM ({rows}) WHERE hash({key}) IN (SELECT id FROM conflicts)
);

CREATE OR REPLACE TEMP TABLE winners AS
SELECT
    id,
    max(row_id) FILTER (incoming) AS newest,
    max(row_id) FILTER (NOT incoming) AS stored,
    arg_max(content, row_id) <> max(content) FILTER (NOT incoming) AS replaces,
    arg_max(absent, row_id) <> 0 AND count(*) > 1 AND replaces IS NOT false AS is_incomplete,
    bit_and(absent) FILTER (incoming) AS always_absent
FROM versions GROUP BY id HAVING bool_or(incoming);

INSERT INTO warehouse.history.repeats
SELECT '{table}', id, {batch_id}, {file_id} FROM winners WHERE NOT replaces;

INSERT INTO warehouse.history.absent_columns
SELECT '{table}', id, {batch_id}, {file_id}, always_absent FROM winners
WHERE stored IS NOT NULL AND always_absent <> {absent_from_file};

INSERT INTO warehouse.history.{table}
SELECT {table}.* FROM warehouse.{table}
SEMI JOIN (SELECT stored FROM winners WHERE replaces) ON {table}.rowid = stored;
