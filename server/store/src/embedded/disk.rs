//! The open files of a store, and opening them anew after a failure.
//!
//! After an I/O error sled goes on serving the batch that failed. So a failure condemns the open files, and the next
//! call recovers from what is on disk, as a restart would.

use std::{
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use parking_lot::{Mutex, RwLock, RwLockWriteGuard};

use super::{
    DataDir,
    error::damaged,
    files::SLED,
    keys::KeyFile,
    layout::{STORE_ID, StoreId},
    spares::Spares,
    tree::Tree,
};
use crate::StoreError;

/// How long to wait for another thread before checking whether sled has left it asleep.
pub const PATIENCE: Duration = Duration::from_millis(100);

pub struct Disk {
    pub tree: Tree,
    pub keys: KeyFile,
    pub spares: Mutex<Spares>,
    condemned: AtomicBool,
}

impl Disk {
    pub fn create(dir: &Path, id: StoreId) -> Result<(), StoreError> {
        KeyFile::create(dir, id)?;
        Tree::create(dir)?.commit(vec![(STORE_ID.to_vec(), Some(id.to_vec())), Spares::first_ledger()])
    }

    fn open(dir: &Path, id: StoreId) -> Result<Self, StoreError> {
        let keys = KeyFile::open(dir, id)?;
        let tree = Tree::open(dir)?;
        if tree.get(STORE_ID)?.is_none_or(|stored| stored != id) {
            return Err(damaged(format!("{SLED} has lost its content, or does not belong with the manifest")));
        }
        tree.recover()?;
        let spares = Mutex::new(Spares::sweep(&tree, &keys)?);
        Ok(Self { tree, keys, spares, condemned: AtomicBool::new(false) })
    }

    fn is_sound(&self) -> bool {
        !self.condemned.load(Ordering::SeqCst)
    }
}

/// Lends out a sound `Disk`.
pub struct Mount {
    /// Declared first, so that the files close before the folder is released.
    disk: RwLock<Option<Disk>>,
    dir: DataDir,
    id: StoreId,
}

impl Mount {
    pub fn open(dir: DataDir, id: StoreId) -> Result<Self, StoreError> {
        let disk = contain(|| Disk::open(dir.path(), id))?;
        Ok(Self { disk: RwLock::new(Some(disk)), dir, id })
    }

    /// Runs work that leaves the files sound unless they become unavailable.
    pub fn with<T>(&self, work: impl FnOnce(&Disk) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.lend(work, |error| matches!(error, StoreError::Unavailable(_)))
    }

    /// Runs a write, any failure of which may leave memory ahead of the disk.
    pub fn write(&self, work: impl FnOnce(&Disk) -> Result<(), StoreError>) -> Result<(), StoreError> {
        self.lend(work, |_| true)
    }

    /// Frees threads that sled left waiting on a write that failed.
    pub fn wake_if_failed(&self) {
        if let Some(disk) = self.disk.try_read_recursive().as_deref().and_then(Option::as_ref) {
            disk.tree.wake_if_failed();
        }
    }

    fn lend<T>(
        &self,
        work: impl FnOnce(&Disk) -> Result<T, StoreError>,
        condemns: impl FnOnce(&StoreError) -> bool,
    ) -> Result<T, StoreError> {
        let mut held = self.disk.read();
        let disk = loop {
            if let Some(disk) = held.as_ref().filter(|disk| disk.is_sound()) {
                break disk;
            }
            drop(held);
            held = RwLockWriteGuard::downgrade(self.reopen()?);
        };
        contain(|| work(disk)).inspect_err(|error| {
            if condemns(error) {
                tracing::error!(%error, "the store failed, and will be reopened");
                disk.condemned.store(true, Ordering::SeqCst);
            }
        })
    }

    fn reopen(&self) -> Result<RwLockWriteGuard<'_, Option<Disk>>, StoreError> {
        let mut disk = loop {
            match self.disk.try_write_for(PATIENCE) {
                Some(disk) => break disk,
                None => self.wake_if_failed(),
            }
        };
        if !disk.as_ref().is_some_and(Disk::is_sound) {
            *disk = Some(contain(|| {
                drop(disk.take());
                Disk::open(self.dir.path(), self.id)
            })?);
            tracing::info!("the store was reopened");
        }
        Ok(disk)
    }
}

/// sled panics on some damaged files and failed syncs. That must cost one call, and not the writer thread.
fn contain<T>(work: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(StoreError::Unavailable("sled panicked".into())))
}
