//! Damage costs what it hits and no more, is kept until someone asks for it to go, and can always be erased.

use std::{fs, path::Path};

use recalld_core::id::TenantId;
use recalld_store::{Audit, Commit, OpenError, Store, damage_met};
use tempfile::TempDir;

use crate::{
    erasure::Sealed,
    fixture::{KEYS_HEADER, commit, copy_of, erase, files, is_in_a_file, open, owner, put, records, slots, try_open},
};

/// Ana's records have the first slots, and her id the next.
fn written(each: u64) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path());
    for user in ["ana", "bo"] {
        commit(&store, &owner(user), put(records(0..each, 700)));
    }
    dir
}

fn flip(file: &Path, at: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[at] ^= 0x10;
    fs::write(file, bytes).unwrap();
}

fn damage_key(dir: &Path, slot: usize) -> Vec<u8> {
    flip(&dir.join("keys"), KEYS_HEADER + 36 * slot + 33);
    slots(dir).remove(slot)
}

fn check(dir: &Path) -> Audit {
    let before = files(dir);
    let audit = Audit::check(dir, &|_| true).unwrap();
    assert!(files(dir) == before, "a check changed the store");
    audit
}

fn flips() -> u32 {
    std::env::var("RECALLD_TEST_FLIPS").map_or(6, |rounds| rounds.parse().unwrap())
}

fn purge(records: u64) -> Commit {
    Commit { purge: true, listed: false, ..erase(0..records) }
}

#[test]
fn a_damaged_key_costs_one_record_which_is_kept_until_its_user_is_purged() {
    let (dir, ana) = (written(3), owner("ana"));
    let key = damage_key(dir.path(), 0);
    let (store, met) = (open(dir.path()), damage_met());
    commit(&store, &ana, put(records([3], 700)));
    store.compact().unwrap();
    let found = store.load(&ana).unwrap();
    assert_eq!((found.records, found.damaged, found.lost), (records(1..4, 700), vec![0], 0));
    assert!(damage_met() > met && is_in_a_file(dir.path(), &key));

    commit(&store, &ana, Commit { erase: vec![1, 2, 3], ..purge(0) });
    assert!(!is_in_a_file(dir.path(), &key));
    drop(store);
    assert!(check(dir.path()).is_sound());
}

#[test]
fn a_damaged_id_costs_one_name_in_the_listing_until_that_user_writes() {
    let dir = written(3);
    damage_key(dir.path(), 3);
    assert_eq!(check(dir.path()).damaged_ids, 1);
    let store = open(dir.path());
    let listed = || store.users(&TenantId::default(), None, 9).unwrap().users;
    assert_eq!(listed(), [owner("bo").user]);
    assert_eq!(store.load(&owner("ana")).unwrap().records, records(0..3, 700));
    commit(&store, &owner("ana"), put(records([3], 9)));
    assert_eq!(listed().len(), 2);
}

#[test]
fn a_check_names_the_damage_and_only_dropping_removes_it() {
    let dir = written(3);
    let sound = check(dir.path());
    assert!(sound.is_sound() && (sound.users, sound.records) == (2, 6));
    let key = damage_key(dir.path(), 1);
    let found = check(dir.path());
    assert_eq!((found.records, &found.harmed[0].owner, &found.harmed[0].damaged), (5, &Some(owner("ana")), &vec![1]));

    let garbled = records([2], 700).remove(0).1;
    assert_eq!(Audit::drop_damaged(dir.path(), &|bytes| bytes != garbled).unwrap().harmed.len(), 2);
    assert!(check(dir.path()).is_sound() && !is_in_a_file(dir.path(), &key));
    assert_eq!(open(dir.path()).load(&owner("ana")).unwrap().records, records([0], 700));
}

#[test]
fn a_check_makes_no_store_where_there_is_none() {
    let dir = tempfile::tempdir().unwrap();
    assert!(Audit::check(&dir.path().join("typo"), &|_| true).unwrap_err().to_string().contains("no store"));
    assert!(files(dir.path()).is_empty());
}

#[test]
fn a_flipped_bit_anywhere_in_sled_costs_little_and_later_writes_last() {
    let sound = written(150);
    let (length, mut random) = (sound.path().join("sled/db").metadata().unwrap().len(), fastrand::Rng::with_seed(2));
    for round in 0..flips() {
        let (dir, at) = (copy_of(sound.path()), random.usize(..length as usize));
        // Every fourth is in the header of one of sled's segments.
        flip(&dir.path().join("sled/db"), if round % 4 == 0 { (at >> 19 << 19) + at % 20 } else { at });
        let store = match try_open(dir.path()) {
            Ok(store) => store,
            // A few hundred bytes say where all the rest is.
            Err(refusal) => {
                assert!(round > 8 && matches!(refusal, OpenError::Damaged { .. }), "{refusal}");
                println!("flip {round} was fatal");
                continue;
            }
        };
        let found = ["ana", "bo"].map(|user| store.load(&owner(user)).unwrap());
        assert!(found.iter().all(|it| it.records.len() == 150 || it.lost > 0), "round {round}");
        assert!(found.iter().flat_map(|it| &it.records).all(|record| *record == records([record.0], 700)[0]));
        commit(&store, &owner("cy"), put(records(0..9, 9)));
        let killed = copy_of(dir.path());
        assert_eq!(open(killed.path()).load(&owner("cy")).unwrap().records, records(0..9, 9), "round {round}");
    }
}

#[test]
fn a_flipped_bit_in_a_record_costs_its_page_and_a_purge_still_destroys_every_key() {
    const EACH: u64 = 400;
    let sound = written(EACH);
    let keys = slots(sound.path());
    let (log, mut random) = (fs::read(sound.path().join("sled/db")).unwrap(), fastrand::Rng::with_seed(1));
    let sealed = Sealed::all_in(sound.path());
    for round in 0..flips() {
        // In every copy that sled has of one record, so that the live one is hit.
        let (dir, target) = (copy_of(sound.path()), &sealed[2 + random.usize(..sealed.len() - 2)].value[20..52]);
        let mut log = log.clone();
        let copies = Vec::from_iter((0..log.len() - 32).filter(|&at| log[at..].starts_with(target)));
        copies.into_iter().for_each(|at| log[at] ^= 1);
        fs::write(dir.path().join("sled/db"), log).unwrap();

        let audit = check(dir.path());
        assert!(!audit.is_sound());
        let store = open(dir.path());
        let found = ["ana", "bo"].map(|user| store.load(&owner(user)).unwrap());
        let served = found.iter().flat_map(|snapshot| &snapshot.records);
        assert!(served.clone().all(|record| *record == records([record.0], 700)[0]));
        assert_eq!(served.count(), audit.records);
        assert!(audit.records as u64 >= 2 * EACH - 40, "round {round}: {audit:?}");

        commit(&store, &owner("cy"), put(records(0..9, 9)));
        assert!(["ana", "bo"].map(|user| store.load(&owner(user)).unwrap()) == found);
        if round % 2 == 0 {
            for user in ["ana", "bo"] {
                commit(&store, &owner(user), purge(EACH));
            }
            let left = Vec::from_iter(files(dir.path()).into_keys().filter(|path| path.ends_with("keys")));
            assert_eq!(left.len(), 1, "round {round}");
            assert!(!slots(dir.path()).iter().any(|key| keys[..2 * EACH as usize].contains(key)), "round {round}");
            drop(store);
        } else {
            drop(store);
            assert_eq!(check(dir.path()).set_aside.len(), 1);
            Audit::drop_damaged(dir.path(), &|_| true).unwrap();
        }
        assert!(check(dir.path()).is_sound(), "round {round}");
    }
}
