//! sled's one tree, with the remedies that version 0.34.7 needs to survive kills, power cuts and I/O errors.

use std::{
    fs::{self, File, TryLockError},
    io,
    ops::RangeBounds,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use sled::IVec;

use super::{
    files::{self, SLED},
    journal,
};
use crate::StoreError;

/// The file that holds sled's data, within the data directory.
pub const SLED_LOG: &str = "sled/db";

/// The longest value. sled moves a page of over 128 KiB to a blob file that it never syncs. It splits a page of more
/// than 16 entries, and a merge adds at most three, so these pages stay under a third of that.
pub const MAX_VALUE: usize = 2048;

/// The engine keeps the users that are in use, so this need hold little more than the index pages.
const CACHE_BYTES: u64 = 4 << 20;
/// Bounds what scans keep in memory beyond the cache's size, at 16,384 times this.
const BYTES_PER_ACCESS: usize = 512;
/// The most changes in one sled batch, and between two syncs of a journalled write.
const STEP: usize = 1024;
/// How long the threads of a sled that was just closed may take to let go of its file.
const RELEASE_TIME: Duration = Duration::from_secs(10);

/// A key and its new value, or `None` to remove it. Of two changes to one key, the later holds.
pub type Change = (Vec<u8>, Option<Vec<u8>>);

pub struct Tree {
    db: sled::Db,
    /// A second handle on sled's file. On Linux its own flush uses `sync_file_range`, which a power cut undoes.
    log: File,
    dir: PathBuf,
}

impl Tree {
    pub fn create(dir: &Path) -> Result<Self, StoreError> {
        files::create_private_dir(&dir.join(SLED))?;
        files::write_synced(&dir.join(SLED_LOG), |_| Ok(()))?;
        let tree = Self::open(dir)?;
        files::private().open(dir.join(SLED).join("conf"))?.sync_all()?;
        Ok(tree)
    }

    /// Opens the tree, and makes all that it recovered durable. The caller holds the data directory's lock.
    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        let log = files::private().open(dir.join(SLED_LOG))?;
        await_release(&log)?;
        // sled would take the half-written snapshot of an interrupted start for its newest, and never open again.
        for entry in fs::read_dir(dir.join(SLED))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(path)?;
            }
        }
        // After a kill, sled's new snapshot would otherwise describe writes that are only in the system's cache.
        log.sync_data()?;
        let db = sled::Config::new().path(dir.join(SLED)).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()?;
        files::sync_dir(&dir.join(SLED))?;
        Ok(Self { db, log, dir: dir.to_owned() })
    }

    /// Completes a large commit that was interrupted.
    pub fn recover(&self) -> Result<(), StoreError> {
        journal::recover(&self.dir)?.map_or(Ok(()), |changes| self.apply_journalled(changes))
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>, StoreError> {
        Ok(self.db.get(key)?)
    }

    /// The entries in a range, in key order.
    pub fn range(&self, keys: impl RangeBounds<Vec<u8>>) -> impl Iterator<Item = Result<(IVec, IVec), StoreError>> {
        self.db.range(keys).map(|entry| {
            let (key, value) = entry?;
            // Each of the cache's 256 shards evicts only at every 64th access, and a scan counts as one for a whole
            // page. Without these reads, up to 16,384 pages would stay in memory, whatever the cache's size.
            for _ in 0..value.len().div_ceil(BYTES_PER_ACCESS) {
                self.db.get(&key)?;
            }
            Ok((key, value))
        })
    }

    /// The entries under a prefix, for a caller who goes on to change them.
    pub fn prefixed(&self, prefix: &[u8]) -> sled::Iter {
        self.db.scan_prefix(prefix)
    }

    /// Sets one value, which becomes durable with the next commit or when the tree is dropped.
    pub fn set_lazily(&self, key: Vec<u8>, value: Vec<u8>) -> Result<(), StoreError> {
        self.db.insert(key, value)?;
        Ok(())
    }

    /// Applies changes durably, all or none across a crash. Readers may see them early. One thread calls it at a time.
    pub fn commit(&self, changes: Vec<Change>) -> Result<(), StoreError> {
        if changes.len() > STEP {
            journal::write(&self.dir, &changes)?;
            return self.apply_journalled(changes);
        }
        let mut batch = sled::Batch::default();
        for (key, value) in changes {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        self.db.apply_batch(batch)?;
        self.sync()
    }

    /// When one of sled's own threads fails to write, it may not wake those who wait for it. Another flush does.
    pub fn wake_if_failed(&self) {
        if self.db.context.global_error().is_err() {
            // Those who wake report the error.
            let _ = self.db.flush();
        }
    }

    fn apply_journalled(&self, changes: Vec<Change>) -> Result<(), StoreError> {
        for (left, (key, value)) in (0..changes.len()).rev().zip(changes) {
            match value {
                Some(value) => self.db.insert(key, value)?,
                None => self.db.remove(key)?,
            };
            if left % STEP == 0 {
                self.sync()?;
            }
        }
        Ok(journal::remove(&self.dir)?)
    }

    fn sync(&self) -> Result<(), StoreError> {
        self.db.flush()?;
        Ok(self.log.sync_data()?)
    }
}

fn await_release(log: &File) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match log.try_lock() {
            Ok(()) => return log.unlock(),
            Err(TryLockError::WouldBlock) if start.elapsed() < RELEASE_TIME => thread::sleep(Duration::from_millis(1)),
            Err(error) => return Err(error.into()),
        }
    }
}
