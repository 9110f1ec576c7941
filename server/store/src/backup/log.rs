//! The log of Forgets that a running daemon adds to.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{copier::Copier, forgets, shared::SharedLog};
use crate::{Database, Pseudonym, Secret, embedded::private, sync_dir};

/// So many bytes past the last entry are written ahead, for the Forgets that come while the disk is full.
const RESERVE: u64 = 1 << 20;

/// The log in a data directory or a database, and its copy in the folder of backups.
pub struct ForgetLog {
    kept: Kept,
    copier: Option<Copier>,
    folders: Vec<PathBuf>,
    last_restore: u64,
}

enum Kept {
    InFile(Arc<Original>),
    InDatabase(SharedLog),
}

pub(super) struct Original {
    pub secret: Secret,
    path: PathBuf,
    /// The file, and the end of its last entry. Nothing before that ever changes.
    tail: Mutex<(File, u64)>,
}

impl ForgetLog {
    /// Opens or creates the log of the store with this secret. The caller holds the data directory's lock.
    pub fn open(data_dir: &Path, secret: Secret, backup_dir: Option<&Path>) -> io::Result<Self> {
        let folders = [data_dir].into_iter().chain(backup_dir).map(std::path::absolute);
        let (folders, path) = (folders.collect::<io::Result<Vec<_>>>()?, forgets::path(data_dir, &secret));
        let (mut file, mut bytes) = (private().create(true).open(&path)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        let extent = forgets::extent(&secret, &bytes);
        if extent.has_gaps {
            tracing::error!(path = %path.display(), "the log of Forgets is damaged; a restore will need its copy");
        }
        reserve(&mut file, extent.end as u64);
        file.sync_all()?;
        sync_dir(data_dir)?;
        let original = Arc::new(Original { secret, path, tail: Mutex::new((file, extent.end as u64)) });
        let copier = folders.get(1).map(|folder| Copier::start(Arc::clone(&original), folder.clone())).transpose()?;
        Ok(Self { kept: Kept::InFile(original), copier, folders, last_restore: forgets::last_restore(&secret, &bytes) })
    }

    /// The log that all daemons on a database add to.
    pub fn shared(database: Database, secret: Secret, backup_dir: Option<&Path>) -> io::Result<Self> {
        let restores =
            database.forgets_among(&secret, forgets::RESTORE..=forgets::RESTORE).map_err(io::Error::other)?;
        let last_restore = forgets::last_restore(&secret, &restores);
        let (mut log, folder) =
            (SharedLog { database, secret, uncopied: None }, backup_dir.map(std::path::absolute).transpose()?);
        let copier = folder.clone().map(|folder| Copier::running(folder.clone(), log.copy_to(folder)?)).transpose()?;
        Ok(Self { kept: Kept::InDatabase(log), copier, folders: Vec::from_iter(folder), last_restore })
    }

    /// Adds an entry. On success it is durable in the original, and in the copy unless that is away or slow.
    pub fn append(&self, user: Pseudonym, erasure: &[u8]) -> io::Result<()> {
        match &self.kept {
            Kept::InFile(original) => original.append(user, erasure)?,
            Kept::InDatabase(log) => log.append(user, erasure)?,
        }
        self.copier.iter().for_each(Copier::wait_for_copy);
        Ok(())
    }

    /// All of its entries, as a backup holds them.
    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        match &self.kept {
            Kept::InFile(original) => original.since(0),
            Kept::InDatabase(log) => log.bytes(),
        }
    }

    /// The number of the store's last restore, or 0. It orders an entry after earlier backups, whatever the clock says.
    pub fn last_restore(&self) -> u64 {
        self.last_restore
    }

    /// The folders that hold it.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }
}

impl Original {
    fn append(&self, user: Pseudonym, erasure: &[u8]) -> io::Result<()> {
        let frame = forgets::frame(&self.secret, user, erasure)?;
        let (file, end) = &mut *self.tail.lock();
        file.seek(SeekFrom::Start(*end))?;
        file.write_all(&frame)?;
        reserve(file, *end + frame.len() as u64);
        file.sync_data()?;
        *end += frame.len() as u64;
        Ok(())
    }

    /// The entries from an offset on.
    pub fn since(&self, start: u64) -> io::Result<Vec<u8>> {
        let (mut bytes, mut file) = (vec![0; (self.tail.lock().1 - start) as usize], File::open(&self.path)?);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Tops up the reserve once half of it is used. On a full disk, whatever is left of it has to do.
fn reserve(file: &mut File, end: u64) {
    if let Ok(length) = file.seek(SeekFrom::End(0))
        && length < end + RESERVE / 2
    {
        drop(io::copy(&mut io::repeat(0).take(end + RESERVE - length), file));
    }
}
