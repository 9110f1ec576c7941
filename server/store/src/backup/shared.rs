//! The log of Forgets of daemons that share a database but no disk. The database has it whole.
//!
//! It must also outlive the database, so each daemon copies its own entries to the folder of backups. The file is its
//! own too, since the folder may be one mount for all of them. At its start it brings the common file up to date.

use std::{
    io::{self, Seek, SeekFrom, Write},
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;

use super::forgets::{self, Forgets};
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
        let (database, secret, mut length, mut has_merged) = (self.database.clone(), self.secret, 0, false);
        Ok(move || {
            // It has what daemons stopped before they could copy, and even if empty says that the log was kept here.
            if !(has_merged && common.exists()) {
                let mut both = Forgets::with_copy_in(&folder, secret)?;
                both.add(&database.forgets(&secret).map_err(io::Error::other)?);
                both.save(&folder)?;
                has_merged = true;
            }
            let new = uncopied.lock().clone();
            if !new.is_empty() {
                let mut file = private().create(true).open(&own)?;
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
