//! What one recall may see, and how each thing stands at the time that it asks about.

use std::ops::Range;

use jiff::Timestamp;
use recalld_core::{
    id::ItemId,
    item::{Filter, Item},
    memory::{Action, Memory, Status},
    message::{Message, Passage, Role},
};

use super::Recall;
use crate::{
    holdings::Holdings,
    index::{Doc, RowId},
};

/// Whether what a passage says still holds.
#[derive(Clone, Copy)]
pub(super) enum Standing<'a> {
    Current,
    /// This memory of it was replaced or corrected.
    Outdated(&'a Memory),
    /// It states several facts, of which only some hold. It is shown only as those memories, one by one.
    Mixed,
}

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
        let (place, filter) = (&request.scope.place, &request.filter);
        let by_project_alone = *filter == Filter { all_projects: filter.all_projects, ..Filter::default() };
        let in_reach: Vec<bool> =
            held.threads.iter().map(|thread| filter.all_projects || place.sees(&thread.place)).collect();
        for (_, entry) in held.entries().filter(|(_, entry)| in_reach[entry.thread]) {
            let is_said = request.as_of.is_none_or(|then| entry.card.time <= then);
            if is_said && ((entry.card.is_plain && by_project_alone) || sight.admits(request, &entry.item)) {
                sight.set(entry.indexed.rows.clone(), true);
            }
        }
        let unusual = held.entries().filter(|(_, entry)| !entry.card.is_plain);
        for memory in unusual.filter_map(|(_, entry)| entry.item.memory()) {
            if memory.hides_sources(now) && sight.status(memory) != Status::Active {
                sight.hide_sources(memory.id);
            }
        }
        for entry in own_turns.iter().chain(&request.exclude).filter_map(|&id| held.get(id)) {
            sight.set(entry.indexed.rows.clone(), false);
        }
        sight.rows = marked(&sight.sees_row);
        sight.rows.iter().for_each(|&row| sight.sees[held.index.rows[row as usize].doc as usize] = true);
        sight.docs = marked(&sight.sees);
        sight
    }

    fn admits(&self, request: &Recall, item: &Item) -> bool {
        let is_open = match item.memory().map_or(Status::Active, |memory| self.status(memory)) {
            Status::Active | Status::Superseded => true,
            Status::Archived => request.include_archived,
            Status::Pending => false,
        };
        is_open && request.filter.passes(&request.scope.place, item)
    }

    fn hide_sources(&mut self, memory: ItemId) {
        for entry in self.held.linked(memory).map(|doc| self.held.entry(doc)) {
            for (row, passage) in entry.indexed.rows.clone().zip(entry.item.passages()) {
                self.sees_row[row as usize] &= passage.links().all(|id| id != memory);
            }
        }
    }

    fn set(&mut self, rows: Range<RowId>, seen: bool) {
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

    /// How a passage stands, by the memories that it states or, as the assistant's echo, repeats.
    pub fn standing(&self, message: &Message, passage: &Passage) -> Standing<'a> {
        let facts = if message.role == Role::User { &passage.states } else { &passage.mentions };
        let facts = || facts.iter().filter_map(|&id| self.held.memory(id));
        match facts().find(|memory| self.outdates(memory, message)) {
            None => Standing::Current,
            Some(_) if message.role == Role::User && !facts().all(|memory| self.outdates(memory, message)) => {
                Standing::Mixed
            }
            Some(memory) => Standing::Outdated(memory),
        }
    }

    /// A memory's words at the time asked about.
    pub fn words(&self, memory: &'a Memory) -> &'a str {
        self.as_of.map_or(memory.content(), |then| memory.content_as_of(then))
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
        line.find(|memory| self.status(memory) != Status::Superseded && memory.current.action != Action::Merged)
            .filter(|memory| self.status(memory) == Status::Active)
    }
}

/// The positions that are true.
fn marked(flags: &[bool]) -> Vec<u32> {
    let mut positions = Vec::with_capacity(flags.len());
    positions.extend((0..).zip(flags).filter(|(_, flag)| **flag).map(|(position, _)| position));
    positions
}
