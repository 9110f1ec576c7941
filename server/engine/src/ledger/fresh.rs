//! The memories that the write in hand has added, which are in no index yet.

use std::collections::HashMap;

use recalld_core::{
    id::ItemId,
    memory::{Memory, Slot},
};

use super::is_open;
use crate::{draft::Draft, holdings::Pool, index::Direction};

/// A list that sheds its closed entries each time it doubles, so a value replaced many times leaves it short.
struct Shedding<T> {
    entries: Vec<T>,
    after_last_shed: usize,
}

impl<T> Default for Shedding<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), after_last_shed: 0 }
    }
}

impl<T> Shedding<T> {
    fn push(&mut self, entry: T, stays: impl Fn(&T) -> bool) {
        if self.entries.len() > 2 * self.after_last_shed {
            self.entries.retain(stays);
            self.after_last_shed = self.entries.len();
        }
        self.entries.push(entry);
    }
}

#[derive(Default)]
pub(super) struct Fresh {
    pools: HashMap<Pool, Shedding<(ItemId, Direction)>>,
    slots: HashMap<Slot, Shedding<ItemId>>,
}

impl Fresh {
    pub fn add(&mut self, draft: &Draft, memory: &Memory, direction: &Direction) {
        let open = |id: &ItemId| draft.memory(*id).is_some_and(|memory| is_open(memory, draft));
        for pool in Pool::of(memory).chain([Pool::All]) {
            let keeps_all = pool == Pool::All;
            self.pools.entry(pool).or_default().push((memory.id, direction.clone()), |(id, _)| keeps_all || open(id));
        }
        if let Some(slot) = memory.slot.clone().filter(|slot| !slot.many) {
            self.slots.entry(slot).or_default().push(memory.id, open);
        }
    }

    /// Some may have left the pool since.
    pub fn pool(&self, pool: &Pool) -> &[(ItemId, Direction)] {
        self.pools.get(pool).map_or(&[], |list| &list.entries)
    }

    /// Those in a slot that holds one value, newest first. Some may have been replaced since.
    pub fn in_slot(&self, slot: &Slot) -> impl Iterator<Item = ItemId> {
        self.slots.get(slot).into_iter().flat_map(|list| list.entries.iter().rev().copied())
    }
}
