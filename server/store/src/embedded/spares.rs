//! The key slots that no record uses. Only the writer touches them.
//!
//! They form a stack, stored in pages in the tree and changed in the same batch as the records. The ledger gives the
//! number of slots that the store has ever used, and how many pages at the stack's bottom are known to be zeroed.
//! Only the slots above those pages can hold a key, and in a running store each holds a fresh one. After a crash they
//! may hold the key of an erased record or of a write that never landed, so opening overwrites them all.

use super::{
    error::damaged,
    keys::{FreshKey, KeyFile, Slot},
    layout::{self, LEDGER, malformed},
    tree::{Change, Tree},
};
use crate::StoreError;

/// Slots in a page. Each commit rewrites the top page, so it is small.
const PAGE: usize = 64;
/// How many keys to ready beyond the need, which spreads that sync over as many records.
const STOCK: usize = 1024;

#[derive(Default)]
pub struct Spares {
    /// Every slot from here on is unused, and outside the stack.
    high_water: Slot,
    zeroed_pages: u64,
    /// Also noted in the key file, which shows when the tree has gone back in time.
    commits: u64,
    /// The stack above the zeroed pages.
    ready: Vec<FreshKey>,
    /// How much of `ready` is the same in the tree.
    saved: usize,
    /// The number of pages in the tree.
    saved_pages: u64,
}

impl Spares {
    /// The ledger and the stack of a new tree, in which the slots below `high_water` are used but for `unused`.
    pub fn first_changes(high_water: Slot, unused: &[Slot], commits: u64) -> Vec<Change> {
        Self { high_water, commits, ..Self::default() }.save(unused)
    }

    pub fn commits_in(ledger: &[u8]) -> Option<u64> {
        layout::decode(ledger).ok().map(|[_, _, commits]| commits)
    }

    pub fn commits(&self) -> u64 {
        self.commits
    }

    /// Refuses a tree that has gone back in time.
    pub fn check(tree: &Tree, keys: &KeyFile) -> Result<(), StoreError> {
        let commits = tree.get(LEDGER)?.and_then(|ledger| Self::commits_in(&ledger)).ok_or_else(malformed)?;
        // sled silently drops all that follows a damaged place in its log. A sweep would destroy those records' keys.
        match keys.commits()?.saturating_sub(commits) {
            0 => Ok(()),
            lost => Err(damaged(format!("sled has lost its latest commits ({lost} or more)"))),
        }
    }

    /// Whether a slot has ever been handed out. A damaged record may name any number.
    pub fn has_issued(&self, slot: Slot) -> bool {
        slot < self.high_water
    }

    /// Reads the top of the stack, and destroys every key that no record uses.
    pub fn sweep(tree: &Tree, keys: &KeyFile) -> Result<Self, StoreError> {
        Self::check(tree, keys)?;
        let [high_water, zeroed_pages, commits] = layout::decode(&tree.get(LEDGER)?.ok_or_else(malformed)?)?;
        keys.truncate(high_water)?;
        let mut spares = Self { high_water, zeroed_pages, commits, saved_pages: zeroed_pages, ..Self::default() };
        let mut loose = Vec::new();
        while let Some(page) = tree.get(&layout::spare_page(spares.saved_pages))? {
            loose.extend(layout::decode_all(&page)?);
            spares.saved_pages += 1;
        }
        spares.reclaim(loose, tree, keys)?;
        Ok(spares)
    }

    /// Has `count` keys ready, at the cost of a sync or two if they were not.
    pub fn reserve(&mut self, count: usize, tree: &Tree, keys: &KeyFile) -> Result<(), StoreError> {
        if self.ready.len() >= count {
            return Ok(());
        }
        let wanted = count + STOCK - self.ready.len();
        let pages = self.zeroed_pages.min(wanted.div_ceil(PAGE) as u64);
        let mut reused = Vec::new();
        if pages > 0 {
            for page in self.zeroed_pages - pages..self.zeroed_pages {
                reused.extend(layout::decode::<PAGE>(&tree.get(&layout::spare_page(page))?.ok_or_else(malformed)?)?);
            }
            // The ledger gives these pages up before they hold keys, or a sweep would pass over them.
            self.zeroed_pages -= pages;
            tree.commit(vec![self.ledger()])?;
            self.ready.splice(..0, keys.rekey(&reused)?);
            self.saved += reused.len();
        }
        let end = self.high_water + wanted.saturating_sub(reused.len()) as u64;
        self.ready.extend(keys.rekey(&Vec::from_iter((self.high_water..end).rev()))?);
        self.high_water = end;
        Ok(())
    }

    /// Takes a key that `reserve` readied.
    pub fn take(&mut self) -> FreshKey {
        let key = self.ready.pop().expect("the writer reserves a key for each record");
        self.saved = self.saved.min(self.ready.len());
        key
    }

    /// The changes that record the keys taken, and put `freed` on the stack. Commit them, then call `reclaim`.
    pub fn save(&mut self, freed: &[Slot]) -> Vec<Change> {
        let unchanged = self.saved / PAGE;
        let first = self.zeroed_pages + unchanged as u64;
        let top = self.ready[unchanged * PAGE..].iter().map(FreshKey::slot).chain(freed.iter().copied());
        let top = Vec::from_iter(top);
        let end = first + top.len().div_ceil(PAGE) as u64;

        self.commits += 1;
        let mut changes = vec![self.ledger()];
        for (page, slots) in (first..).zip(top.chunks(PAGE)) {
            changes.push((layout::spare_page(page), Some(layout::encode(slots.iter().copied()))));
        }
        changes.extend((end..self.saved_pages).map(|page| (layout::spare_page(page), None)));
        (self.saved, self.saved_pages) = (self.ready.len(), end);
        changes
    }

    /// Destroys the keys in `freed`, which the tree already has at the top of the stack.
    pub fn reclaim(&mut self, mut freed: Vec<Slot>, tree: &Tree, keys: &KeyFile) -> Result<(), StoreError> {
        keys.note_commits(self.commits)?;
        let spare = self.ready.len() + freed.len();
        if spare > 4 * STOCK {
            // Most become zeroed pages, so that neither memory nor the next sweep grows with an erasure.
            freed.splice(..0, self.ready.drain(..).map(|key| key.slot()));
            let pages = (spare - STOCK) / PAGE;
            keys.zero(&freed[..pages * PAGE])?;
            freed.drain(..pages * PAGE);
            self.zeroed_pages += pages as u64;
            tree.commit(vec![self.ledger()])?;
        }
        self.ready.extend(keys.rekey(&freed)?);
        self.saved = self.ready.len();
        Ok(())
    }

    fn ledger(&self) -> Change {
        (LEDGER.to_vec(), Some(layout::encode([self.high_water, self.zeroed_pages, self.commits])))
    }
}
