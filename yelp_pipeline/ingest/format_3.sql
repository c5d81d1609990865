-- Takes a warehouse from format 2 to format 3.

-- The flags are kept apart from the rows that they concern, so a row that comes again or comes
-- later is still deleted. They merge and are undone like the rows of any other table.
CREATE TABLE warehouse.deleted_reviews (
    review_id VARCHAR, deleted BOOLEAN, batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);
CREATE TABLE warehouse.deleted_businesses (
    business_id VARCHAR, deleted BOOLEAN, batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);
CREATE TABLE warehouse.dismissals (
    dismissal_id VARCHAR, user_id VARCHAR, business_id VARCHAR, dismissed BOOLEAN,
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);
CREATE TABLE warehouse.history.deleted_reviews AS FROM warehouse.deleted_reviews;
CREATE TABLE warehouse.history.deleted_businesses AS FROM warehouse.deleted_businesses;
CREATE TABLE warehouse.history.dismissals AS FROM warehouse.dismissals;

-- The deletions and dismissals that were in force in the warehouse that this one replaced.
CREATE TABLE warehouse.ledger.inherited_removals (
    review_id VARCHAR, business_id VARCHAR, user_id VARCHAR
);

UPDATE warehouse.ledger.format SET version = 3;
