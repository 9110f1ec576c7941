//! Works out which of a user's entries a commit changes. The caller holds the user's turn.

use std::{collections::BTreeMap, ops::Bound};

use recalld_core::id::Owner;

use super::{
    disk::Disk,
    keys::{random, slot_of},
    layout::{self, BETWEEN_NAMES, TenantHash, USAGE_PART, UserHash},
    reading::{self, Head, readable},
    tree::Tree,
    writer::Plan,
};
use crate::{Commit, RecordKey, Revision, StoreError, Usage};

/// The user's head. One that is lost is made up from their records, and goes on saying that something is missing.
pub fn head(disk: &Disk, named: Option<(&Owner, TenantHash)>, user: UserHash) -> Result<Head, StoreError> {
    match Head::read(&disk.tree, user)? {
        Some(head) => Ok(head),
        None => reading::load(&disk.tree, &disk.keys, user, named.map(|(_, tenant)| tenant)).map(|it| Head::of(&it)),
    }
}

pub fn next(revision: Revision) -> Result<Revision, StoreError> {
    let epoch = if revision.number == 0 { u64::from_be_bytes(random()?) } else { revision.epoch };
    Ok(Revision { epoch, number: revision.number + 1 })
}

/// Checks a commit's expected revision, and gives the revision that its plan leads to. It writes nothing.
pub fn plan(
    disk: &Disk,
    named: Option<(&Owner, TenantHash)>,
    user: UserHash,
    Head { revision, mut records }: Head,
    commit: Commit,
) -> Result<(Revision, Plan), StoreError> {
    if revision != commit.expected {
        return Err(StoreError::Conflict);
    }
    let revision = next(revision)?;
    let mut plan = Plan { urgent: commit.urgent, ..Plan::default() };

    // One outcome for each key, even if the caller repeats one: a slot that was freed twice would serve two records.
    let erased = commit.erase.into_iter().map(|record| (record, None));
    let mut outcomes = BTreeMap::from_iter(erased);
    outcomes.extend(commit.put.into_iter().map(|(record, bytes)| (record, Some(bytes))));

    for (record, bytes) in outcomes {
        let place = user.record(record);
        let existed = clear(&disk.tree, &place, bytes.is_some(), &mut plan)?;
        records = (records + u64::from(bytes.is_some())).saturating_sub(existed.into());
        plan.records.extend(bytes.map(|bytes| (place, bytes)));
    }
    plan.changes.push(Head { revision, records }.change(user));

    let Some((owner, tenant)) = named else { return Ok((revision, plan)) };
    let listing = tenant.listing(user);
    let busy = commit.busy && commit.listed;
    if busy != disk.tree.get(&user.busy())?.is_some() {
        plan.changes.push((user.busy(), busy.then(|| listing.clone())));
    }
    if !commit.listed {
        clear(&disk.tree, &listing, false, &mut plan)?;
    } else if readable(reading::owner(&disk.tree, &disk.keys, &listing))?.flatten().is_none() {
        // A damaged id is mended here, where it is known.
        clear(&disk.tree, &listing, false, &mut plan)?;
        // With the tenant, so that a backup can name everyone from the store alone.
        let names = [owner.tenant.as_str().as_bytes(), owner.user.as_str().as_bytes()].join(&BETWEEN_NAMES);
        plan.records.push((listing, names));
    }
    Ok((revision, plan))
}

/// Plans the removal of whatever is sealed at `place`, and says whether there was anything.
pub fn clear(tree: &Tree, place: &[u8], keep_usage: bool, plan: &mut Plan) -> Result<bool, StoreError> {
    let mut existed = false;
    for entry in tree.entries((Bound::Included(place.to_vec()), Bound::Included(layout::part(place, USAGE_PART)))) {
        let (key, value) = entry?;
        let is_usage = key[place.len()..] == USAGE_PART.to_be_bytes();
        existed |= !is_usage;
        plan.freed.extend(slot_of(&value).ok().filter(|_| key == place));
        if !(keep_usage && is_usage) {
            plan.dropped_bytes += (key.len() + value.len()) as u64;
            plan.changes.push((key.to_vec(), None));
        }
    }
    Ok(existed)
}

pub fn add_usage(disk: &Disk, user: UserHash, usage: &[(RecordKey, Usage)]) -> Result<(), StoreError> {
    for &(record, mut usage) in usage {
        if disk.tree.get(&user.record(record))?.is_some() {
            let before = disk.tree.get(&layout::part(&user.record(record), USAGE_PART))?;
            usage.add(before.and_then(|value| reading::usage(&value)).unwrap_or_default());
            let (key, value) = usage_entry(user, record, &usage);
            disk.tree.set_lazily(key, value)?;
        }
    }
    Ok(())
}

pub fn usage_entry(user: UserHash, record: RecordKey, usage: &Usage) -> (Vec<u8>, Vec<u8>) {
    let value = layout::encode([u64::from(usage.count), usage.last_second.cast_unsigned()]);
    (layout::part(&user.record(record), USAGE_PART), value)
}
