//! The log of Forgets that a running daemon adds to.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{copier::Copier, forgets};
use crate::{Pseudonym, Secret, embedded::private, sync_dir};

/// So many bytes past the last entry are written ahead, for the Forgets that come while the disk is full.
const RESERVE: u64 = 1 << 20;

/// The log in a data directory, and its copy in the folder of backups.
pub struct ForgetLog {
    original: Arc<Original>,
    copier: Option<Copier>,
    folders: Vec<PathBuf>,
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
        Ok(Self { original, copier, folders })
    }

    /// Adds an entry. On success it is durable in the data directory, and in the copy unless that is away or slow.
    pub fn append(&self, user: Pseudonym, erasure: &[u8]) -> io::Result<()> {
        let frame = forgets::frame(&self.original.secret, user, erasure)?;
        {
            let (file, end) = &mut *self.original.tail.lock();
            file.seek(SeekFrom::Start(*end))?;
            file.write_all(&frame)?;
            reserve(file, *end + frame.len() as u64);
            file.sync_data()?;
            *end += frame.len() as u64;
        }
        self.copier.iter().for_each(Copier::wait_for_copy);
        Ok(())
    }

    /// All of its entries, as a backup holds them.
    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        self.original.since(0)
    }

    /// The folders that hold it.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }
}

impl Original {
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
