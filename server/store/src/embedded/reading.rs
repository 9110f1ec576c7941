//! Reads a user's entries, passing over those that are damaged. The caller holds the user's turn.

use std::ops::Bound;

use recalld_core::id::{Owner, TenantId, UserId};

use super::{
    keys::KeyFile,
    layout::{self, BETWEEN_NAMES, TenantHash, USAGE_PART, UserHash, malformed},
    tree::{Change, Tree},
};
use crate::{RecordKey, Revision, Snapshot, StoreError, Usage};

/// A user's first entry.
#[derive(Default)]
pub struct Head {
    pub revision: Revision,
    /// Lets a load notice that a record is missing.
    pub records: u64,
}

impl Head {
    /// `None` for a user who was never written, or whose head is lost.
    pub fn read(tree: &Tree, user: UserHash) -> Result<Option<Self>, StoreError> {
        let numbers = readable(tree.get(&user.head()))?.flatten().and_then(|value| layout::decode(&value).ok());
        Ok(numbers.map(|[epoch, number, records]| Self { revision: Revision { epoch, number }, records }))
    }

    /// The head that a loaded user should have.
    pub fn of(snapshot: &Snapshot) -> Self {
        let records = (snapshot.records.len() + snapshot.damaged.len()) as u64 + snapshot.lost;
        Self { revision: snapshot.revision, records }
    }

    pub fn change(&self, user: UserHash) -> Change {
        (user.head(), Some(layout::encode([self.revision.epoch, self.revision.number, self.records])))
    }
}

/// Turns damage into `None`.
pub fn readable<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::Damaged(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// `tenant` lets it tell a user who was never written from one of whom only the listing is left.
pub fn load(tree: &Tree, keys: &KeyFile, user: UserHash, tenant: Option<TenantHash>) -> Result<Snapshot, StoreError> {
    let head = Head::read(tree, user)?;
    let mut snapshot = Snapshot::default();
    let mut sealed: Vec<(RecordKey, Vec<u8>)> = Vec::new();
    let prefix = user.head().len();
    for entry in tree.range(user.record(RecordKey::MIN)..=layout::part(&user.record(RecordKey::MAX), USAGE_PART)) {
        let Some((key, value)) = readable(entry)? else { continue };
        match layout::record_and_part(&key[prefix..]) {
            Ok((record, USAGE_PART)) => snapshot.usage.extend(usage(&value).map(|usage| (record, usage))),
            // A record that lacks a part does not unseal.
            Ok((record, _)) => match sealed.last_mut() {
                Some((last, bytes)) if *last == record => bytes.extend_from_slice(&value),
                _ => sealed.push((record, value.to_vec())),
            },
            Err(_) => {}
        }
    }
    (snapshot.revision, snapshot.lost) = match head {
        Some(head) => (head.revision, head.records.saturating_sub(sealed.len() as u64)),
        // The count went with the head, and the first records lay beside it.
        None => {
            let listing = readable(tenant.map(|tenant| tree.get(&tenant.listing(user))).transpose())?;
            (Revision::default(), u64::from(!sealed.is_empty() || matches!(listing, Some(Some(Some(_))))))
        }
    };
    for (record, bytes) in sealed {
        match readable(keys.unseal(&user.record(record), bytes))? {
            Some(bytes) => snapshot.records.push((record, bytes)),
            None => snapshot.damaged.push(record),
        }
    }
    Ok(snapshot)
}

pub fn usage(value: &[u8]) -> Option<Usage> {
    let [count, last_second] = layout::decode(value).ok()?;
    Some(Usage { count: count.try_into().ok()?, last_second: last_second.cast_signed() })
}

/// Up to `limit` of a tenant's listed users, in the order of their hashes. It needs nobody's turn.
pub fn listed(tree: &Tree, tenant: TenantHash, after: Option<u128>, limit: usize) -> Result<Vec<UserHash>, StoreError> {
    let key = |hash| tenant.listing(UserHash(hash));
    let start = after.map_or_else(|| Bound::Included(key(0)), |hash| Bound::Excluded(key(hash)));
    let found = tree.range((start, Bound::Included(key(u128::MAX)))).filter_map(|entry| readable(entry).transpose());
    found.take(limit).map(|entry| UserHash::of_listing(&entry?.0)).collect()
}

/// The users who are marked as busy, each with the key of their listing. It needs nobody's turn.
pub fn busy(tree: &Tree) -> Result<Vec<(UserHash, Vec<u8>)>, StoreError> {
    let marks = tree.range(UserHash(0).busy()..=UserHash(u128::MAX).busy()).filter_map(|it| readable(it).transpose());
    marks.map(|mark| mark.and_then(|(key, listing)| Ok((UserHash::of_listing(&key)?, listing.to_vec())))).collect()
}

/// The user whose listing has this key, if they are listed.
pub fn owner(tree: &Tree, keys: &KeyFile, listing: &[u8]) -> Result<Option<Owner>, StoreError> {
    let Some(sealed) = tree.get(listing)? else { return Ok(None) };
    let names = keys.unseal(listing, sealed.to_vec())?;
    let mut names = names.split(|&byte| byte == BETWEEN_NAMES).map(|name| str::from_utf8(name).ok());
    let mut read =
        || Some(Owner { tenant: TenantId::new(names.next()??).ok()?, user: UserId::new(names.next()??).ok()? });
    read().map(Some).ok_or_else(malformed)
}
