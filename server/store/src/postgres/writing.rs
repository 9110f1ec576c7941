//! The statements that write. A commit is one: its first part moves the user's revision, and the rest depend on that.

use std::{collections::BTreeMap, time::Duration};

use recalld_core::id::Owner;

use super::{
    PostgresStore, SERVER_RUN, column,
    connection::Param,
    pool::{DURABLY, LAZILY},
};
use crate::{Commit, Holder, Pseudonym, RecordKey, Revision, Snapshot, StoreError, Usage, embedded::next_revision};

/// The keys that a commit erased are kept until an erasing commit comes this many later. A daemon that is further behind
/// than that loads the user again.
const ERASURES_KEPT: u64 = 128;

/// The parts of a commit that write records. `$1` is the user, and `$2` to `$5` are the columns of the records.
fn put(schema: &str) -> String {
    format!(
        ", put AS (
            INSERT INTO {schema}.records (owner, number, key, bytes, uses, last_use)
            SELECT $1, head.number, record.* FROM head, unnest($2, $3, $4, $5) AS record
            ON CONFLICT (owner, key) DO UPDATE SET number = excluded.number, bytes = excluded.bytes)"
    )
}

/// The parts that erase the keys in `$12`, and note them for other daemons unless those will have to load anew.
fn erase(schema: &str) -> String {
    format!(
        ", erased AS (DELETE FROM {schema}.records WHERE owner = $1 AND key = ANY($12) AND EXISTS (SELECT FROM head))
         , noted AS (
            INSERT INTO {schema}.erasures (owner, number, keys) SELECT $1, number, $12 FROM head WHERE number > $11)
         , pruned AS (DELETE FROM {schema}.erasures WHERE owner = $1 AND number <= $11 AND EXISTS (SELECT FROM head))"
    )
}

fn ids(owner: Option<&Owner>) -> (Option<&[u8]>, Option<&[u8]>) {
    owner.map(|owner| (owner.tenant.as_str().as_bytes(), owner.user.as_str().as_bytes())).unzip()
}

/// `listed` is who the user is to be listed as.
pub fn commit(
    PostgresStore { database, schema, .. }: &PostgresStore,
    user: Pseudonym,
    listed: Option<&Owner>,
    commit: Commit,
) -> Result<Revision, StoreError> {
    // A statement cannot write a row twice, so a key that is repeated gets one outcome.
    let records = BTreeMap::from_iter(commit.put.iter().map(|(key, bytes)| (key.cast_signed(), bytes.as_slice())));
    let erased = commit.erase.iter().map(|key| key.cast_signed());
    let erased = Vec::from_iter(erased.filter(|key| !records.contains_key(key)));
    let revision = next_revision(commit.expected)?;
    let horizon = match (erased.is_empty(), listed) {
        (true, _) => 0,
        (false, Some(_)) => revision.number.saturating_sub(ERASURES_KEPT),
        // So little is left of such a user that loading it costs less than a list of all that went.
        (false, None) => revision.number,
    };

    let head = match commit.expected == Revision::default() {
        true => format!(
            "INSERT INTO {schema}.users (owner, tenant_id, user_id, epoch, number, busy, horizon)
             VALUES ($1, $6, $7, $8 # {SERVER_RUN}, $9, $10, $11) ON CONFLICT DO NOTHING"
        ),
        false => format!(
            "UPDATE {schema}.users
             SET tenant_id = $6, user_id = $7, number = $9, busy = $10, horizon = greatest(horizon, $11)
             WHERE owner = $1 AND epoch = $8 # {SERVER_RUN} AND number = $9 - 1"
        ),
    };
    // Planning is much of a commit's cost, so parts with nothing to do are left out.
    let parts = [(!records.is_empty()).then(|| put(schema)), (!erased.is_empty()).then(|| erase(schema))];
    let parts = String::from_iter(parts.into_iter().flatten());
    let ((keys, bytes), unused): ((Vec<_>, Vec<_>), Vec<Option<i64>>) = (records.into_iter().unzip(), Vec::new());
    let ((tenant_id, user_id), busy) = (ids(listed), commit.busy && listed.is_some());
    let [epoch, number, horizon] = [revision.epoch, revision.number, horizon].map(u64::cast_signed);
    database.pool.swap(
        &format!("WITH head AS ({head} RETURNING number){parts} SELECT {DURABLY} FROM head"),
        &[
            &column(user),
            &keys,
            &bytes,
            &unused,
            &unused,
            &tenant_id,
            &user_id,
            &epoch,
            &number,
            &busy,
            &horizon,
            &erased,
        ],
    )?;
    Ok(revision)
}

pub fn adopt(store: &PostgresStore, holder: &Holder, part: &Snapshot) -> Result<(), StoreError> {
    let (schema, usage) = (&store.schema, BTreeMap::from_iter(part.usage.iter().copied()));
    let sql = format!(
        "WITH head AS (
            INSERT INTO {schema}.users AS users (owner, tenant_id, user_id, epoch, number) VALUES ($1, $6, $7, $8, 1)
            ON CONFLICT (owner) DO UPDATE SET number = users.number + 1,
                tenant_id = coalesce($6, users.tenant_id), user_id = coalesce($7, users.user_id)
            RETURNING number){}
         SELECT {DURABLY}",
        put(schema)
    );
    let (keys, bytes): (Vec<_>, Vec<_>) = part.records.iter().map(|(key, it)| (key.cast_signed(), &it[..])).unzip();
    let used = |(key, _): &(RecordKey, _)| usage.get(key).map(|it| (i64::from(it.count), it.last_second)).unzip();
    let (uses, last_uses): (Vec<_>, Vec<_>) = part.records.iter().map(used).unzip();
    let ((tenant_id, user_id), epoch) =
        (ids(holder.owner.as_ref()), next_revision(Revision::default())?.epoch.cast_signed());
    let params: [&dyn Param; _] =
        [&column(holder.pseudonym), &keys, &bytes, &uses, &last_uses, &tenant_id, &user_id, &epoch];
    store.database.pool.query(&sql, &params).map(drop)
}

pub fn add_usage(store: &PostgresStore, user: Pseudonym, usage: &[(RecordKey, Usage)]) -> Result<(), StoreError> {
    // Commits lock the user's row first too, so the two cannot each hold a record that the other waits for.
    let sql = format!(
        "WITH head AS (SELECT {LAZILY} FROM {schema}.users WHERE owner = $1 FOR UPDATE)
         UPDATE {schema}.records AS records
         SET uses = least(coalesce(uses, 0) + more.count, {most}), last_use = greatest(last_use, more.second)
         FROM head, unnest($2, $3, $4) AS more (key, count, second)
         WHERE owner = $1 AND records.key = ANY($2) AND records.key = more.key",
        schema = store.schema,
        most = u32::MAX,
    );
    let columns = usage.iter().map(|(key, usage)| (key.cast_signed(), i64::from(usage.count), usage.last_second));
    let (keys, counts, seconds): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
    store.database.pool.query(&sql, &[&column(user), &keys, &counts, &seconds]).map(drop)
}

pub fn lease(
    store: &PostgresStore,
    user: Pseudonym,
    name: &str,
    holder: u64,
    term: Duration,
) -> Result<bool, StoreError> {
    let schema = &store.schema;
    let sql = match term.is_zero() {
        true => format!(
            "WITH freed AS (
                DELETE FROM {schema}.leases WHERE owner = $4 AND name = $1 AND (holder = $2 OR ends <= now()))
             SELECT {LAZILY} WHERE NOT EXISTS (
                SELECT FROM {schema}.leases WHERE owner = $4 AND name = $1 AND holder <> $2 AND ends > now())"
        ),
        false => format!(
            "INSERT INTO {schema}.leases AS leases VALUES ($4, $1, $2, now() + $3 * interval '1 millisecond')
             ON CONFLICT (owner, name) DO UPDATE SET holder = $2, ends = excluded.ends
             WHERE leases.holder = $2 OR leases.ends <= now() RETURNING {DURABLY}"
        ),
    };
    let params: [&dyn Param; _] = [&name, &holder.cast_signed(), &(term.as_millis() as i64), &column(user)];
    Ok(!store.database.pool.query(&sql, &params)?.is_empty())
}
