//! Stores on temporary folders, and short ways to write to them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use recalld_core::{
    id::{Owner, TenantId, UserId},
    model::ModelIdentity,
};
use recalld_store::{Commit, DataDir, OpenError, RecordKey, Revision, SledStore, Store};
use tempfile::TempDir;

/// The bytes of the key file before its first slot.
pub const KEYS_HEADER: usize = 40;

pub type Records = Vec<(RecordKey, Vec<u8>)>;

pub fn model() -> ModelIdentity {
    ModelIdentity { name: "example/small".into(), fingerprint: "f00d".into(), dimensions: 4 }
}

pub fn try_open(dir: &Path) -> Result<SledStore, OpenError> {
    SledStore::open(DataDir::lock(dir)?, &model())
}

pub fn open(dir: &Path) -> SledStore {
    try_open(dir).unwrap()
}

pub fn owner_in(tenant: &str, user: &str) -> Owner {
    Owner { tenant: TenantId::new(tenant).unwrap(), user: UserId::new(user).unwrap() }
}

pub fn owner(user: &str) -> Owner {
    Owner { tenant: TenantId::default(), user: UserId::new(user).unwrap() }
}

pub fn bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Records whose content follows from their keys.
pub fn records(keys: impl IntoIterator<Item = RecordKey>, length: usize) -> Records {
    keys.into_iter().map(|key| (key, bytes(key, length))).collect()
}

/// Commits on top of whatever the user has now.
pub fn commit(store: &dyn Store, owner: &Owner, commit: Commit) -> Revision {
    store.commit(owner, Commit { expected: store.load(owner).unwrap().revision, ..commit }).unwrap()
}

pub fn put(put: Records) -> Commit {
    Commit { put, listed: true, ..Commit::default() }
}

pub fn erase(keys: impl IntoIterator<Item = RecordKey>) -> Commit {
    Commit { erase: Vec::from_iter(keys), listed: true, urgent: true, ..Commit::default() }
}

pub fn copy_of(dir: &Path) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for (path, content) in files(dir) {
        let path = copy.path().join(path.strip_prefix(dir).unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    copy
}

/// The keys in a folder's key file, by slot.
pub fn slots(dir: &Path) -> Vec<Vec<u8>> {
    fs::read(dir.join("keys")).unwrap()[KEYS_HEADER..].chunks(36).map(|slot| slot[..32].to_vec()).collect()
}

pub fn is_in_a_file(dir: &Path, needle: &[u8]) -> bool {
    files(dir).values().any(|content| content.windows(needle.len()).any(|window| window == needle))
}

/// The content of every file under a folder, but for the ballast, which has none.
pub fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else if !path.ends_with("ballast") {
            // Windows refuses to read a locked file, even an empty one.
            let empty = path.metadata().unwrap().len() == 0;
            found.insert(path.clone(), if empty { Vec::new() } else { fs::read(&path).unwrap() });
        }
    }
    found
}
