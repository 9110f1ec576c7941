//! The keys that a running daemon accepts.
//!
//! Each check looks at the file's metadata, and reads it again if that has changed, so a revocation holds from the
//! next call. Those in a shared store count as well, as the heartbeat last read them. Whatever goes wrong with either,
//! a daemon that has had keys never serves anyone without one.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use parking_lot::RwLock;
use recalld_core::id::TenantId;

use super::{
    Caller, Right,
    key_file::{self, Entry},
    shared_keys,
};

/// Tells one version of the file from the next.
type Stamp = Result<(Option<SystemTime>, u64), io::ErrorKind>;
type ByDigest = HashMap<blake3::Hash, Entry>;

pub(crate) struct Keys {
    path: PathBuf,
    known: RwLock<Known>,
}

struct Known {
    /// `None` after a failed read, which is tried again at the next check.
    stamp: Option<Stamp>,
    required: bool,
    in_file: ByDigest,
    in_store: ByDigest,
    /// What `in_store` was read from.
    shared_json: Option<Vec<u8>>,
}

impl Keys {
    /// With `required`, callers need a key even if there is no file.
    pub fn open(path: PathBuf, required: bool) -> anyhow::Result<Self> {
        let mut known =
            Known { stamp: None, required, in_file: HashMap::new(), in_store: HashMap::new(), shared_json: None };
        known.read(&path)?;
        Ok(Self { path, known: RwLock::new(known) })
    }

    /// Takes in what a shared store now has.
    pub fn set_shared(&self, json: Option<Vec<u8>>) {
        if self.known.read().shared_json == json {
            return;
        }
        let entries = shared_keys::parse(json.as_deref()).and_then(by_digest);
        let refused = |error: &_| tracing::error!(error = format!("{error:#}"), "none of the store's keys is accepted");
        let in_store = entries.inspect_err(refused).unwrap_or_default();
        let known = &mut *self.known.write();
        (known.required, known.in_store, known.shared_json) = (true, in_store, json);
    }

    pub fn any_valid(&self) -> bool {
        self.current(|known| {
            known.in_file.values().chain(known.in_store.values()).any(|entry| entry.revoked_at.is_none())
        })
    }

    /// Who holds the key that has this digest. A daemon that has no keys takes anyone for its one tenant.
    pub fn caller(&self, key: Option<blake3::Hash>) -> Option<Caller> {
        self.current(|known| {
            if !known.required {
                return Some(Caller { tenant: TenantId::default(), right: Right::Operator, key: None });
            }
            let entry =
                known.in_store.get(&key?).or(known.in_file.get(&key?)).filter(|entry| entry.revoked_at.is_none())?;
            Some(Caller { tenant: entry.tenant.clone(), right: entry.right, key })
        })
    }

    fn current<T>(&self, look: impl FnOnce(&Known) -> T) -> T {
        let stamp = stamp(&self.path);
        let known = self.known.read();
        if known.stamp == Some(stamp) {
            return look(&known);
        }
        drop(known);
        let mut known = self.known.write();
        let was_readable = known.stamp.is_some();
        if let Err(error) = known.read(&self.path)
            && was_readable
        {
            tracing::error!(error = format!("{error:#}"), "the file's keys are refused until it can be read");
        }
        look(&known)
    }
}

impl Known {
    fn read(&mut self, path: &Path) -> anyhow::Result<()> {
        let stamp = stamp(path);
        self.required |= stamp != Err(io::ErrorKind::NotFound);
        (self.stamp, self.in_file) = (None, HashMap::new());
        self.in_file = by_digest(key_file::read(path)?)?;
        self.stamp = Some(stamp);
        Ok(())
    }
}

fn by_digest(entries: Vec<Entry>) -> anyhow::Result<ByDigest> {
    entries.into_iter().map(|entry| Ok((entry.blake3.parse()?, entry))).collect()
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).map(|file| (file.modified().ok(), file.len())).map_err(|error| error.kind())
}
