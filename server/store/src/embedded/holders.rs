//! Finds the users of every tenant. It needs nobody's turn.

use std::collections::BTreeMap;

use super::{
    disk::Disk,
    layout::{TenantHash, UserHash},
    reading::readable,
};
use crate::StoreError;

/// Up to `limit` of the users who have a revision, from `from` on, each with their tenant if they are listed.
pub fn page(disk: &Disk, from: UserHash, limit: usize) -> Result<BTreeMap<u128, Option<TenantHash>>, StoreError> {
    let entries = |start, end| disk.tree.range(start..=end).filter_map(|entry| readable(entry).transpose());
    let first_key = |start: Vec<u8>, end: Vec<u8>| entries(start, end).next().transpose();
    let (mut users, mut next) = (BTreeMap::new(), Some(from.0));
    while let Some(user) = next.filter(|_| users.len() < limit) {
        let Some((key, _)) = first_key(UserHash(user).head(), UserHash(u128::MAX).record(u64::MAX))? else { break };
        let user = UserHash::of_entry(&key)?.0;
        users.insert(user, None);
        next = user.checked_add(1);
    }

    // Listings lie by tenant, so each tenant is entered once, at the page's first user.
    let Some(last) = users.keys().next_back().copied().map(UserHash) else { return Ok(users) };
    let (mut next, end) = (Some(0), TenantHash(u128::MAX).listing(UserHash(u128::MAX)));
    while let Some(tenant) = next.map(TenantHash) {
        let Some((key, _)) = first_key(tenant.listing(from), end.clone())? else { break };
        let tenant = TenantHash::of_listing(&key)?;
        for entry in entries(tenant.listing(from), tenant.listing(last)) {
            users.entry(UserHash::of_listing(&entry?.0)?.0).and_modify(|listed| *listed = Some(tenant));
        }
        next = tenant.0.checked_add(1);
    }
    Ok(users)
}
