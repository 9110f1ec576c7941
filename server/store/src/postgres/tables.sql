-- One store. `owner` is the keyed hash of a tenant and a user. Ids are bytes, since text cannot hold a NUL.
CREATE SCHEMA {schema};

-- The spare room lets a commit rewrite the row within its page, and leave the indexes alone.
CREATE TABLE {schema}.users (
    epoch bigint NOT NULL,
    number bigint NOT NULL,
    -- `erasures` has every commit after this one that erased anything.
    horizon bigint NOT NULL DEFAULT 0,
    busy boolean NOT NULL DEFAULT false,
    owner bytea PRIMARY KEY,
    tenant_id bytea,
    user_id bytea
) WITH (fillfactor = 80);
CREATE INDEX ON {schema}.users (tenant_id, owner) WHERE tenant_id IS NOT NULL;
CREATE INDEX ON {schema}.users (owner) WHERE busy;

CREATE TABLE {schema}.records (
    key bigint,
    -- Of the commit that last put it.
    number bigint NOT NULL,
    uses bigint,
    last_use bigint,
    owner bytea,
    bytes bytea NOT NULL,
    PRIMARY KEY (owner, key)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX ON {schema}.records (owner, number);

CREATE TABLE {schema}.erasures (
    number bigint,
    owner bytea,
    keys bigint[] NOT NULL,
    PRIMARY KEY (owner, number)
);

-- The owner of those for the whole store is zero.
CREATE TABLE {schema}.leases (
    owner bytea,
    name text,
    holder bigint NOT NULL,
    ends timestamptz NOT NULL,
    PRIMARY KEY (owner, name)
);

-- ANALYZE would copy some ids and records into pg_statistic, where no Forget reaches them.
ALTER TABLE {schema}.users ALTER user_id SET STATISTICS 0;
ALTER TABLE {schema}.records ALTER bytes SET STATISTICS 0;
