//! The statements that read. Each sees one moment, so none sees half of a commit.

use std::collections::HashMap;

use recalld_core::id::{Owner, TenantId, UserId};
use tokio_postgres::Row;

use super::{PostgresStore, SERVER_RUN, column};
use crate::{Changes, Holder, Pseudonym, Revision, Since, Snapshot, StoreError, Usage, UserPage, report_damage};

fn unsigned(row: &Row, name: &str) -> Option<u64> {
    row.get::<_, Option<i64>>(name).map(i64::cast_unsigned)
}

fn revision(row: &Row) -> Option<Revision> {
    Some(Revision { epoch: unsigned(row, "epoch")?, number: unsigned(row, "number")? })
}

pub fn load(PostgresStore { database, schema, .. }: &PostgresStore, user: Pseudonym) -> Result<Snapshot, StoreError> {
    let sql = format!(
        "SELECT epoch # {SERVER_RUN} AS epoch, number, NULL AS key, NULL AS bytes, NULL AS uses, NULL AS last_use
             FROM {schema}.users WHERE owner = $1
         UNION ALL SELECT NULL, NULL, key, bytes, uses, last_use FROM {schema}.records WHERE owner = $1"
    );
    let mut snapshot = Snapshot::default();
    for row in database.pool.query(&sql, &[&column(user)])? {
        let Some(key) = unsigned(&row, "key") else {
            snapshot.revision = revision(&row).unwrap_or_default();
            continue;
        };
        snapshot.records.push((key, row.get("bytes")));
        let usage = unsigned(&row, "uses").zip(row.get("last_use"));
        snapshot.usage.extend(usage.map(|(count, last_second)| (key, Usage { count: count as u32, last_second })));
    }
    // Sorted here, since the server would have to hold a large user whole before it sent anything.
    snapshot.records.sort_unstable_by_key(|(key, _)| *key);
    snapshot.usage.sort_unstable_by_key(|(key, _)| *key);
    Ok(snapshot)
}

pub fn changes(store: &PostgresStore, user: Pseudonym, since: Revision) -> Result<Since, StoreError> {
    let PostgresStore { database, schema, .. } = store;
    // Nearly every call ends here, and planning the next statement would cost several times as much as this one.
    let head = format!("SELECT epoch # {SERVER_RUN} AS epoch, number FROM {schema}.users WHERE owner = $1");
    match database.pool.query(&head, &[&column(user)])?.first().and_then(revision).unwrap_or_default() {
        now if now == since => return Ok(Since::Unchanged),
        now if now.epoch != since.epoch || now.number < since.number => return Ok(Since::Unknown),
        _ => {}
    }
    let sql = format!(
        "WITH head AS (
            SELECT epoch # {SERVER_RUN} AS epoch, number FROM {schema}.users WHERE owner = $1 AND horizon <= $2)
         SELECT key, bytes, NULL::bigint AS epoch, NULL::bigint AS number FROM {schema}.records
             WHERE owner = $1 AND number > $2 AND EXISTS (SELECT FROM head)
         UNION ALL SELECT unnest(keys), NULL, NULL, NULL FROM {schema}.erasures WHERE owner = $1 AND number > $2
         UNION ALL SELECT NULL, NULL, epoch, number FROM head"
    );
    let (mut head, mut put, mut erased) = (None, Vec::new(), Vec::new());
    for row in database.pool.query(&sql, &[&column(user), &since.number.cast_signed()])? {
        match (unsigned(&row, "key"), row.get("bytes")) {
            (Some(key), Some(bytes)) => put.push((key, bytes)),
            (Some(key), None) => erased.push(key),
            (None, _) => head = revision(&row).filter(|head| head.epoch == since.epoch),
        }
    }
    put.sort_unstable_by_key(|(key, _)| *key);
    erased.sort_unstable();
    erased.dedup();
    erased.retain(|erased| put.binary_search_by_key(erased, |(key, _)| *key).is_err());
    Ok(head.map_or(Since::Unknown, |revision| Since::Changed(Changes { revision, put, erased })))
}

pub fn revisions(store: &PostgresStore, owners: &[Owner]) -> Result<Vec<Revision>, StoreError> {
    let users = Vec::from_iter(owners.iter().map(|owner| column(store.secret.pseudonym(owner))));
    let schema = &store.schema;
    let sql = format!("SELECT owner, epoch # {SERVER_RUN} AS epoch, number FROM {schema}.users WHERE owner = ANY($1)");
    let rows = store.database.pool.query(&sql, &[&Vec::from_iter(users.iter().map(|user| user.as_slice()))])?;
    let found: HashMap<&[u8], _> = rows.iter().filter_map(|row| Some((row.get("owner"), revision(row)?))).collect();
    Ok(users.iter().map(|user| found.get(user.as_slice()).copied().unwrap_or_default()).collect())
}

pub fn holders(store: &PostgresStore, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError> {
    let sql = select_holders(store, "owner >= $1 ORDER BY owner LIMIT $2");
    store.database.pool.query(&sql, &[&column(from), &row_limit(limit)])?.iter().map(holder).collect()
}

pub fn users(
    store: &PostgresStore,
    tenant: &TenantId,
    after: Option<u128>,
    limit: usize,
) -> Result<UserPage, StoreError> {
    let sql = select_holders(store, "tenant_id = $1 AND owner > $2 ORDER BY owner LIMIT $3");
    let start = after.map_or_else(Vec::new, |after| column(Pseudonym(after)));
    let (tenant, one_more) = (tenant.as_str().as_bytes(), row_limit(limit.saturating_add(1)));
    let rows = store.database.pool.query(&sql, &[&tenant, &start, &one_more])?;
    let found = rows.iter().take(limit).map(holder).collect::<Result<Vec<_>, _>>()?;
    let next = (rows.len() > limit).then(|| found.last().map(|last| last.pseudonym.0).or(after).unwrap_or(0));
    Ok(UserPage { users: found.into_iter().filter_map(|holder| Some(holder.owner?.user)).collect(), next })
}

pub fn busy(store: &PostgresStore) -> Result<Vec<Owner>, StoreError> {
    let rows = store.database.pool.query(&select_holders(store, "busy"), &[])?;
    rows.iter().filter_map(|row| holder(row).map(|holder| holder.owner).transpose()).collect()
}

fn select_holders(store: &PostgresStore, condition: &str) -> String {
    format!("SELECT owner, tenant_id, user_id FROM {}.users WHERE {condition}", store.schema)
}

fn row_limit(limit: usize) -> i64 {
    limit.try_into().unwrap_or(i64::MAX)
}

fn holder(row: &Row) -> Result<Holder, StoreError> {
    let hash = row.get::<_, &[u8]>("owner").try_into();
    let hash = hash.map_err(|_| StoreError::Damaged("a user's hash has the wrong length".into()))?;
    let text = |name| str::from_utf8(row.get::<_, Option<&[u8]>>(name)?).ok();
    let read =
        || Some(Owner { tenant: TenantId::new(text("tenant_id")?).ok()?, user: UserId::new(text("user_id")?).ok()? });
    let owner = read();
    report_damage("users' ids", (owner.is_none() && row.get::<_, Option<&[u8]>>("user_id").is_some()).into());
    Ok(Holder { pseudonym: Pseudonym(u128::from_be_bytes(hash)), owner })
}
