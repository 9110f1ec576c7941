//! Space comes back after churn, and a rebuild changes nothing that a caller can see.

use std::{fs, path::Path, thread, time::Duration};

use recalld_core::id::TenantId;
use recalld_store::{Audit, Commit, Store, Usage};

use crate::{
    crashes::{USERS, advance, records_at},
    fixture::{commit, copy_of, erase, open, owner, put, records},
};

/// Of sled's file and of the key file. Amid a swap, either may be missing.
fn sizes(dir: &Path) -> [u64; 2] {
    ["sled/db", "keys"].map(|name| fs::metadata(dir.join(name)).map_or(u64::MAX, |file| file.len()))
}

#[test]
fn space_comes_back_by_itself_after_most_users_are_erased() {
    let dir = tempfile::tempdir().unwrap();
    let (store, users) = (open(dir.path()), Vec::from_iter((0..40).map(|n| owner(&format!("user {n}")))));
    users.iter().for_each(|user| _ = commit(&store, user, put(records(0..500, 1000))));
    let (before, kept) = (sizes(dir.path()), &users[36..]);
    users[..36].iter().for_each(|user| _ = commit(&store, user, Commit { listed: false, ..erase(0..500) }));
    let mut tries = 0..1200;
    while sizes(dir.path()).iter().zip(before).any(|(&now, before)| now > before / 2) {
        assert!(tries.next().is_some(), "{before:?} became {:?}", sizes(dir.path()));
        thread::sleep(Duration::from_millis(100));
    }
    assert!(kept.iter().all(|user| store.load(user).unwrap().records == records(0..500, 1000)));
    println!("sled and the keys went from {before:?} to {:?} bytes", sizes(dir.path()));
}

#[test]
fn a_rebuild_keeps_revisions_usage_and_listings_and_the_writes_that_race_it() {
    let dir = tempfile::tempdir().unwrap();
    let (store, cy) = (&open(dir.path()), owner("cy"));
    commit(store, &cy, put(records(0..900, 3000)));
    store.add_usage(&cy, vec![(7, Usage { count: 2, last_second: 3 })]).unwrap();
    let before = store.load(&cy).unwrap();
    thread::scope(|scope| {
        let write = |user| (0..27).fold(Default::default(), |revision, _| advance(store, user, revision));
        let writers = USERS.map(|user| scope.spawn(move || write(user)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            store.compact().unwrap();
            assert!(store.load(&cy).unwrap() == before);
        }
    });
    assert!(USERS.iter().all(|user| store.load(&owner(user)).unwrap().records == records_at(27)));
    assert_eq!(store.users(&TenantId::default(), None, 9).unwrap().users.len(), 3);
}

#[test]
fn a_swap_that_stopped_at_any_step_is_completed() {
    let old = tempfile::tempdir().unwrap();
    commit(&open(old.path()), &owner("ana"), put(records(0..50, 900)));
    commit(&open(old.path()), &owner("ana"), erase(0..20));
    let new = copy_of(old.path());
    open(new.path()).compact().unwrap();
    for steps in 0..=6 {
        let (dir, copy) = (copy_of(old.path()), copy_of(new.path()));
        let at = |name: &str| dir.path().join(name);
        fs::rename(copy.path(), at("rebuilding")).unwrap();
        let swap: [&dyn Fn() -> std::io::Result<()>; 6] = [
            &|| fs::rename(at("rebuilding"), at("rebuilt")),
            &|| fs::remove_file(at("sled/db")),
            &|| fs::remove_dir_all(at("sled")),
            &|| fs::rename(at("rebuilt/sled"), at("sled")),
            &|| fs::write(at("keys"), [0; 99]),
            &|| fs::rename(at("rebuilt/keys"), at("keys")),
        ];
        swap[..steps].iter().for_each(|step| step().unwrap());
        assert_eq!(Audit::check(dir.path(), &|_| true).unwrap().records, 30, "{steps}");
        assert!(open(dir.path()).load(&owner("ana")).unwrap().records == records(20..50, 900), "{steps}");
        assert!(!at("rebuilding").exists() && !at("rebuilt").exists());
    }
}
