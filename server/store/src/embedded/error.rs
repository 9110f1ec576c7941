//! Why a data directory cannot be opened, and how the disk's failures become a `StoreError`.

use std::{
    io,
    path::{Path, PathBuf},
};

use recalld_core::model::ModelIdentity;

use super::manifest::FORMAT;
use crate::StoreError;

/// Why a data directory cannot be opened. Each message gives the way out.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Another process holds the folder.
    #[error("the data directory {path} is in use by another recalld; stop that one, or choose another --data-dir")]
    InUse {
        /// The folder.
        path: PathBuf,
    },
    /// A later version of recalld wrote the folder.
    #[error(
        "the data directory {path} has format {format}, newer than this recalld's format {FORMAT}; \
         upgrade recalld, or choose another --data-dir"
    )]
    NewerFormat {
        /// The folder.
        path: PathBuf,
        /// The format in its manifest.
        format: u64,
    },
    /// The stored vectors cannot be compared with this model's.
    #[error(
        "the data directory {path} holds vectors of the model {} (fingerprint {}), not of {} (fingerprint {}); \
         start with the model that it was made with, or choose another --data-dir",
        stored.name, stored.fingerprint, given.name, given.fingerprint
    )]
    OtherModel {
        /// The folder.
        path: PathBuf,
        /// The model that the store was created for.
        stored: Box<ModelIdentity>,
        /// The model that was asked for.
        given: Box<ModelIdentity>,
    },
    /// A part of the store is missing or unreadable.
    #[error(
        "the data directory {path} is damaged: {problem}; restore the whole folder from a backup, \
         or choose another --data-dir to start empty"
    )]
    Damaged {
        /// The folder.
        path: PathBuf,
        /// Which part, and what is wrong with it.
        problem: String,
    },
    /// A check needs a temporary copy of sled's file.
    #[error("cannot copy the store's file to the temporary folder: {problem}; set TMPDIR to one with room for it")]
    NoScratch {
        /// The operating system's reason.
        problem: String,
    },
    /// The folder was expected to hold a store.
    #[error("there is no store in {path}; give the --data-dir that the daemon was started with")]
    NoStore {
        /// The folder.
        path: PathBuf,
    },
    /// The operating system refused a read or a write.
    #[error(
        "cannot use the data directory {path}: {problem}; check that it is a folder that this account can write to, \
         on a disk with free space, or choose another --data-dir"
    )]
    Unusable {
        /// The folder.
        path: PathBuf,
        /// The operating system's reason.
        problem: String,
    },
}

impl OpenError {
    pub(super) fn of_store(path: &Path, error: StoreError) -> Self {
        let path = path.to_owned();
        match error {
            StoreError::Damaged(problem) => Self::Damaged { path, problem },
            StoreError::Unavailable(problem) => Self::Unusable { path, problem },
            StoreError::Full => Self::Unusable { path, problem: "the disk is full".into() },
            StoreError::Conflict | StoreError::Replaced => Self::InUse { path },
        }
    }
}

pub(super) fn damaged(problem: impl Into<String>) -> StoreError {
    StoreError::Damaged(problem.into())
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            // A damaged length can lead past the end of the file.
            sled::Error::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => error.into(),
            other => damaged(format!("sled cannot read its files ({other})")),
        }
    }
}
