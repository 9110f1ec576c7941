//! The open files of a store, and opening them anew after a failure.
//!
//! After an I/O error sled goes on serving the batch that failed. So a failure condemns the open files, and the next
//! call recovers from what is on disk, as a restart would.

use std::{
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

use parking_lot::{Mutex, ReentrantMutex, RwLock, RwLockWriteGuard};

use super::{
    DataDir,
    error::damaged,
    files::SLED,
    journal,
    keys::KeyFile,
    layout::{STORE_ID, StoreId},
    rebuild::Rebuild,
    room::Room,
    spares::Spares,
    swap,
    tree::{PATIENCE, Tree},
};
use crate::StoreError;

pub struct Disk {
    pub tree: Tree,
    pub keys: KeyFile,
    pub spares: Mutex<Spares>,
    condemned: AtomicBool,
}

impl Disk {
    pub fn create(dir: &Path, id: StoreId) -> Result<(), StoreError> {
        KeyFile::create(dir, id)?;
        let mut changes = Spares::first_changes(0, &[], 0);
        changes.push((STORE_ID.to_vec(), Some(id.to_vec())));
        let tree = Tree::create(dir)?;
        tree.watched(|| tree.commit(changes))
    }

    fn open(dir: &Path, id: StoreId) -> Result<Self, StoreError> {
        Self::open_or_rebuild(dir, id)?
            .map_or_else(|| Self::open_or_rebuild(dir, id), |disk| Ok(Some(disk)))?
            .ok_or_else(|| damaged("sled cannot read a file that it has just written"))
    }

    /// Gives `None` if recovery met damage, and has rebuilt the store around it.
    fn open_or_rebuild(dir: &Path, id: StoreId) -> Result<Option<Self>, StoreError> {
        swap::complete(dir)?;
        let keys = KeyFile::open(dir, id)?;
        let tree = Tree::open(dir)?;
        let recovered = tree.watched(|| {
            check_belonging(&tree, &keys)?;
            if tree.is_salvage {
                return Spares::check(&tree, &keys).map(|()| None);
            }
            tree.recover()?;
            Spares::sweep(&tree, &keys).map(Some)
        });
        match recovered {
            Ok(Some(spares)) => Ok(Some(Self { tree, keys, spares: spares.into(), condemned: false.into() })),
            Err(error) if !tree.is_torn() => Err(error),
            Ok(None) | Err(_) => {
                Rebuild::at_once(dir, &tree, &keys, journal::recover(dir)?.unwrap_or_default())?;
                Ok(None)
            }
        }
    }

    fn is_sound(&self) -> bool {
        !self.condemned.load(Ordering::SeqCst)
    }
}

pub fn check_belonging(tree: &Tree, keys: &KeyFile) -> Result<(), StoreError> {
    let id = keys.id()?;
    if tree.get(STORE_ID)?.is_none_or(|stored| stored != id) {
        return Err(damaged(format!("{SLED} has lost its content, or does not belong with the manifest")));
    }
    Ok(())
}

/// Lends out a sound `Disk`.
pub struct Mount {
    disk: RwLock<Option<Disk>>,
    pub room: Room,
    /// Shared by each write from its plan to its end. A rebuild, which changes the slots' numbers, takes it alone.
    pub commits: RwLock<()>,
    pub rebuilding: ReentrantMutex<()>,
    /// Roughly, the bytes that were erased or replaced since the compactor last looked.
    pub churn: AtomicU64,
    dir: DataDir,
    id: StoreId,
}

impl Mount {
    pub fn open(dir: DataDir, id: StoreId) -> Result<Self, StoreError> {
        swap::discard(dir.path())?;
        let room = Room::new(dir.path());
        let disk = RwLock::new(Some(room.lending(|| contain(|| Disk::open(dir.path(), id)))?));
        let (commits, rebuilding, churn) = Default::default();
        Ok(Self { disk, room, commits, rebuilding, churn, dir, id })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Runs work that leaves the files sound unless they become unavailable.
    pub fn with<T>(&self, work: impl FnOnce(&Disk) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.lend(work, |error| matches!(error, StoreError::Unavailable(_) | StoreError::Full))
    }

    /// Swaps in the copy that `finish` makes whole, and opens it.
    pub fn replace(&self, finish: impl FnOnce(&Disk) -> Result<(), StoreError>) -> Result<(), StoreError> {
        self.with(|disk| {
            finish(disk)?;
            disk.tree.set_torn(false);
            disk.condemned.store(true, Ordering::SeqCst);
            Ok(swap::commit(self.path())?)
        })?;
        self.with(|_| Ok(()))
    }

    /// Looks at the files if they are open, and neither waits for them nor opens them.
    pub fn peek<T>(&self, look: impl FnOnce(&Disk) -> T) -> Option<T> {
        self.disk.try_read_recursive()?.as_ref().map(look)
    }

    pub fn is_torn(&self) -> bool {
        self.peek(|disk| disk.tree.is_torn()) == Some(true)
    }

    /// Runs a write, any failure of which may leave memory ahead of the disk.
    pub fn write(&self, work: impl FnOnce(&Disk) -> Result<(), StoreError>) -> Result<(), StoreError> {
        self.lend(work, |_| true)
    }

    /// Frees threads that sled left waiting on a write that failed.
    pub fn wake_if_failed(&self) {
        self.peek(|disk| disk.tree.wake_if_failed());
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
            let was_torn = disk.as_ref().is_some_and(|disk| disk.tree.is_torn());
            let opened = self.room.lending(|| {
                contain(|| {
                    drop(disk.take());
                    Disk::open(self.path(), self.id)
                })
            })?;
            opened.tree.set_torn(was_torn);
            *disk = Some(opened);
            tracing::info!("the store was reopened");
        }
        Ok(disk)
    }
}

impl Drop for Mount {
    /// sled writes a snapshot only as it opens. Without one, damage in its log would cost all that follows it.
    fn drop(&mut self) {
        let Some(disk) = self.disk.get_mut().take() else { return };
        let closed = self.room.lending(|| {
            contain(|| {
                disk.tree.watched(|| disk.tree.sync())?;
                drop(disk);
                Tree::open(self.path()).map(drop)
            })
        });
        if let Err(error) = closed {
            tracing::warn!(%error, "the store did not close cleanly, and its next start will recover it");
        }
    }
}

/// sled panics on some damaged files and failed syncs. That must cost one call, and not the writer thread.
pub fn contain<T>(work: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(StoreError::Unavailable("sled panicked".into())))
}
