//! Builds a store's sled and key file anew in a folder beside them, with no dead bytes and no unused slots.
//!
//! sled reuses space but hardly ever returns it, and cannot write around a page that it cannot read. A copy cures both.
//! Records stay sealed as they are, and only their slots' numbers change. `swap` puts the copy in place.

use std::path::{Path, PathBuf};

use super::{
    error::damaged,
    files::{self, ASIDE, REBUILDING},
    keys::{KeyFile, Slot, slot_of},
    layout::{self, LEDGER, STORE_ID},
    scan::Cursor,
    spares::Spares,
    swap,
    tree::{Change, Tree},
};
use crate::StoreError;

pub struct Rebuild {
    folder: PathBuf,
    tree: Tree,
    /// For each new slot, the old one whose key it gets, or `None` if its record has changed since it was copied.
    slots: Vec<Option<Slot>>,
    commits: u64,
    /// The runs of pages that could not be read, and are missing from the copy.
    pub gaps: usize,
}

impl Rebuild {
    pub fn start(dir: &Path) -> Result<Self, StoreError> {
        swap::discard(dir)?;
        let folder = dir.join(REBUILDING);
        Ok(Self { tree: Tree::create(&folder)?, folder, slots: Vec::new(), commits: 0, gaps: 0 })
    }

    /// Rebuilds a tree that nobody else is using, with the changes of its journal, and commits to the copy.
    pub fn at_once(dir: &Path, tree: &Tree, keys: &KeyFile, journal: Vec<Change>) -> Result<(), StoreError> {
        let mut rebuild = Self::start(dir)?;
        let mut cursor = Cursor::default();
        while let Some(step) = tree.step(&mut cursor)? {
            rebuild.gaps += step.gaps;
            rebuild.take(step.entries)?;
        }
        rebuild.take(journal)?;
        rebuild.finish(keys)?;
        Ok(swap::commit(dir)?)
    }

    /// Copies entries of the old tree, or changes to those that were copied.
    pub fn take(&mut self, changes: Vec<Change>) -> Result<(), StoreError> {
        let mut kept = Vec::with_capacity(changes.len());
        for (key, mut value) in changes {
            if key == LEDGER {
                self.commits = value.as_deref().and_then(Spares::commits_in).unwrap_or(self.commits);
            }
            if layout::is_bookkeeping(&key) {
                continue;
            }
            let sealed = value.as_mut().filter(|_| layout::is_sealed(&key));
            if let Some(slot) = sealed.and_then(|sealed| sealed.first_chunk_mut()) {
                self.slots.push(Some(Slot::from_be_bytes(*slot)));
                *slot = (self.slots.len() as Slot - 1).to_be_bytes();
            }
            kept.push((key, value));
        }
        self.tree.watched(|| {
            self.tree.apply(kept, |key, outdated| {
                if let Some(slot) = slot_of(outdated).ok().filter(|_| layout::is_sealed(key)) {
                    self.slots[slot as usize] = None;
                }
            })
        })
    }

    /// Has sled write its snapshot now, so that it need not read the whole copy while requests wait.
    pub fn settle(self) -> Result<Self, StoreError> {
        drop(self.tree);
        Ok(Self { tree: Tree::open(&self.folder)?, ..self })
    }

    /// Makes the copy whole and durable. Its keys are written last, so no erasure must come between this and the swap.
    pub fn finish(self, keys: &KeyFile) -> Result<(), StoreError> {
        if self.gaps > 0 {
            if self.slots.is_empty() {
                return Err(damaged("sled can read none of its records"));
            }
            tracing::error!(gaps = self.gaps, "sled has unreadable pages; they are set aside in a damaged-* folder");
            files::create_private_dir(&self.folder.join(ASIDE))?;
            keys.copy_without(&self.folder.join(ASIDE), self.slots.iter().flatten().copied().collect())?;
            files::sync_dir(&self.folder.join(ASIDE))?;
        }
        let unused = (0..).zip(&self.slots).filter_map(|(slot, old)| old.is_none().then_some(slot));
        let commits = self.commits.max(keys.commits()?);
        let mut changes = Spares::first_changes(self.slots.len() as Slot, &Vec::from_iter(unused), commits);
        changes.push((STORE_ID.to_vec(), Some(keys.id()?.to_vec())));
        self.tree.watched(|| self.tree.apply(changes, |_, _| {}))?;
        keys.copy_renumbered(&self.folder, &self.slots)?;
        Ok(files::sync_dir(&self.folder)?)
    }
}
