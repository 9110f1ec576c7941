//! Folders that must be refused untouched, and folders that must open.

use std::{fs, path::Path};

use recalld_core::model::ModelIdentity;
use recalld_store::{Commit, DataDir, OpenError, SledStore, Store, StoreError};
use tempfile::TempDir;

use crate::fixture::{commit, copy_of, files, model, open, owner, put, records, try_open};

fn written() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    commit(&open(dir.path()), &owner("ana"), put(records(0..3, 9)));
    dir
}

/// Checks that opening fails, changes no byte and names a way out, and gives the message.
fn refusal(dir: &Path, open: impl FnOnce(&Path) -> Result<SledStore, OpenError>) -> String {
    let before = files(dir);
    let message = open(dir).err().expect("the folder was opened").to_string();
    assert!(files(dir) == before, "files changed: {message}");
    assert!(message.contains("--data-dir"), "{message}");
    message
}

#[test]
fn a_folder_is_refused_while_it_is_held() {
    let dir = written();
    let held = DataDir::lock(dir.path()).unwrap();
    assert!(refusal(dir.path(), try_open).contains("in use"));
    let store = SledStore::open(held, &model()).unwrap();
    assert!(matches!(DataDir::lock(dir.path()), Err(OpenError::InUse { .. })));
    drop(store);
    open(dir.path());
}

#[test]
fn a_newer_format_is_refused_whatever_else_it_holds() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("manifest.json"), r#"{"format": 2, "model": []}"#).unwrap();
    assert!(refusal(dir.path(), try_open).contains("format 2"));
}

#[test]
fn a_model_is_known_by_its_fingerprint_and_not_its_name() {
    let dir = written();
    let other = ModelIdentity { name: "example/large".into(), fingerprint: "beef".into(), ..model() };
    let message = refusal(dir.path(), |dir| SledStore::open(DataDir::lock(dir)?, &other));
    assert!(message.contains("example/small") && message.contains("example/large"), "{message}");
    let renamed = ModelIdentity { name: "models/copy".into(), ..model() };
    assert!(SledStore::open(DataDir::lock(dir.path()).unwrap(), &renamed).is_ok());
}

#[test]
fn a_folder_with_a_part_missing_or_emptied_is_refused() {
    let dir = written();
    for name in ["manifest.json", "keys", "sled", "sled/db"] {
        let (path, aside) = (dir.path().join(name), dir.path().join("aside"));
        fs::rename(&path, &aside).unwrap();
        assert!(refusal(dir.path(), try_open).contains(&format!("damaged: {name}")));
        if aside.is_file() {
            fs::write(&path, "").unwrap();
            assert!(refusal(dir.path(), try_open).contains(&format!("damaged: {name}")));
        }
        fs::rename(&aside, &path).unwrap();
    }
    assert_eq!(open(dir.path()).load(&owner("ana")).unwrap().records, records(0..3, 9));
}

#[test]
fn parts_of_two_stores_are_refused() {
    let other = written();
    for name in ["manifest.json", "keys"] {
        let dir = written();
        fs::copy(other.path().join(name), dir.path().join(name)).unwrap();
        assert!(refusal(dir.path(), try_open).contains("does not belong"));
    }
}

#[test]
fn a_short_key_file_or_a_foreign_or_shortened_tree_is_refused_without_a_sweep() {
    let refused = |dir: &Path, problem: &str| {
        let keys = fs::read(dir.join("keys")).unwrap();
        assert!(try_open(dir).err().unwrap().to_string().contains(problem));
        assert_eq!(fs::read(dir.join("keys")).unwrap(), keys);
    };
    let (dir, other) = (written(), written());
    fs::File::options().write(true).open(dir.path().join("keys")).unwrap().set_len(100).unwrap();
    refused(dir.path(), "cut short");
    fs::remove_dir_all(other.path().join("sled")).unwrap();
    fs::rename(dir.path().join("sled"), other.path().join("sled")).unwrap();
    refused(other.path(), "does not belong");

    let dir = written();
    let store = open(dir.path());
    commit(&store, &owner("ana"), put(records([3], 100_000)));
    // As a kill leaves it, with no snapshot of the last commit.
    let dir = copy_of(dir.path());
    let mut log = fs::read(dir.path().join("sled/db")).unwrap();
    log[50_000] ^= 1;
    fs::write(dir.path().join("sled/db"), log).unwrap();
    refused(dir.path(), "lost its latest commits");
}

#[test]
fn a_file_in_place_of_the_folder_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("notes"), "mine").unwrap();
    assert!(refusal(dir.path(), |dir| try_open(&dir.join("notes"))).contains("cannot use"));
}

#[test]
fn what_an_interrupted_start_leaves_is_cleared() {
    let dir = written();
    fs::write(dir.path().join("sled/snap.7FFFFFFFFFFFFFFF.generating"), "half").unwrap();
    assert_eq!(open(dir.path()).load(&owner("ana")).unwrap().records, records(0..3, 9));

    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("sled")).unwrap();
    for name in ["manifest.creating", "keys", "sled/conf"] {
        fs::write(dir.path().join(name), "half written").unwrap();
    }
    assert_eq!(commit(&open(dir.path()), &owner("ana"), put(records([0], 9))).number, 1);
}

#[test]
fn the_store_recovers_by_itself_once_a_fault_is_gone() {
    let (dir, ana) = (written(), owner("ana"));
    let store = open(dir.path());
    let expected = store.load(&ana).unwrap().revision;
    let obstacle = dir.path().join("journal.draft");
    fs::create_dir(&obstacle).unwrap();
    let failed = store.commit(&ana, Commit { expected, ..put(records(0..2000, 20)) });
    assert!(matches!(failed, Err(StoreError::Unavailable(_))));
    assert!(matches!(store.load(&ana), Err(StoreError::Unavailable(_))));

    fs::remove_dir(&obstacle).unwrap();
    commit(&store, &ana, put(records([3], 9)));
    assert_eq!(store.load(&ana).unwrap().records, records(0..4, 9));
}

#[cfg(unix)]
#[test]
fn a_new_folder_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;

    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("deep/data");
    open(&dir);
    for name in ["", "manifest.json", "keys", "sled"] {
        assert_eq!(dir.join(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}
