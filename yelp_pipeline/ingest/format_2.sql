-- Takes a warehouse from format 1 to format 2.

-- The columns that a row left out, where they differ from those that its whole file left out.
-- Bit i of `absent` stands for column i of the table.
CREATE TABLE warehouse.history.absent_columns (
    table_name VARCHAR, id VARCHAR, batch_id INTEGER, file_id INTEGER, absent INTEGER
);

-- The businesses that were closed in the warehouse that this one replaced.
CREATE TABLE warehouse.ledger.inherited_closures (business_id VARCHAR);

UPDATE warehouse.ledger.format SET version = 2;
