//! The active memories that outlast a session, kept in order of importance for the profile and the instructions.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use recalld_core::{
    id::ProjectId,
    memory::{Category, Memory, Status, Tier},
    scope::Place,
};

use super::{Entry, Holdings};
use crate::index::Doc;

/// One sort of lasting memory. A provisional one is on no shelf, unless it is an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shelf {
    Instructions,
    /// The other long-term memories.
    Profile,
}

/// The greater, the more important.
type Worth = (bool, u8, Timestamp, Doc);

#[derive(Default)]
pub(super) struct Shelves(HashMap<(Option<ProjectId>, Shelf), BTreeSet<Worth>>);

impl Shelves {
    /// Puts a memory on its shelf, or takes it off.
    pub fn set(&mut self, doc: Doc, memory: &Memory, listed: bool) {
        let shelf = match (memory.current.status, memory.tier, memory.category) {
            (Status::Active, Tier::Provisional | Tier::LongTerm, Category::Instruction) => Shelf::Instructions,
            (Status::Active, Tier::LongTerm, _) => Shelf::Profile,
            _ => return,
        };
        let shelved = self.0.entry((memory.place.project.clone(), shelf)).or_default();
        let worth = (memory.pinned, memory.importance, memory.confirmed_at, doc);
        _ = if listed { shelved.insert(worth) } else { shelved.remove(&worth) };
    }
}

impl Holdings {
    /// The `count` most important memories on `shelves` that `place` sees and are `wanted`, the most important first.
    pub fn shelved(
        &self,
        place: &Place,
        shelves: &[Shelf],
        count: usize,
        wanted: impl Fn(&Memory) -> bool,
    ) -> Vec<&Entry> {
        let projects = [None].into_iter().chain(place.project.clone().map(Some));
        let keys = projects.flat_map(|project| shelves.iter().map(move |&shelf| (project.clone(), shelf)));
        let is_wanted = |(.., doc): &&Worth| self.entry(*doc).item.memory().is_some_and(&wanted);
        let shelves = keys.filter_map(|key| self.shelves.0.get(&key));
        let mut found = Vec::from_iter(shelves.flat_map(|shelf| shelf.iter().rev().filter(is_wanted).take(count)));
        found.sort_by(|a, b| b.cmp(a));
        found.into_iter().take(count).map(|&(.., doc)| self.entry(doc)).collect()
    }
}
