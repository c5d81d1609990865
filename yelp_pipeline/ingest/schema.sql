-- A warehouse in format 1, which the first write upgrades. Each data table ends in the same three
-- columns: the batch and the file that last changed the row, and a hash of its values.
-- Compressing the long texts and the friend lists would take longer than the rest of the load.
CREATE TABLE warehouse.businesses (
    business_id VARCHAR, name VARCHAR, address VARCHAR, city VARCHAR, state VARCHAR,
    postal_code VARCHAR, latitude DOUBLE, longitude DOUBLE, stars DOUBLE, review_count INTEGER,
    is_open BOOLEAN, attributes MAP(VARCHAR, VARCHAR), categories VARCHAR[],
    hours MAP(VARCHAR, VARCHAR),
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);

CREATE TABLE warehouse.reviews (
    review_id VARCHAR USING COMPRESSION uncompressed, user_id VARCHAR, business_id VARCHAR,
    stars INTEGER, useful INTEGER, funny INTEGER, cool INTEGER,
    text VARCHAR USING COMPRESSION uncompressed, date TIMESTAMP,
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);

CREATE TABLE warehouse.users (
    user_id VARCHAR, name VARCHAR, review_count INTEGER, yelping_since TIMESTAMP,
    useful INTEGER, funny INTEGER, cool INTEGER, elite SMALLINT[],
    friends VARCHAR[] USING COMPRESSION uncompressed, fans INTEGER, average_stars DOUBLE,
    compliment_hot INTEGER, compliment_more INTEGER, compliment_profile INTEGER,
    compliment_cute INTEGER, compliment_list INTEGER, compliment_note INTEGER,
    compliment_plain INTEGER, compliment_cool INTEGER, compliment_funny INTEGER,
    compliment_writer INTEGER, compliment_photos INTEGER,
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);

CREATE TABLE warehouse.tips (
    tip_id VARCHAR, user_id VARCHAR, business_id VARCHAR, text VARCHAR, date TIMESTAMP,
    compliment_count INTEGER,
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);

CREATE TABLE warehouse.checkins (
    checkin_id VARCHAR, business_id VARCHAR, date TIMESTAMP[],
    weekly STRUCT(weekday VARCHAR, hour INTEGER, checkins INTEGER)[],
    batch_id INTEGER, file_id INTEGER, fingerprint UBIGINT
);

CREATE TABLE warehouse.quarantine (
    batch_id INTEGER, table_name VARCHAR, file VARCHAR, position BIGINT, reason VARCHAR, raw VARCHAR
);

-- An undo needs each replaced row, and the id of each row that a file delivered unchanged.
CREATE SCHEMA warehouse.history;
CREATE TABLE warehouse.history.businesses AS FROM warehouse.businesses;
CREATE TABLE warehouse.history.reviews AS FROM warehouse.reviews;
CREATE TABLE warehouse.history.users AS FROM warehouse.users;
CREATE TABLE warehouse.history.tips AS FROM warehouse.tips;
CREATE TABLE warehouse.history.checkins AS FROM warehouse.checkins;
CREATE TABLE warehouse.history.repeats (
    table_name VARCHAR, id VARCHAR, batch_id INTEGER, file_id INTEGER
);

CREATE SCHEMA warehouse.ledger;
CREATE TABLE warehouse.ledger.format (version INTEGER);

-- One row for each ingest and each undo.
CREATE TABLE warehouse.ledger.batches (
    batch_id INTEGER, time VARCHAR, action VARCHAR, source VARCHAR, replaces BOOLEAN
);

CREATE TABLE warehouse.ledger.files (
    batch_id INTEGER, file_id INTEGER, name VARCHAR, checksum VARCHAR, table_name VARCHAR,
    columns VARCHAR[], synthetic BOOLEAN,
    read BIGINT, new BIGINT, updated BIGINT, unchanged BIGINT, quarantined BIGINT
);
