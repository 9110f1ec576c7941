//! The links between items, read backwards: from a memory to what points at it, and from a slot to what fills it.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use jiff::civil::Date;
use recalld_core::{
    id::ItemId,
    item::Item,
    memory::{Memory, Slot, Status},
    message::Passage,
};

use super::Holdings;
use crate::index::Doc;

/// The documents under each key, oldest first. A key goes with its last document.
struct Lookup<K>(HashMap<K, BTreeSet<Doc>>);

impl<K> Default for Lookup<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Hash + Eq> Lookup<K> {
    fn set(&mut self, keys: impl IntoIterator<Item = K>, doc: Doc, listed: bool) {
        for key in keys {
            if listed {
                self.0.entry(key).or_default().insert(doc);
            } else if self.0.get_mut(&key).is_some_and(|docs| docs.remove(&doc) && docs.is_empty()) {
                self.0.remove(&key);
            }
        }
    }

    fn get<'a>(&'a self, key: &K) -> impl DoubleEndedIterator<Item = Doc> + use<'a, K> {
        self.0.get(key).into_iter().flatten().copied()
    }
}

#[derive(Default)]
pub(super) struct Lookups {
    linked: Lookup<ItemId>,
    indebted: Lookup<ItemId>,
    doubters: Lookup<ItemId>,
    predecessors: Lookup<ItemId>,
    slots: Lookup<Slot>,
    speakers: Lookup<String>,
    days: Lookup<Date>,
}

impl Lookups {
    /// Puts `item` in each list that it belongs in, or takes it out.
    pub fn set(&mut self, doc: Doc, item: &Item, listed: bool) {
        self.linked.set(item.passages().iter().flat_map(Passage::links), doc, listed);
        self.speakers.set(item.speaker().map(str::to_owned), doc, listed);
        self.days.set([item.day()], doc, listed);
        if let Some(memory) = item.memory() {
            let is_open = matches!(memory.current.status, Status::Active | Status::Pending);
            self.indebted.set(memory.origins().filter_map(|origin| origin.message), doc, listed);
            self.doubters.set(memory.doubts, doc, listed);
            self.predecessors.set(memory.superseded_by, doc, listed);
            self.slots.set(memory.slot.clone().filter(|slot| is_open && !slot.many), doc, listed);
        }
    }
}

impl Holdings {
    /// The messages that state or mention `memory`, oldest first.
    pub fn linked(&self, memory: ItemId) -> impl DoubleEndedIterator<Item = Doc> {
        self.lookups.linked.get(&memory)
    }

    /// The memories of which some part came from `message`.
    pub fn indebted_to(&self, message: ItemId) -> impl Iterator<Item = &Memory> {
        self.lookups.indebted.get(&message).filter_map(|doc| self.entry(doc).item.memory())
    }

    /// The later memories that may replace `memory`.
    pub fn doubters(&self, memory: ItemId) -> impl DoubleEndedIterator<Item = Doc> {
        self.lookups.doubters.get(&memory)
    }

    /// The memories that `memory` directly replaced or absorbed.
    pub fn predecessors(&self, memory: ItemId) -> impl Iterator<Item = &Memory> {
        self.lookups.predecessors.get(&memory).filter_map(|doc| self.entry(doc).item.memory())
    }

    /// The active and pending memories in a slot that holds one value, newest first.
    pub fn in_slot(&self, slot: &Slot) -> impl Iterator<Item = ItemId> {
        self.lookups.slots.get(slot).rev().map(|doc| self.entry(doc).item.id())
    }

    /// The documents of each day on which anything was said, in no order of days.
    pub fn days(&self) -> impl Iterator<Item = &BTreeSet<Doc>> {
        self.lookups.days.0.values()
    }

    pub fn speakers(&self) -> impl Iterator<Item = &str> {
        self.lookups.speakers.0.keys().map(String::as_str)
    }
}
