-- Settles the rows that a file has appended to a table against each other and the stored ones.
-- Rows are compared by a hash of the columns that the file has, so no text is joined or sorted.
CREATE OR REPLACE TEMP TABLE versions AS
SELECT *, lag(content) OVER (PARTITION BY id ORDER BY place) AS previous
FROM (
    SELECT rowid AS place, {key} AS id, {arrived} AS arrived, {content} AS content
    FROM warehouse.{table} WHERE hash({key}) IN (FROM contested)
);

CREATE OR REPLACE TEMP TABLE winners AS
SELECT
    id,
    max(place) FILTER (arrived) AS newest,
    max(place) FILTER (NOT arrived) AS stored,
    arg_max(content, place) <> max(content) FILTER (NOT arrived) AS replaces
FROM versions GROUP BY id HAVING bool_or(arrived);

INSERT INTO warehouse.history.repeats
SELECT '{table}', id, {batch_id}, {file_id} FROM winners WHERE NOT replaces;

INSERT INTO warehouse.history.{table}
SELECT {table}.* FROM warehouse.{table}
SEMI JOIN (SELECT stored FROM winners WHERE replaces) ON {table}.rowid = stored;

DELETE FROM warehouse.{table} WHERE rowid IN (
    SELECT place FROM versions JOIN winners USING (id)
    WHERE place <> CASE WHEN NOT replaces THEN stored ELSE newest END
);
