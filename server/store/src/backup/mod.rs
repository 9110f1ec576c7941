//! Backup files, and the log of Forgets that keeps a restore from reviving what was erased.
//!
//! Both hold what passes through the `Store` trait and nothing of any store's own files, so they serve every store.
//! `docs/backup.md` gives the formats.

mod copier;
mod file;
mod forgets;
mod log;
mod shared;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use file::{Backup, Header, Tally, Writer};
pub use forgets::Forgets;
pub use log::ForgetLog;
use tempfile::NamedTempFile;

use crate::{Secret, StoreError, sync_dir};

/// Why a backup could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    /// The file does not begin as a backup does.
    #[error("it is not a recalld backup")]
    NotABackup,
    /// A later version of recalld wrote it.
    #[error("it has format {0}, which is newer than this recalld; upgrade recalld")]
    NewerFormat(u32),
    /// The file is not as it was written.
    #[error("it is damaged: {0}; use another backup")]
    Damaged(&'static str),
    /// The file, or the way to it, failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The store that was being read failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// What sets the names of one store's files apart from another's in a folder of backups.
pub fn tag(secret: &Secret) -> String {
    blake3::Hash::from_bytes(secret.store_id()).to_hex()[..12].to_owned()
}

/// A file for its owner alone that gets its name only once it is whole and synced. Dropping it removes it.
pub struct Unfinished {
    /// What to write to.
    pub file: NamedTempFile,
    /// The name that it is to get. It may be changed within the folder.
    pub path: PathBuf,
}

impl Unfinished {
    /// The end of its name meanwhile.
    pub const SUFFIX: &str = ".partial";

    /// Starts the file that is to be `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let prefix = format!("{}.", name.display());
        Ok(Self { file: tempfile::Builder::new().prefix(&prefix).suffix(Self::SUFFIX).tempfile_in(folder)?, path })
    }

    /// Gives it its name, in place of any file that has it.
    pub fn finish(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.path)?;
        self.path.parent().map_or(Ok(()), sync_dir)
    }
}
