//! sled's one tree, with the remedies that version 0.34.7 needs to survive kills, power cuts and I/O errors.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use sled::IVec;

use super::{
    files::{self, SLED},
    journal,
    tail::Tail,
};
use crate::StoreError;

/// The file that holds sled's data, within the data directory.
pub const SLED_LOG: &str = "sled/db";

/// The longest value. sled moves a page of over 128 KiB to a blob file that it never syncs. It splits a page of more
/// than 16 entries, and a merge adds at most three, so these pages stay under a third of that.
pub const MAX_VALUE: usize = 2048;

/// The engine keeps the users that are in use, so this need hold little more than the index pages.
const CACHE_BYTES: u64 = 4 << 20;
/// The most changes in one sled batch, and between two syncs of a journalled write.
pub const STEP: usize = 1024;
/// How long the threads of a sled that was just closed may take to let go of its file.
const RELEASE_TIME: Duration = Duration::from_secs(10);

/// How long to wait for another thread before checking whether sled has left it asleep.
pub const PATIENCE: Duration = Duration::from_millis(100);

pub type Bounds = (Bound<Vec<u8>>, Bound<Vec<u8>>);

/// A key and its new value, or `None` to remove it. Of two changes to one key, the later holds.
pub type Change = (Vec<u8>, Option<Vec<u8>>);

pub struct Tree {
    db: sled::Db,
    /// A second handle on sled's file. On Linux its own flush uses `sync_file_range`, which a power cut undoes.
    log: File,
    /// Whether its log is damaged where it would go on. It must be rebuilt, and not written to.
    pub is_salvage: bool,
    dir: PathBuf,
    noted: Mutex<Option<BTreeSet<Vec<u8>>>>,
    torn: AtomicBool,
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
        let (db, is_salvage) = Tail::read(&dir.join(SLED), &log)?.open(&log, || {
            await_release(&log)?;
            sled::Config::new().path(dir.join(SLED)).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()
        })?;
        files::sync_dir(&dir.join(SLED))?;
        Ok(Self { db, log, is_salvage, dir: dir.to_owned(), noted: Mutex::default(), torn: AtomicBool::new(false) })
    }

    /// Completes a large commit that was interrupted.
    pub fn recover(&self) -> Result<(), StoreError> {
        journal::recover(&self.dir)?.map_or(Ok(()), |changes| self.apply_journalled(changes))
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>, StoreError> {
        self.checked(self.db.get(key))
    }

    /// The entries in a range, up to the first error, for a caller who goes on to change them. `range` is for readers.
    pub fn entries(&self, keys: Bounds) -> impl Iterator<Item = Result<(IVec, IVec), StoreError>> + use<'_> {
        self.db.range(keys).map(|entry| self.checked(entry))
    }

    /// Sets one value, which becomes durable with the next commit or when the tree is dropped.
    pub fn set_lazily(&self, key: Vec<u8>, value: Vec<u8>) -> Result<(), StoreError> {
        self.noted.lock().iter_mut().for_each(|noted| noted.extend([key.clone()]));
        self.checked(self.db.insert(key, value)).map(drop)
    }

    /// Applies changes durably, all or none across a crash. Readers may see them early. One thread calls it at a time.
    pub fn commit(&self, changes: Vec<Change>) -> Result<(), StoreError> {
        self.noted.lock().iter_mut().for_each(|noted| noted.extend(changes.iter().map(|(key, _)| key.clone())));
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
        self.checked(self.db.apply_batch(batch))?;
        self.sync()
    }

    /// Applies changes durably, but not atomically. `outdated` is given each entry that they replace or remove.
    pub fn apply(&self, changes: Vec<Change>, mut outdated: impl FnMut(&[u8], &[u8])) -> Result<(), StoreError> {
        for (left, (key, value)) in (0..changes.len()).rev().zip(changes) {
            let old = match value {
                Some(value) => self.db.insert(&key, value),
                None => self.db.remove(&key),
            };
            self.checked(old)?.iter().for_each(|old| outdated(&key, old));
            if left % STEP == 0 {
                self.sync()?;
            }
        }
        Ok(())
    }

    /// Starts to note the keys that are changed.
    pub fn note_changes(&self) {
        *self.noted.lock() = Some(BTreeSet::new());
    }

    /// Stops noting, and gives the keys, unless it had not started.
    pub fn take_noted(&self) -> Option<BTreeSet<Vec<u8>>> {
        self.noted.lock().take()
    }

    /// Whether sled has met a page that it cannot read.
    pub fn is_torn(&self) -> bool {
        self.torn.load(Ordering::SeqCst)
    }

    pub fn set_torn(&self, torn: bool) {
        self.torn.store(torn, Ordering::SeqCst);
    }

    /// Runs writes for which no other thread is waiting, and would thus call `wake_if_failed`.
    pub fn watched<T>(&self, writes: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    self.wake_if_failed();
                }
            });
            writes()
        })
    }

    /// When one of sled's own threads fails to write, it may not wake those who wait for it. Another flush does.
    pub fn wake_if_failed(&self) {
        if self.db.context.global_error().is_err() {
            // Those who wake report the error.
            let _ = self.db.flush();
        }
    }

    fn apply_journalled(&self, changes: Vec<Change>) -> Result<(), StoreError> {
        self.apply(changes, |_, _| {})?;
        Ok(journal::remove(&self.dir)?)
    }

    fn checked<T>(&self, result: sled::Result<T>) -> Result<T, StoreError> {
        let result = result.map_err(StoreError::from);
        if matches!(result, Err(StoreError::Damaged(_))) {
            self.set_torn(true);
        }
        result
    }

    pub fn sync(&self) -> Result<(), StoreError> {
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
