//! Reads a user's entries, and works out which of them a commit changes. The caller holds the user's turn.

use std::{collections::BTreeMap, ops::Bound};

use recalld_core::id::{Owner, TenantId, UserId};

use super::{
    disk::Disk,
    error::damaged,
    keys::{random, slot_of},
    layout::{self, TenantHash, USAGE_PART, UserHash, malformed},
    writer::Plan,
};
use crate::{Commit, RecordKey, Revision, Snapshot, StoreError, Usage};

/// Parts the tenant from the user in a listing, which fits in one value. UTF-8 never has this byte.
const BETWEEN_NAMES: u8 = 0xff;

/// A user's first entry.
#[derive(Default)]
struct Head {
    revision: Revision,
    /// Lets a load notice that a record is missing.
    records: u64,
}

impl Head {
    fn read(disk: &Disk, user: UserHash) -> Result<Self, StoreError> {
        let Some(value) = disk.tree.get(&user.head())? else { return Ok(Self::default()) };
        let [epoch, number, records] = layout::decode(&value)?;
        Ok(Self { revision: Revision { epoch, number }, records })
    }
}

pub fn revision(disk: &Disk, user: UserHash) -> Result<Revision, StoreError> {
    Ok(Head::read(disk, user)?.revision)
}

pub fn load(disk: &Disk, user: UserHash) -> Result<Snapshot, StoreError> {
    let head = Head::read(disk, user)?;
    let mut snapshot = Snapshot { revision: head.revision, ..Snapshot::default() };
    let prefix = user.head();
    for entry in disk.tree.range(user.record(RecordKey::MIN)..=layout::part(&user.record(RecordKey::MAX), USAGE_PART)) {
        let (key, value) = entry?;
        match layout::record_and_part(&key[prefix.len()..])? {
            (record, 0) => snapshot.records.push((record, value.to_vec())),
            (record, USAGE_PART) => {
                let [count, last_second] = layout::decode(&value)?;
                let count = count.try_into().map_err(|_| malformed())?;
                snapshot.usage.push((record, Usage { count, last_second: last_second.cast_signed() }));
            }
            (record, _) => match snapshot.records.last_mut() {
                Some((last, sealed)) if *last == record => sealed.extend_from_slice(&value),
                _ => return Err(damaged("a record has lost its first part")),
            },
        }
    }
    if snapshot.records.len() as u64 != head.records {
        return Err(damaged(format!("a user has {} records instead of {}", snapshot.records.len(), head.records)));
    }
    for (record, bytes) in &mut snapshot.records {
        *bytes = disk.keys.unseal(&user.record(*record), std::mem::take(bytes))?;
    }
    Ok(snapshot)
}

/// Checks a commit's expected revision, and gives the revision that its plan leads to. It writes nothing.
pub fn plan(
    disk: &Disk,
    named: Option<(&Owner, TenantHash)>,
    user: UserHash,
    commit: Commit,
) -> Result<(Revision, Plan), StoreError> {
    let Head { revision, mut records } = Head::read(disk, user)?;
    if revision != commit.expected {
        return Err(StoreError::Conflict);
    }
    let epoch = if revision.number == 0 { u64::from_be_bytes(random()?) } else { revision.epoch };
    let revision = Revision { epoch, number: revision.number + 1 };

    // One outcome for each key, even if the caller repeats one: a slot that was freed twice would serve two records.
    let erased = commit.erase.into_iter().map(|record| (record, None));
    let mut outcomes = BTreeMap::from_iter(erased);
    outcomes.extend(commit.put.into_iter().map(|(record, bytes)| (record, Some(bytes))));

    let mut plan = Plan::default();
    for (record, bytes) in outcomes {
        let place = user.record(record);
        let existed = clear(disk, &place, bytes.is_some(), &mut plan)?;
        records = (records + u64::from(bytes.is_some())).saturating_sub(existed.into());
        plan.records.extend(bytes.map(|bytes| (place, bytes)));
    }
    plan.changes.push((user.head(), Some(layout::encode([epoch, revision.number, records]))));

    let Some((owner, tenant)) = named else { return Ok((revision, plan)) };
    let listing = tenant.listing(user);
    let busy = commit.busy && commit.listed;
    if busy != disk.tree.get(&user.busy())?.is_some() {
        plan.changes.push((user.busy(), busy.then(|| listing.clone())));
    }
    if !commit.listed {
        clear(disk, &listing, false, &mut plan)?;
    } else if disk.tree.get(&listing)?.is_none() {
        // With the tenant, so that a backup can name everyone from the store alone.
        let names = [owner.tenant.as_str().as_bytes(), owner.user.as_str().as_bytes()].join(&BETWEEN_NAMES);
        plan.records.push((listing, names));
    }
    Ok((revision, plan))
}

/// Plans the removal of whatever is sealed at `place`, and says whether there was anything.
fn clear(disk: &Disk, place: &[u8], keep_usage: bool, plan: &mut Plan) -> Result<bool, StoreError> {
    let mut existed = false;
    for entry in disk.tree.prefixed(place) {
        let (key, value) = entry?;
        if key == place {
            plan.freed.push(slot_of(&value)?);
            existed = true;
        }
        if !(keep_usage && key[place.len()..] == USAGE_PART.to_be_bytes()) {
            plan.changes.push((key.to_vec(), None));
        }
    }
    Ok(existed)
}

pub fn save_usage(disk: &Disk, user: UserHash, usage: &[(RecordKey, Usage)]) -> Result<(), StoreError> {
    for (record, usage) in usage {
        if disk.tree.get(&user.record(*record))?.is_some() {
            let (key, value) = usage_entry(user, *record, usage);
            disk.tree.set_lazily(key, value)?;
        }
    }
    Ok(())
}

pub fn usage_entry(user: UserHash, record: RecordKey, usage: &Usage) -> (Vec<u8>, Vec<u8>) {
    let value = layout::encode([u64::from(usage.count), usage.last_second.cast_unsigned()]);
    (layout::part(&user.record(record), USAGE_PART), value)
}

/// Up to `limit` of a tenant's listed users, in the order of their hashes. It needs nobody's turn.
pub fn listed(disk: &Disk, tenant: TenantHash, after: Option<u128>, limit: usize) -> Result<Vec<UserHash>, StoreError> {
    let key = |hash| tenant.listing(UserHash(hash));
    let start = after.map_or_else(|| Bound::Included(key(0)), |hash| Bound::Excluded(key(hash)));
    let found = disk.tree.range((start, Bound::Included(key(u128::MAX))));
    found.take(limit).map(|entry| UserHash::of_listing(&entry?.0)).collect()
}

/// The users who are marked as busy, each with the key of their listing. It needs nobody's turn.
pub fn busy(disk: &Disk) -> Result<Vec<(UserHash, Vec<u8>)>, StoreError> {
    let marks = disk.tree.range(UserHash(0).busy()..=UserHash(u128::MAX).busy());
    marks.map(|mark| mark.and_then(|(key, listing)| Ok((UserHash::of_listing(&key)?, listing.to_vec())))).collect()
}

/// The user whose listing has this key, if they are listed.
pub fn owner(disk: &Disk, listing: &[u8]) -> Result<Option<Owner>, StoreError> {
    let Some(sealed) = disk.tree.get(listing)? else { return Ok(None) };
    let names = disk.keys.unseal(listing, sealed.to_vec())?;
    let mut names = names.split(|&byte| byte == BETWEEN_NAMES).map(|name| str::from_utf8(name).ok());
    let mut read =
        || Some(Owner { tenant: TenantId::new(names.next()??).ok()?, user: UserId::new(names.next()??).ok()? });
    read().map(Some).ok_or_else(malformed)
}
