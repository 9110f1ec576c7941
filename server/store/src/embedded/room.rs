//! Free space: how much a write may use, and the ballast that keeps some back.
//!
//! Ordinary writes stop before the disk is full, but another program can fill it at any moment. So a file of no content
//! holds the space that opening sled and erasing need. It gives that up only while they run, and then takes back what
//! is left, so that a program that goes on writing does not get it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;

use super::{
    files::{self, BALLAST},
    tree::SLED_LOG,
};

pub const MIB: u64 = 1 << 20;
/// Ordinary writes leave this much free, for sled's own upkeep and for the system.
const FLOOR: u64 = 4 * MIB;
const LEAST_BALLAST: u64 = 4 * MIB;
/// sled's snapshot and the journal of a large erasure grow with the store, so the ballast gains this part of its size.
const BALLAST_SHARE: u64 = 16;

pub struct Room {
    dir: PathBuf,
    ballast: Mutex<Ballast>,
    short: AtomicBool,
}

#[derive(Default)]
struct Ballast {
    bytes: u64,
    borrowers: usize,
}

impl Room {
    /// The ballast is made by the first call of `lending`.
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), ballast: Mutex::default(), short: AtomicBool::new(false) }
    }

    /// The bytes that this account can still write. A file system that will not say is left to refuse for itself.
    pub fn free(&self) -> u64 {
        fs2::available_space(&self.dir).unwrap_or(u64::MAX / 2)
    }

    /// The bytes that ordinary writes may use, once the ballast is whole.
    pub fn spare(&self) -> u64 {
        let held = self.ballast.lock().bytes;
        (self.free() + held).saturating_sub(self.usual_ballast() + FLOOR)
    }

    pub fn sled_bytes(&self) -> u64 {
        fs::metadata(self.dir.join(SLED_LOG)).map_or(0, |log| log.len())
    }

    /// Runs a write with `bytes` more in the ballast, so that recovery can complete it if the disk fills meanwhile.
    pub fn insuring<T>(&self, bytes: u64, write: impl FnOnce() -> T) -> T {
        self.resize(&mut self.ballast.lock(), bytes / MIB * MIB);
        let outcome = write();
        self.resize(&mut self.ballast.lock(), 0);
        outcome
    }

    /// Runs work that may use the ballast's space.
    pub fn lending<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut ballast = self.ballast.lock();
        ballast.borrowers += 1;
        self.allocate(&mut ballast, 0);
        drop(ballast);
        let outcome = work();
        let mut ballast = self.ballast.lock();
        ballast.borrowers -= 1;
        self.resize(&mut ballast, 0);
        outcome
    }

    /// Whether the latest ordinary write found no room. Under a quota, nothing else shows it.
    pub fn is_short(&self) -> bool {
        self.short.load(Ordering::SeqCst)
    }

    pub fn set_short(&self, short: bool) {
        match (self.short.swap(short, Ordering::SeqCst), short) {
            (false, true) => tracing::error!("the disk is full: only reads and erasures go on until there is space"),
            (true, false) => tracing::info!("the disk has space again"),
            _ => {}
        }
    }

    fn usual_ballast(&self) -> u64 {
        LEAST_BALLAST + self.sled_bytes() / BALLAST_SHARE / MIB * MIB
    }

    fn resize(&self, ballast: &mut Ballast, extra: u64) {
        let wanted = self.usual_ballast() + extra;
        if ballast.borrowers == 0 && ballast.bytes != wanted {
            self.allocate(ballast, wanted.min(ballast.bytes + self.free()));
        }
    }

    /// A store works without its ballast, so a failure here fails no call. The next write tries again.
    fn allocate(&self, ballast: &mut Ballast, bytes: u64) {
        let Ok(file) = files::private().create(true).open(self.dir.join(BALLAST)) else { return };
        if bytes > ballast.bytes {
            // The free space is an estimate, and the file system needs some for its own record of the blocks.
            let tries = [0, MIB / 64, MIB / 8, MIB, bytes / 2].map(|margin| bytes.saturating_sub(margin));
            let fits = |&bytes: &u64| bytes > ballast.bytes && fs2::FileExt::allocate(&file, bytes).is_ok();
            ballast.bytes = tries.into_iter().find(fits).unwrap_or(ballast.bytes);
            return;
        }
        let is_needed_now = bytes == 0 && self.free() < self.usual_ballast();
        if file.set_len(bytes).is_ok() {
            ballast.bytes = bytes;
        }
        if is_needed_now {
            // A journalling file system may hand out freed blocks only once that is durable.
            drop(file.sync_all());
        }
    }
}
