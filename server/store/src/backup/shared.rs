//! The log of Forgets of daemons that share a database but no disk. The database has it whole.
//!
//! It must also outlive the database, so each daemon copies its own entries to the folder of backups. The file is its
//! own too, since the folder may be one mount for all of them.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::forgets;
use crate::{
    Database, Pseudonym, Secret,
    embedded::{private, random},
    sync_dir,
};

pub(super) struct SharedLog {
    pub database: Database,
    pub secret: Secret,
    /// The entries that are not yet in the copy, if there is one.
    pub uncopied: Option<Arc<Mutex<Vec<u8>>>>,
}

impl SharedLog {
    pub fn append(&self, user: Pseudonym, erasure: &[u8]) -> io::Result<()> {
        let frame = forgets::frame(&self.secret, user, erasure)?;
        let checksum = &frame[frame.len() - forgets::CHECKSUM..];
        self.database.log_forget(&self.secret, user, checksum, &frame).map_err(io::Error::other)?;
        self.uncopied.iter().for_each(|uncopied| uncopied.lock().extend(&frame));
        Ok(())
    }

    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        self.database.forgets(&self.secret).map_err(io::Error::other)
    }

    /// Gives what brings the copy in `folder` up to date.
    pub fn copy_to(&mut self, folder: PathBuf) -> io::Result<impl FnMut() -> io::Result<()> + use<>> {
        let (uncopied, common) =
            (Arc::clone(self.uncopied.insert(Arc::default())), forgets::path(&folder, &self.secret));
        let own = common.with_extension(format!("{:016x}.log", u64::from_be_bytes(random()?)));
        let mut length = 0;
        Ok(move || {
            // It stays empty, and tells a restore that the log was kept here even if nothing was forgotten.
            open(&common)?;
            let new = uncopied.lock().clone();
            if !new.is_empty() {
                let mut file = open(&own)?;
                // A write that failed is overwritten, and a file that was removed is begun again.
                length = file.metadata()?.len().min(length);
                file.seek(SeekFrom::Start(length))?;
                file.write_all(&new)?;
                file.sync_data()?;
                if length == 0 {
                    sync_dir(&folder)?;
                }
                length += new.len() as u64;
                uncopied.lock().drain(..new.len());
            }
            Ok(())
        })
    }
}

fn open(path: &Path) -> io::Result<File> {
    private().create(true).open(path)
}
