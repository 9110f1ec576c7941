//! A store's folder: claiming it, telling an empty one from a damaged one, and creating its files.
//!
//! The daemon claims the folder before it loads a model, so that a refusal comes at once.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use recalld_core::model::ModelIdentity;

use super::{
    OpenError,
    disk::Disk,
    error::damaged,
    files::{self, CREATING, JOURNAL, KEYS, LOCK, MANIFEST, REBUILT, SLED},
    manifest::{FORMAT, Manifest},
    successor,
    tree::SLED_LOG,
};
use crate::{Secret, StoreError};

/// A data directory that this process alone may use, until the value is dropped.
pub struct DataDir {
    path: PathBuf,
    lock: File,
    manifest: Option<Manifest>,
}

impl DataDir {
    /// Claims a folder, creating it for its owner alone if it is not there.
    ///
    /// A folder that another process holds, has a newer format or lacks a part is refused, and left as it is.
    pub fn lock(path: &Path) -> Result<Self, OpenError> {
        Self::claim(path, inspect)
    }

    /// As `lock`, for a caller who will not open the store that is there, which may thus be damaged.
    pub fn lock_to_replace(path: &Path) -> Result<Self, OpenError> {
        Self::claim(path, |path| match inspect(path) {
            Err(OpenError::Damaged { .. }) => Ok(None),
            found => found,
        })
    }

    /// As `lock`, for a folder that must hold a store already.
    pub(super) fn lock_existing(path: &Path) -> Result<(Self, Manifest), OpenError> {
        let none = || OpenError::NoStore { path: path.to_owned() };
        if ![MANIFEST, KEYS, SLED].iter().any(|name| path.join(name).exists()) {
            return Err(none());
        }
        let dir = Self::lock(path)?;
        let manifest = dir.manifest.clone().ok_or_else(none)?;
        Ok((dir, manifest))
    }

    fn claim(path: &Path, inspect: fn(&Path) -> Result<Option<Manifest>, OpenError>) -> Result<Self, OpenError> {
        let unusable = |error: std::io::Error| OpenError::of_store(path, error.into());
        let path = std::path::absolute(path).map_err(unusable)?;
        files::create_private_dir(&path).map_err(unusable)?;
        if !path.join(LOCK).exists() && !path.join(successor::READY).exists() {
            // A refused folder does not even gain a lock file.
            inspect(&path)?;
        }
        let lock = files::private().create(true).open(path.join(LOCK)).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(OpenError::InUse { path }),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        let mut dir = Self { path, lock, manifest: None };
        successor::move_in(&dir.path).map_err(unusable)?;
        dir.manifest = inspect(&dir.path)?;
        Ok(dir)
    }

    /// The folder, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The model whose vectors its store holds, if it has a store.
    pub fn model(&self) -> Option<&ModelIdentity> {
        self.manifest.as_ref().map(|manifest| &manifest.model)
    }

    /// Whether it holds a store, or any part of one.
    pub fn has_store(&self) -> bool {
        [MANIFEST, KEYS, SLED].iter().any(|name| self.path.join(name).exists())
    }

    /// The manifest that was there when the folder was claimed.
    pub(super) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Creates an empty store. It exists from the moment that the manifest gets its name, which comes last.
    pub(super) fn create_store(&self, model: &ModelIdentity, secret: Secret) -> Result<Secret, StoreError> {
        let manifest = Manifest { format: FORMAT, model: model.clone(), secret };
        files::write_synced(&self.path.join(CREATING), |file| Ok(serde_json::to_writer_pretty(file, &manifest)?))?;
        files::sync_dir(&self.path)?;
        files::if_present(fs::remove_dir_all(self.path.join(SLED)))?;
        Disk::create(&self.path, manifest.secret.store_id())?;
        files::sync_dir(&self.path)?;
        files::publish(&self.path, CREATING, MANIFEST)?;
        // The folder's own name must last too. Only a parent that can be read can be synced.
        if let Some(parent) = self.path.parent().filter(|parent| parent.read_dir().is_ok()) {
            files::sync_dir(parent)?;
        }
        Ok(manifest.secret)
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor. If this fails, it will do.
        let _ = self.lock.unlock();
    }
}

/// Gives the manifest of a whole store, or `None` where there is no store yet.
fn inspect(dir: &Path) -> Result<Option<Manifest>, OpenError> {
    let failed = |error| OpenError::of_store(dir, error);
    let size = |name: &str| match files::if_present(fs::metadata(dir.join(name))) {
        Ok(found) => Ok(found.map(|metadata| metadata.len())),
        Err(error) => Err(failed(error.into())),
    };
    let manifest = Manifest::read(dir)?;
    if manifest.is_some() {
        // Amid a swap, a part may be in either folder.
        for name in [KEYS, SLED_LOG].into_iter().filter(|name| !dir.join(REBUILT).join(name).exists()) {
            if size(name)?.unwrap_or(0) == 0 {
                return Err(failed(damaged(format!("{name} is missing or empty"))));
            }
        }
    } else if size(CREATING)?.is_none() {
        for name in [KEYS, SLED, JOURNAL] {
            if size(name)?.is_some() {
                return Err(failed(damaged(format!("{MANIFEST} is missing, though {name} is there"))));
            }
        }
    }
    Ok(manifest)
}
