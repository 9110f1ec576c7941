//! Keeps this daemon in step with others on the same store. With a store of its own, none of this does anything.
//!
//! A call first asks the store what has changed since the cached revision, and lands that as it would a commit of its
//! own. A write that loses a race is run again (`retry`). Work that one daemon should do goes by a `lease`.

mod lease;
mod retry;

use std::cell::RefCell;

pub use lease::Lease;
use recalld_core::id::Owner;
use recalld_store::{Revision, Shared, Since};

use crate::{
    Engine,
    cache::{Cell, Slot},
    error::Result,
    landing::Landing,
};

/// The store is asked for so many users' revisions at once.
const USERS_AT_ONCE: usize = 1000;

thread_local! {
    /// Within [`as_one_call`], the users who have been brought up to date.
    static CHECKED: RefCell<Option<Vec<Owner>>> = const { RefCell::new(None) };
}

/// Runs the operations of one request. Their reads see all that other daemons had acknowledged when it began, and the
/// store is asked for that once. Elsewhere it is asked at each read.
pub fn as_one_call<T>(operations: impl FnOnce() -> T) -> T {
    struct Ended;
    impl Drop for Ended {
        fn drop(&mut self) {
            CHECKED.set(None);
        }
    }
    CHECKED.set(Some(Vec::new()));
    let _ended = Ended;
    operations()
}

impl Engine {
    /// Whether other daemons may write to its store.
    pub fn is_shared(&self) -> bool {
        self.store.shared().is_some()
    }

    /// One of a shared store's [values](Shared::value).
    pub fn shared_value(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.store.shared().map_or(Ok(None), |shared| shared.value(name))?)
    }

    /// As [`keep_up`](Self::keep_up), unless this call has done so.
    pub(crate) fn keep_up_once(&self, owner: &Owner, cell: &Cell) -> Result<()> {
        if self.is_shared() && !CHECKED.with_borrow(|checked| checked.iter().any(|users| users.contains(owner))) {
            self.keep_up(owner, cell)?;
            CHECKED.with_borrow_mut(|checked| checked.iter_mut().for_each(|users| users.push(owner.clone())));
        }
        Ok(())
    }

    /// Leaves `cell` with every commit that has been acknowledged, or empty. It takes no lock if it has them already.
    pub(crate) fn keep_up(&self, owner: &Owner, cell: &Cell) -> Result<()> {
        let Some(shared) = self.store.shared() else { return Ok(()) };
        // Even one that is loaded just now, since another thread may have begun that load before this call.
        let known = self.look(owner, cell, |held| Ok(held.revision))?;
        let since = shared.changes(owner, known)?;
        let is_taken_in = |revision: Revision| match &since {
            Since::Unchanged => true,
            Since::Changed(it) => revision.epoch == it.revision.epoch && revision.number >= it.revision.number,
            Since::Unknown => false,
        };
        // The commit may be this daemon's own, and other writers may be waiting for their turn.
        if cell.read().as_ref().is_none_or(|held| is_taken_in(held.revision)) {
            return Ok(());
        }
        let slot = cell.upgradable_read();
        match slot.as_ref().map(|held| held.revision).filter(|&revision| !is_taken_in(revision)) {
            Some(revision) if revision == known => self.take_in(owner, slot, since),
            Some(_) => self.keep_up_in_turn(shared, owner, slot)?,
            None => {}
        }
        Ok(())
    }

    /// As [`keep_up`](Self::keep_up), for a caller who has the user's turn to write.
    pub(crate) fn keep_up_in_turn(&self, shared: &dyn Shared, owner: &Owner, slot: Slot) -> Result<()> {
        let since = shared.changes(owner, slot.as_ref().expect("it is loaded").revision)?;
        self.take_in(owner, slot, since);
        Ok(())
    }

    fn take_in(&self, owner: &Owner, slot: Slot, since: Since) {
        let held = slot.as_ref().expect("it is loaded");
        let changes = match since {
            Since::Unchanged => return,
            Since::Changed(changes) => {
                let revision = changes.revision;
                Landing::of_changes(held, changes, &self.fitted).map(|landing| (landing, revision))
            }
            Since::Unknown => None,
        };
        if changes.as_ref().is_none_or(|(landing, _)| landing.forgets) {
            self.queries.forget(&owner.tenant);
        }
        self.land(owner, slot, changes);
    }

    /// Brings every cached user up to date, so that what was forgotten elsewhere leaves this process too.
    pub fn refresh_cache(&self) -> Result<()> {
        for (owner, revision) in self.revisions(self.cache.owners())? {
            let is_behind = |cell: &Cell| cell.read().as_ref().is_some_and(|held| held.revision != revision);
            if let Some(cell) = self.cache.peek(&owner).filter(|cell| is_behind(cell)) {
                self.keep_up(&owner, &cell)?;
            }
        }
        Ok(())
    }

    /// Rings the [watches](Self::watch) on users who have been written since this was last called.
    pub fn poll_watched(&self) -> Result<()> {
        let revisions = self.revisions(self.watchers.owners())?;
        revisions.into_iter().for_each(|(owner, revision)| self.watchers.ring_if_moved(&owner, revision));
        Ok(())
    }

    /// Each of `owners` with their revision in a shared store. Another store gives none.
    pub fn revisions(&self, owners: Vec<Owner>) -> Result<Vec<(Owner, Revision)>> {
        let Some(shared) = self.store.shared() else { return Ok(Vec::new()) };
        let pages = owners.chunks(USERS_AT_ONCE).map(|page| shared.revisions(page)).collect::<Result<Vec<_>, _>>()?;
        Ok(owners.into_iter().zip(pages.concat()).collect())
    }

    /// Takes in the uses that other daemons have counted, which no revision tells of.
    pub(crate) fn recount_uses(&self, owner: &Owner) -> Result<()> {
        let Some(cell) = self.cache.peek(owner).filter(|_| self.is_shared()) else { return Ok(()) };
        let saved = self.store.load(owner)?.usage;
        if let Some(held) = &*cell.read() {
            let uses = &mut *held.uses.lock();
            for (key, mut usage) in saved {
                usage.add(uses.unsaved.get(&key).copied().unwrap_or_default());
                uses.counts.insert(key, usage);
            }
        }
        Ok(())
    }
}
