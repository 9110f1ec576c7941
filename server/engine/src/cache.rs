//! Keeps recently used users' holdings in memory, and gives each operation one user's.
//!
//! Writers to one user take turns, and readers go on while a writer waits for the disk. A user is evicted only while
//! no request holds them, so there are never two copies of one user.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock, RwLockUpgradableReadGuard as Upgradable};
use recalld_core::id::Owner;
use recalld_store::{Pseudonym, Revision, Snapshot, StoreError};

use crate::{Engine, draft::Draft, error::Result, holdings::Holdings, landing::Landing};

/// Empty until loaded, and again when it may no longer agree with the store.
pub(crate) type Cell = RwLock<Option<Holdings>>;
/// A cell, as it is held by the one whose turn it is to change it.
pub(crate) type Slot<'a> = Upgradable<'a, Option<Holdings>>;

struct Cached {
    cell: Arc<Cell>,
    bytes: usize,
    last_use: u64,
}

#[derive(Default)]
struct Users {
    by_owner: HashMap<Owner, Cached>,
    by_last_use: BTreeMap<u64, Owner>,
    bytes: usize,
    uses: u64,
}

pub(crate) struct Cache {
    budget: usize,
    users: Mutex<Users>,
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        Self { budget, users: Mutex::default() }
    }

    fn cell(&self, owner: &Owner) -> Arc<Cell> {
        let users = &mut *self.users.lock();
        users.uses += 1;
        let cached = users.by_owner.entry(owner.clone()).or_insert_with(|| Cached {
            cell: Arc::default(),
            bytes: 0,
            last_use: 0,
        });
        users.by_last_use.remove(&cached.last_use);
        cached.last_use = users.uses;
        users.by_last_use.insert(users.uses, owner.clone());
        Arc::clone(&cached.cell)
    }

    pub fn owners(&self) -> Vec<Owner> {
        self.users.lock().by_owner.keys().cloned().collect()
    }

    /// The cell of a user who is cached. That counts as no use of them.
    pub fn peek(&self, owner: &Owner) -> Option<Arc<Cell>> {
        self.users.lock().by_owner.get(owner).map(|cached| Arc::clone(&cached.cell))
    }

    /// Records the size of a user whose cell the caller holds, and takes out the idle users that no longer fit.
    fn resize(&self, owner: &Owner, bytes: usize) -> Vec<(Owner, Arc<Cell>)> {
        let users = &mut *self.users.lock();
        if let Some(cached) = users.by_owner.get_mut(owner) {
            users.bytes = users.bytes + bytes - std::mem::replace(&mut cached.bytes, bytes);
        }
        let mut evicted = Vec::new();
        while users.bytes > self.budget {
            let idle = users.by_last_use.iter().find(|(_, owner)| Arc::strong_count(&users.by_owner[*owner].cell) == 1);
            let Some(owner) =
                idle.map(|(&last_use, _)| last_use).and_then(|last_use| users.by_last_use.remove(&last_use))
            else {
                break;
            };
            let cached = users.by_owner.remove(&owner).expect("both maps hold the same users");
            users.bytes -= cached.bytes;
            evicted.push((owner, cached.cell));
        }
        evicted
    }
}

/// Whether a write is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Commit,
    DryRun,
}

impl Mode {
    pub fn new(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Commit }
    }
}

impl Engine {
    pub(crate) fn read<T>(&self, owner: &Owner, operation: impl FnOnce(&Holdings) -> Result<T>) -> Result<T> {
        let cell = self.cache.cell(owner);
        self.keep_up_once(owner, &cell)?;
        self.look(owner, &cell, operation)
    }

    /// Reads what is cached, whatever other daemons have written since.
    pub(crate) fn look<T>(
        &self,
        owner: &Owner,
        cell: &Cell,
        operation: impl FnOnce(&Holdings) -> Result<T>,
    ) -> Result<T> {
        if let Some(held) = &*cell.read() {
            return operation(held);
        }
        let slot = Upgradable::downgrade(self.loaded(owner, cell)?);
        operation(slot.as_ref().expect("it was just loaded"))
    }

    /// Runs a write, after the user's deferred requests. On a shared store `operation` may be run again, on a new draft.
    pub(crate) fn write<T>(
        &self,
        owner: &Owner,
        mode: Mode,
        mut operation: impl FnMut(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        loop {
            let if_next =
                |draft: &mut Draft| draft.held.agenda.deferred.is_empty().then(|| operation(draft)).transpose();
            if let Some(outcome) = self.write_past(owner, mode, if_next)? {
                return Ok(outcome);
            }
            self.catch_up(owner)?;
        }
    }

    /// As [`write`](Self::write), while deferred requests may still wait.
    pub(crate) fn write_past<T>(
        &self,
        owner: &Owner,
        mode: Mode,
        mut operation: impl FnMut(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        let cell = self.cache.cell(owner);
        self.retried(owner, || {
            self.keep_up(owner, &cell)?;
            self.run(owner, self.loaded(owner, &cell)?, mode, &mut operation)
        })
    }

    fn run<T>(
        &self,
        owner: &Owner,
        slot: Slot,
        mode: Mode,
        operation: impl FnOnce(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        let mut draft = Draft::new(slot.as_ref().expect("it was just loaded"), self.clock.now());
        let outcome = operation(&mut draft)?;
        self.withdraw(&mut draft)?;
        let was_busy = draft.held.agenda.work() > 0;
        if mode == Mode::Commit {
            self.log_erasure(owner, &mut draft)?;
        }
        let Some((commit, landing)) = (mode == Mode::Commit).then(|| draft.finish(&self.fitted)).flatten() else {
            return Ok(outcome);
        };
        let overseer = self.overseer.get().filter(|_| was_busy || commit.busy);
        let committed = self.store.commit(owner, commit);
        match (&committed, self.store.shared()) {
            (Ok(revision), _) => self.land(owner, slot, Some((landing, *revision))),
            // Otherwise each writer who waits for the turn would meet the same conflict.
            (Err(StoreError::Conflict), Some(shared)) => self.keep_up_in_turn(shared, owner, slot)?,
            // The next call learns from the revision whether it has landed.
            (Err(_), Some(_)) => drop(slot),
            (Err(_), None) => self.land(owner, slot, None),
        }
        self.watchers.ring(owner);
        if let Some(overseer) = overseer {
            overseer.ring(owner);
        }
        committed?;
        Ok(outcome)
    }

    /// Applies changes to a user who is loaded. With none it empties the cell, and the next request loads them again.
    pub(crate) fn land(&self, owner: &Owner, slot: Slot, changes: Option<(Landing, Revision)>) {
        // Taken out first, so that a panic too leaves the cell empty.
        let mut slot = Upgradable::upgrade(slot);
        let mut held = slot.take().expect("no other writer has run");
        let landed = changes.map(|(landing, revision)| landing.apply(&mut held, revision));
        if landed.is_none() || held.index.is_mostly_dead() {
            self.save_usage_of(owner, &held);
        } else {
            *slot = Some(held);
        }
        let bytes = slot.as_ref().map_or(0, Holdings::bytes);
        drop(slot);
        self.resize(owner, bytes);
    }

    fn loaded<'a>(&self, owner: &Owner, cell: &'a Cell) -> Result<Slot<'a>> {
        let mut slot = cell.upgradable_read();
        if slot.is_none() {
            let held = self.holdings(self.store.secret().pseudonym(owner), self.store.load(owner)?)?;
            self.resize(owner, held.bytes());
            slot.with_upgraded(|slot| *slot = Some(held));
        }
        Ok(slot)
    }

    pub(crate) fn holdings(&self, user: Pseudonym, snapshot: Snapshot) -> Result<Holdings> {
        let mut held = Holdings::load(snapshot, &self.fitted)?;
        if held.account_key.is_none() {
            // Derived, so that the digests in the log of Forgets hold also for a user whom a backup does not have.
            let material = [&self.store.secret().0[..], &user.0.to_be_bytes()].concat();
            held.account.secret = blake3::derive_key("recalld account secret", &material);
            held.account.naming_key = blake3::derive_key("recalld naming key", &material);
        }
        Ok(held)
    }

    fn resize(&self, owner: &Owner, bytes: usize) {
        self.save_usage_in(self.cache.resize(owner, bytes));
    }

    /// Hands the buffered use counts to the store.
    pub fn save_usage(&self) {
        let cached = self.cache.owners().into_iter();
        self.save_usage_in(cached.filter_map(|owner| self.cache.peek(&owner).map(|cell| (owner, cell))));
    }

    /// It stops at a failure, since a database that is away would keep it waiting for each user.
    fn save_usage_in(&self, users: impl IntoIterator<Item = (Owner, Arc<Cell>)>) {
        users.into_iter().all(|(owner, cell)| cell.read().iter().all(|held| self.save_usage_of(&owner, held)));
    }

    fn save_usage_of(&self, owner: &Owner, held: &Holdings) -> bool {
        let unsaved = Vec::from_iter(held.uses.lock().unsaved.drain());
        let lost = |error: &StoreError| tracing::warn!(%error, "some use counts were lost");
        unsaved.is_empty() || self.store.add_usage(owner, unsaved).inspect_err(lost).is_ok()
    }
}
