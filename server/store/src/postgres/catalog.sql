-- What outlives the replacement of a store.
CREATE SCHEMA IF NOT EXISTS recalld;

CREATE TABLE recalld.version (version bigint NOT NULL);
INSERT INTO recalld.version VALUES (0);

CREATE TABLE recalld.stores (
    role text PRIMARY KEY,
    schema text NOT NULL,
    -- JSON, as bytes so that the database's encoding does not matter.
    model bytea NOT NULL,
    secret bytea NOT NULL
);

CREATE TABLE recalld.shared_values (name text PRIMARY KEY, value bytea NOT NULL);

CREATE TABLE recalld.forgets (
    owner bytea,
    checksum bytea,
    store text NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (owner, checksum)
);
