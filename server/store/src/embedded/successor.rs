//! A new store, built in a folder within the data directory, that then takes the place of the old one.
//!
//! One rename decides which of the two is the store. The files are moved after it, by whoever next locks the directory,
//! in steps that can be repeated. The directory itself is never renamed, since it may be a mount point.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use recalld_core::model::ModelIdentity;

use super::{
    DataDir, OpenError, SledStore,
    files::{self, CREATING, JOURNAL, JOURNAL_DRAFT, KEYS, MANIFEST, SLED},
    keys, swap,
};
use crate::Secret;

/// The name of a successor that is whole.
pub(super) const READY: &str = "successor";

/// Why a store is being replaced. Each has a folder of its own, so that neither goes on with the other's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It is filled from a backup.
    Restore,
    /// It is filled from the old store, with another model's vectors.
    Reembedding,
}

impl Purpose {
    fn folder(self) -> &'static str {
        match self {
            Self::Restore => "restoring",
            Self::Reembedding => "reembedding",
        }
    }
}

/// The place of a new store. The directory must stay locked for as long as this is used.
pub struct Successor {
    dir: PathBuf,
    folder: &'static str,
}

impl DataDir {
    /// The place in which to build this directory's next store.
    pub fn successor(&self, purpose: Purpose) -> Successor {
        Successor { dir: self.path().to_owned(), folder: purpose.folder() }
    }
}

impl Successor {
    /// Opens what was built so far, if that has this model and secret, and otherwise an empty store.
    pub fn open(&self, model: &ModelIdentity, secret: Secret) -> Result<SledStore, OpenError> {
        let path = self.dir.join(self.folder);
        let open = || {
            let dir = DataDir::lock(&path)?;
            let fits = dir.manifest().is_none_or(|manifest| manifest.secret == secret);
            fits.then(|| SledStore::open_or_create(dir, model, secret)).transpose()
        };
        match open() {
            Ok(Some(store)) => return Ok(store),
            Err(error @ (OpenError::InUse { .. } | OpenError::Unusable { .. })) => return Err(error),
            Ok(None) | Err(_) => self.discard()?,
        }
        SledStore::open_or_create(DataDir::lock(&path)?, model, secret)
    }

    /// Erases what was built, if anything was. It must be closed.
    pub fn discard(&self) -> Result<(), OpenError> {
        erase_folder(&self.dir, self.folder).map_err(|error| OpenError::of_store(&self.dir, error.into()))
    }

    /// Makes it the directory's store. It must be closed, and the directory must be locked anew before it is used.
    pub fn publish(self) -> Result<(), OpenError> {
        files::publish(&self.dir, self.folder, READY).map_err(|error| OpenError::of_store(&self.dir, error.into()))
    }
}

/// Moves in a successor that was published, if there is one. The caller holds the directory's lock.
pub(super) fn move_in(dir: &Path) -> io::Result<()> {
    let ready = dir.join(READY);
    if !ready.try_exists()? {
        return Ok(());
    }
    for name in [JOURNAL, JOURNAL_DRAFT, CREATING] {
        files::if_present(fs::remove_file(dir.join(name)))?;
    }
    swap::destroy_leftovers(dir)?;
    swap::complete(&ready)?;
    swap::destroy_leftovers(&ready)?;
    for purpose in [Purpose::Restore, Purpose::Reembedding] {
        erase_folder(dir, purpose.folder())?;
    }
    for name in [KEYS, SLED, MANIFEST] {
        if ready.join(name).try_exists()? {
            match name {
                KEYS => keys::destroy(dir)?,
                SLED => drop(files::if_present(fs::remove_dir_all(dir.join(SLED)))?),
                _ => {}
            }
            fs::rename(ready.join(name), dir.join(name))?;
            files::sync_dir(dir)?;
            files::sync_dir(&ready)?;
        }
    }
    fs::remove_dir_all(&ready)?;
    files::sync_dir(dir)
}

fn erase_folder(dir: &Path, folder: &str) -> io::Result<()> {
    let path = dir.join(folder);
    if path.try_exists()? {
        swap::destroy_leftovers(&path)?;
        keys::destroy(&path)?;
        fs::remove_dir_all(path)?;
        files::sync_dir(dir)?;
    }
    Ok(())
}
