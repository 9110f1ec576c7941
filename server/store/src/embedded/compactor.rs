//! Rebuilds a running store when most of its file is dead, or when sled has a page that it cannot read.
//!
//! The copy is made while requests go on, and the tree notes the keys that they change. Commits then wait while those
//! are copied again, and reads wait only while the files are swapped and opened.

use std::{
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError, Sender, TryRecvError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    disk::{Mount, contain},
    rebuild::Rebuild,
    room::MIB,
    scan::Cursor,
    swap,
};
use crate::StoreError;

const TICK: Duration = Duration::from_secs(2);
/// The wait doubles with each failure, which is most likely a lack of room, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// A smaller file is left alone.
const LEAST_FILE: u64 = 16 * MIB;
/// A file is rebuilt once it is this many times the size of its entries. A large fresh copy is about half of that.
const BLOAT: u64 = 5;
/// The entries are measured again once this part of the file's size has been erased or replaced.
const CHURN_SHARE: u64 = 32;

/// The thread that watches a store. Dropping it abandons a rebuild that is under way.
pub struct Compactor(Option<(Sender<()>, JoinHandle<()>)>);

impl Compactor {
    pub fn start(mount: Arc<Mount>) -> Result<Self, StoreError> {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("store-compactor".into()).spawn(move || {
            let go_on = || stopped.try_recv() == Err(TryRecvError::Empty);
            let (mut measured_at, mut wait) = (0, TICK);
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let longer = std::mem::replace(&mut wait, TICK) * 2;
                if let Some(error) = tend(&mount, &mut measured_at, &go_on).err().filter(|_| go_on()) {
                    tracing::warn!(%error, "the store could not be rebuilt, and that will be tried again");
                    (measured_at, wait) = (0, longer.min(LONGEST_WAIT));
                }
            }
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Compactor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // A panic there has been reported already, on standard error.
            let _ = thread.join();
        }
    }
}

/// `measured_at` is the size that the file had when its entries were last measured.
fn tend(mount: &Mount, measured_at: &mut u64, go_on: &dyn Fn() -> bool) -> Result<(), StoreError> {
    heal(mount, go_on)?;
    let file = mount.room.sled_bytes();
    if file < LEAST_FILE || (file < 2 * *measured_at && mount.churn.load(Ordering::Relaxed) < file / CHURN_SHARE) {
        return Ok(());
    }
    mount.churn.store(0, Ordering::Relaxed);
    let (mut live, mut cursor) = (0, Cursor::default());
    while let Some(step) = mount.with(|disk| disk.tree.step(&mut cursor))? {
        live += step.bytes();
        if live * BLOAT > file || !go_on() {
            *measured_at = file;
            return Ok(());
        }
    }
    // The copy is not begun unless it fits, so that it does not take the last room from writes again and again.
    let need = live * BLOAT / 2 + 2 * MIB;
    let attempt = || if mount.room.free() < need { Err(StoreError::Full) } else { rebuild(mount, go_on) };
    if mount.room.spare() < need { mount.room.lending(attempt) } else { attempt() }?;
    *measured_at = mount.room.sled_bytes();
    Ok(())
}

/// Rebuilds the store if a read has met a page that sled cannot read. Any write might fail on such a page.
pub fn heal(mount: &Mount, go_on: &dyn Fn() -> bool) -> Result<(), StoreError> {
    if !mount.is_torn() {
        return Ok(());
    }
    let _alone = mount.rebuilding.lock();
    if mount.is_torn() { rebuild(mount, go_on) } else { Ok(()) }
}

/// The caller must not be within a commit.
pub fn rebuild(mount: &Mount, go_on: &dyn Fn() -> bool) -> Result<(), StoreError> {
    let _alone = mount.rebuilding.lock();
    let before = mount.room.sled_bytes();
    if let Err(error) = contain(|| copy_and_swap(mount, go_on)) {
        mount.peek(|disk| disk.tree.take_noted());
        swap::discard(mount.path())?;
        return Err(error);
    }
    tracing::info!(before, after = mount.room.sled_bytes(), "the store was rebuilt");
    Ok(())
}

fn copy_and_swap(mount: &Mount, go_on: &dyn Fn() -> bool) -> Result<(), StoreError> {
    let interrupted = || StoreError::Unavailable("the rebuild was interrupted".into());
    let mut rebuild = Rebuild::start(mount.path())?;
    let no_commits = mount.commits.write();
    mount.with(|disk| {
        disk.tree.note_changes();
        Ok(())
    })?;
    drop(no_commits);

    let mut cursor = Cursor::default();
    while let Some(step) = mount.with(|disk| disk.tree.step(&mut cursor))? {
        if !go_on() {
            return Err(interrupted());
        }
        if mount.room.free() < 2 * MIB + BLOAT * step.bytes() {
            return Err(StoreError::Full);
        }
        rebuild.gaps += step.gaps;
        rebuild.take(step.entries)?;
    }
    let mut rebuild = rebuild.settle()?;

    let _no_commits = mount.commits.write();
    mount.replace(|disk| {
        // Files that were reopened meanwhile have noted nothing.
        let changed = Vec::from_iter(disk.tree.take_noted().ok_or_else(interrupted)?);
        for keys in changed.chunks(1024) {
            let current = keys.iter().map(|key| Ok((key.clone(), disk.tree.get(key)?.map(|value| value.to_vec()))));
            rebuild.take(current.collect::<Result<_, StoreError>>()?)?;
        }
        rebuild.finish(&disk.keys)
    })
}
