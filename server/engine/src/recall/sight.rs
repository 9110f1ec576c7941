//! What one recall may see, and how each thing stands at the time that it asks about.

use jiff::Timestamp;
use recalld_core::{
    id::ItemId,
    memory::{Memory, Status},
    message::{Message, Passage},
};

use super::Recall;
use crate::{
    holdings::Holdings,
    index::{Doc, RowId},
};

pub(super) struct Sight<'a> {
    pub held: &'a Holdings,
    pub as_of: Option<Timestamp>,
    now: Timestamp,
    /// By document: whether any of its rows is seen.
    pub sees: Vec<bool>,
    /// The documents that are seen, in order.
    pub docs: Vec<Doc>,
    /// By row.
    pub sees_row: Vec<bool>,
    /// The rows that are seen, in order.
    pub rows: Vec<RowId>,
}

impl<'a> Sight<'a> {
    pub fn new(held: &'a Holdings, request: &Recall, own_turns: &[ItemId], now: Timestamp) -> Self {
        let (sees, sees_row) = (vec![false; held.docs()], vec![false; held.index.rows.len()]);
        let mut sight = Self { held, as_of: request.as_of, now, sees, docs: Vec::new(), sees_row, rows: Vec::new() };
        let mut hiding = Vec::new();
        for (_, entry) in held.entries() {
            let item = &entry.item;
            let status = item.memory().map_or(Status::Active, |memory| sight.status(memory));
            hiding.extend(
                item.memory()
                    .filter(|memory| status != Status::Active && memory.hides_sources(now))
                    .map(|memory| memory.id),
            );
            let is_open = status != Status::Pending && (status != Status::Archived || request.include_archived);
            if is_open
                && request.as_of.is_none_or(|then| item.time() <= then)
                && request.filter.passes(&request.scope.place, item)
            {
                sight.set(entry.indexed.rows.clone(), true);
            }
        }
        for memory in hiding {
            for entry in held.linked(memory).map(|doc| held.entry(doc)) {
                let hidden = entry
                    .indexed
                    .rows
                    .clone()
                    .zip(entry.item.passages())
                    .filter(|(_, passage)| passage.links().any(|id| id == memory));
                hidden.for_each(|(row, _)| sight.sees_row[row as usize] = false);
            }
        }
        for entry in own_turns.iter().chain(&request.exclude).filter_map(|&id| held.get(id)) {
            sight.set(entry.indexed.rows.clone(), false);
        }
        sight.rows = (0..).zip(&sight.sees_row).filter(|(_, seen)| **seen).map(|(row, _)| row).collect();
        sight.rows.iter().for_each(|&row| sight.sees[held.index.rows[row as usize].doc as usize] = true);
        sight.docs = (0..).zip(&sight.sees).filter(|(_, seen)| **seen).map(|(doc, _)| doc).collect();
        sight
    }

    fn set(&mut self, rows: std::ops::Range<RowId>, seen: bool) {
        self.sees_row[rows.start as usize..rows.end as usize].fill(seen);
    }

    /// The rows of `doc` that are seen.
    pub fn rows_of(&self, doc: Doc) -> impl Iterator<Item = RowId> + Clone {
        self.held.entry(doc).indexed.rows.clone().filter(|&row| self.sees_row[row as usize])
    }

    pub fn passage(&self, row: RowId) -> &'a Passage {
        let entry = self.held.entry(self.held.index.rows[row as usize].doc);
        &entry.item.passages()[(row - entry.indexed.rows.start) as usize]
    }

    pub fn status(&self, memory: &Memory) -> Status {
        self.as_of.map_or_else(|| memory.status(self.now), |then| memory.status_as_of(then))
    }

    /// Whether what `message` said of `memory` has since been replaced, or corrected by a caller.
    pub fn outdates(&self, memory: &Memory, message: &Message) -> bool {
        let corrected = memory
            .edited_at
            .is_some_and(|edit| message.recorded_at <= edit && self.as_of.is_none_or(|then| edit <= then));
        corrected || self.status(memory) == Status::Superseded
    }

    /// The memory whose replacement or correction makes the passage outdated, if every fact in it is.
    pub fn outdated_by(&self, message: &Message, passage: &Passage) -> Option<&'a Memory> {
        let mut stated = passage.states.iter().filter_map(|&id| self.held.memory(id));
        let first = stated.next().filter(|memory| self.outdates(memory, message))?;
        stated.all(|memory| self.outdates(memory, message)).then_some(first)
    }

    /// The messages that are seen to state `memory` as it stands, newest first, each with the row that does.
    pub fn sources(&self, memory: &'a Memory) -> impl Iterator<Item = (Doc, RowId)> {
        let superseded = self.status(memory) == Status::Superseded;
        self.held.linked(memory.id).rev().filter_map(move |doc| {
            let message =
                self.held.entry(doc).item.message().filter(|message| superseded || !self.outdates(memory, message))?;
            let first = self.held.entry(doc).indexed.rows.start;
            let row =
                self.rows_of(doc).find(|row| message.passages[(row - first) as usize].states.contains(&memory.id))?;
            Some((doc, row))
        })
    }

    /// What holds in place of `memory`: its latest successor, or itself if it was only corrected.
    pub fn replacement(&self, memory: &'a Memory) -> Option<&'a Memory> {
        let mut line = [memory].into_iter().chain(memory.successors(|id| self.held.memory(id)));
        line.find(|memory| {
            self.status(memory) != Status::Superseded && memory.current.action != recalld_core::memory::Action::Merged
        })
        .filter(|memory| self.status(memory) == Status::Active)
    }
}
