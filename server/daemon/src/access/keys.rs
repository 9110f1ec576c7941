//! The keys that a running daemon accepts.
//!
//! Each check looks at the file's metadata, and reads it again if that has changed, so a revocation holds from the
//! next call. Whatever goes wrong with the file, a daemon that has had keys never serves anyone without one.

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
};

/// Tells one version of the file from the next.
type Stamp = Result<(Option<SystemTime>, u64), io::ErrorKind>;

pub(crate) struct Keys {
    path: PathBuf,
    known: RwLock<Known>,
}

struct Known {
    /// `None` after a failed read, which is tried again at the next check.
    stamp: Option<Stamp>,
    required: bool,
    by_digest: HashMap<blake3::Hash, Entry>,
}

impl Keys {
    /// With `required`, callers need a key even if there is no file.
    pub fn open(path: PathBuf, required: bool) -> anyhow::Result<Self> {
        let mut known = Known { stamp: None, required, by_digest: HashMap::new() };
        known.read(&path)?;
        Ok(Self { path, known: RwLock::new(known) })
    }

    pub fn any_valid(&self) -> bool {
        self.current(|known| known.by_digest.values().any(|entry| entry.revoked_at.is_none()))
    }

    /// Who holds the key that has this digest. A daemon that has no keys takes anyone for its one tenant.
    pub fn caller(&self, key: Option<blake3::Hash>) -> Option<Caller> {
        self.current(|known| {
            if !known.required {
                return Some(Caller { tenant: TenantId::default(), right: Right::Operator, key: None });
            }
            let entry = known.by_digest.get(&key?).filter(|entry| entry.revoked_at.is_none())?;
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
            tracing::error!(error = format!("{error:#}"), "every caller is refused until the keys can be read");
        }
        look(&known)
    }
}

impl Known {
    fn read(&mut self, path: &Path) -> anyhow::Result<()> {
        let stamp = stamp(path);
        self.required |= stamp != Err(io::ErrorKind::NotFound);
        (self.stamp, self.by_digest) = (None, HashMap::new());
        let digested = |entry: Entry| anyhow::Ok((entry.blake3.parse()?, entry));
        self.by_digest = key_file::read(path)?.into_iter().map(digested).collect::<Result<_, _>>()?;
        self.stamp = Some(stamp);
        Ok(())
    }
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).map(|file| (file.modified().ok(), file.len())).map_err(|error| error.kind())
}
