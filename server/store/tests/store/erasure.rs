//! What is left on disk. These tests read the files by the documented format, without the store's own code.

use std::{collections::HashSet, fs, path::Path};

use aes_gcm::{
    Aes256Gcm, KeyInit, Nonce,
    aead::{Aead, Payload},
};
use recalld_store::{Commit, Store};

use crate::fixture::{KEYS_HEADER, commit, erase, files, is_in_a_file, open, owner, owner_in, put, records, slots};

/// A record as someone who had copied it out of sled would hold it.
pub struct Sealed {
    pub place: Vec<u8>,
    pub value: Vec<u8>,
}

impl Sealed {
    /// Every sealed record of one part in a closed store, in key order: users' ids, then records.
    pub fn all_in(dir: &Path) -> Vec<Self> {
        // A copy, because sled writes as it opens and may be slow to release its lock.
        let copy = tempfile::tempdir().unwrap();
        for (path, content) in files(&dir.join("sled")) {
            fs::write(copy.path().join(path.file_name().unwrap()), content).unwrap();
        }
        let db = sled::Config::new().path(copy.path()).flush_every_ms(None).open().unwrap();
        let entries = db.iter().map(Result::unwrap).filter(|(key, _)| matches!((key[0], key.len()), (3, 33) | (4, 25)));
        entries.map(|(place, value)| Self { place: place.to_vec(), value: value.to_vec() }).collect()
    }

    pub fn open_with(&self, key: &[u8]) -> Option<Vec<u8>> {
        let payload = Payload { msg: &self.value[8..], aad: &self.place };
        Aes256Gcm::new_from_slice(key).unwrap().decrypt(&Nonce::default(), payload).ok()
    }

    /// Tries every slot, and gives the key that opens it.
    pub fn key_in(&self, dir: &Path) -> Option<Vec<u8>> {
        slots(dir).into_iter().find(|key| self.open_with(key).is_some())
    }
}

/// Writes a user's id and three records, and destroys all but the last record with `destroy`.
fn only_the_kept_record_opens_after(destroy: impl FnOnce(&Path, Commit)) {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    commit(&open(dir), &owner("ana"), put(records(0..3, 50)));
    let sealed = Sealed::all_in(dir);
    let old_keys = Vec::from_iter(sealed.iter().map(|record| record.key_in(dir).unwrap()));
    let [gone @ .., kept] = &sealed[..] else { panic!("nothing is sealed") };
    assert_eq!(gone.len(), 3);

    destroy(dir, Commit { put: records([1], 60), listed: false, ..erase([0]) });

    for (record, old_key) in gone.iter().zip(&old_keys) {
        assert_eq!(record.key_in(dir), None);
        assert!(!is_in_a_file(dir, old_key));
    }
    assert_eq!(kept.open_with(&kept.key_in(dir).unwrap()), Some(records([2], 50).remove(0).1));
    assert!(is_in_a_file(dir, &old_keys[3]));
}

#[test]
fn no_key_opens_an_erased_or_replaced_record_or_an_unlisted_id() {
    only_the_kept_record_opens_after(|dir, change| {
        let store = open(dir);
        commit(&store, &owner("ana"), change);
        let at_return = slots(dir);
        drop(store);
        assert_eq!(slots(dir), at_return, "the keys must be gone when the commit returns");
    });
}

#[test]
fn no_key_opens_a_record_that_was_erased_before_or_after_a_rebuild() {
    for rebuilds_first in [false, true] {
        only_the_kept_record_opens_after(|dir, change| {
            let store = open(dir);
            rebuilds_first.then(|| store.compact().unwrap());
            commit(&store, &owner("ana"), change);
            (!rebuilds_first).then(|| store.compact().unwrap());
        });
    }
}

#[test]
fn opening_destroys_keys_that_a_crash_left_between_commit_and_overwrite() {
    only_the_kept_record_opens_after(|dir, change| {
        let store = open(dir);
        let keys_before = fs::read(dir.join("keys")).unwrap();
        commit(&store, &owner("ana"), change);
        drop(store);
        fs::write(dir.join("keys"), keys_before).unwrap();
        assert_eq!(open(dir).load(&owner("ana")).unwrap().records.len(), 2);
    });
}

#[test]
fn opening_destroys_the_keys_of_a_write_that_never_landed() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, ana) = (dir.path(), owner("ana"));
    commit(&open(dir), &ana, put(records([0], 9)));
    let before = files(dir);
    // More records than there are spare slots, so that the file grows too.
    commit(&open(dir), &ana, put(records(1..2000, 9)));
    let keys_before = HashSet::<_>::from_iter(slots(dir));
    let new_slots = fs::read(dir.join("keys")).unwrap().split_off(KEYS_HEADER);
    fs::remove_dir_all(dir.join("sled")).unwrap();
    fs::create_dir(dir.join("sled")).unwrap();
    before.iter().for_each(|(path, content)| fs::write(path, content).unwrap());
    fs::write(dir.join("keys"), [&before[&dir.join("keys")][..KEYS_HEADER], &new_slots].concat()).unwrap();

    assert_eq!(open(dir).load(&ana).unwrap().records, records([0], 9));
    assert_eq!(slots(dir).iter().filter(|key| keys_before.contains(*key)).count(), 2, "the id's and the record's");
}

#[test]
fn a_large_erasure_destroys_every_key_and_its_slots_are_reused() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, ana) = (dir.path(), owner("ana"));
    let store = open(dir);
    commit(&store, &ana, put(records(0..8000, 9)));
    let before = slots(dir);
    commit(&store, &ana, erase(1..8000));
    assert_eq!(before.iter().zip(slots(dir)).filter(|(old, new)| *old == new).count(), 2, "the id's and record 0's");
    assert!(slots(dir).iter().filter(|key| **key != [0; 32]).count() < 2000, "a start must not have much to sweep");
    commit(&store, &ana, put(records(1..7000, 9)));
    assert_eq!(slots(dir).len(), before.len());
    drop(store);
    assert!(open(dir).load(&ana).unwrap().records == records(0..7000, 9));
}

#[test]
fn no_file_holds_a_text_or_an_id_and_sled_makes_no_unsynced_blob() {
    let dir = tempfile::tempdir().unwrap();
    let ana = owner_in("acme-corporation", "ana@example.com");
    let texts = (0..60).map(|key| (key, b"allergic to peanuts. ".repeat(1 + 20 * key as usize)));
    let store = open(dir.path());
    commit(&store, &ana, put(texts.collect()));
    commit(&store, &ana, erase((0..60).step_by(2)));
    drop(store);
    for secret in ["acme-corporation", "ana@example.com", "peanuts"] {
        assert!(!is_in_a_file(dir.path(), secret.as_bytes()), "{secret}");
    }
    assert!(files(&dir.path().join("sled/blobs")).is_empty());
}
