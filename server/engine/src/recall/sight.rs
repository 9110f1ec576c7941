//! What one recall may see, and how each thing stands at the time that it asks about.
//!
//! It is worked out for each row as that is asked about, so that a large user's other rows cost nothing.

use jiff::Timestamp;
use recalld_core::{
    id::ItemId,
    item::{Filter, Item, Kind},
    memory::{Action, Memory, Status},
    message::{Message, Passage, Role},
};
use rustc_hash::FxHashSet;

use super::Recall;
use crate::{
    holdings::{Entry, Holdings},
    index::{Doc, FEW_ROWS, Footing, Row, RowId},
};

/// A large user's statistics come from so many documents.
const SAMPLED: usize = 256;

/// Whether what a passage says still holds.
#[derive(Clone, Copy)]
pub(super) enum Standing<'a> {
    Current,
    /// This memory of it was replaced or corrected.
    Outdated(&'a Memory),
    /// It states several facts, of which only some hold. It is shown only as those memories, one by one.
    Mixed,
}

/// Documents that follow one another in a thread. Some may be unseen.
pub(super) struct Run<'a> {
    pub thread: usize,
    pub are_turns: bool,
    pub docs: &'a [Doc],
}

pub(super) struct Sight<'a> {
    pub held: &'a Holdings,
    pub as_of: Option<Timestamp>,
    request: &'a Recall,
    now: Timestamp,
    /// The numbers of the projects in reach, unless all are.
    projects: Option<[Option<u32>; 2]>,
    /// Whether an ordinary turn in reach is seen, and an ordinary memory. `None` if that depends on the item.
    ordinary: (Option<bool>, Option<bool>),
    own_thread: Option<usize>,
    excluded: FxHashSet<Doc>,
    /// The documents that are seen, in order, or an even sample if they are many. Each stands for `stride`.
    pub sample: Vec<Doc>,
    pub stride: f32,
    /// Their rows that are seen.
    pub sample_rows: Vec<RowId>,
}

impl<'a> Sight<'a> {
    pub fn new(held: &'a Holdings, request: &'a Recall, own_turns: &[ItemId], now: Timestamp) -> Self {
        let (place, filter) = (&request.scope.place, &request.filter);
        let by_kind = Filter { all_projects: filter.all_projects, kind: filter.kind, ..Filter::default() };
        let ordinary = |kind| match filter.kind.or((!filter.categories.is_empty()).then_some(Kind::Memory)) {
            Some(only) if only != kind => Some(false),
            _ => (*filter == by_kind && request.as_of.is_none()).then_some(true),
        };
        let mut sight = Self {
            held,
            as_of: request.as_of,
            request,
            now,
            projects: (!filter.all_projects).then(|| [&None, &place.project].map(|it| held.project_number(it))),
            ordinary: (ordinary(Kind::Message), ordinary(Kind::Memory)),
            own_thread: held.thread_number(place),
            excluded: own_turns.iter().chain(&request.exclude).filter_map(|&id| held.doc(id)).collect(),
            sample: Vec::new(),
            stride: 1.0,
            sample_rows: Vec::new(),
        };
        if held.index.rows.len() > FEW_ROWS && held.docs() > SAMPLED {
            // The golden ratio keeps the sample from falling in step with turns that alternate.
            let stride = held.docs() as f64 / SAMPLED as f64;
            let docs = (0..SAMPLED).map(|n| ((n as f64 + (n as f64 * 0.618_034).fract()) * stride) as Doc);
            held.fetch(docs.clone());
            sight.take_sample(docs, stride as f32);
        }
        if sight.stride == 1.0 || sight.sample_rows.len() as f32 * sight.stride <= FEW_ROWS as f32 {
            let mut docs = Vec::from_iter(sight.runs().flat_map(|run| run.docs).copied());
            docs.sort();
            sight.take_sample(docs.into_iter(), 1.0);
        }
        sight
    }

    fn take_sample(&mut self, docs: impl Iterator<Item = Doc>, stride: f32) {
        let mut rows = Vec::new();
        let seen = docs.filter(|&doc| {
            let before = rows.len();
            rows.extend(self.rows_of(doc));
            rows.len() > before
        });
        self.sample = seen.collect();
        rows.sort();
        (self.sample_rows, self.stride) = (rows, stride);
    }

    /// Whether the sample is all that is seen.
    pub fn is_small(&self) -> bool {
        self.stride == 1.0
    }

    /// The number of documents that are seen, or an estimate.
    pub fn count(&self) -> usize {
        (self.sample.len() as f32 * self.stride) as usize
    }

    pub fn sample_entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.sample.iter().map(|&doc| self.held.entry(doc))
    }

    /// About what share of a large user's items of a kind is seen. It is infinite if none can be.
    pub fn share(&self, kind: Kind) -> f32 {
        match if kind == Kind::Memory { self.ordinary } else { (self.ordinary.1, self.ordinary.0) } {
            (_, Some(false)) => f32::INFINITY,
            (Some(false), _) => (self.count() as f32 / self.held.count_of(kind) as f32).min(1.0),
            _ => self.count() as f32 / self.held.docs() as f32,
        }
    }

    /// The turns and the memories of each thread in reach, but for a kind of which nothing is seen.
    pub fn runs(&self) -> impl Iterator<Item = Run<'a>> {
        let threads = (0..).zip(&self.held.threads).filter(|&(thread, _)| self.reaches(thread as u32));
        let runs = threads.flat_map(|(thread, all)| {
            [(true, &all.turns), (false, &all.memories)].map(|(are_turns, docs)| Run { thread, are_turns, docs })
        });
        runs.filter(|run| (if run.are_turns { self.ordinary.0 } else { self.ordinary.1 }) != Some(false))
    }

    fn reaches(&self, thread: u32) -> bool {
        self.projects.is_none_or(|projects| projects.contains(&Some(self.held.project_of(thread))))
    }

    #[inline(always)]
    pub fn sees_row(&self, row: RowId) -> bool {
        let Row { doc, thread, footing, .. } = self.held.index.rows[row as usize];
        let known = match footing {
            Footing::Dead => return false,
            Footing::Turn => self.ordinary.0,
            Footing::Memory => self.ordinary.1,
            Footing::WorkingMemory if self.own_thread != Some(thread as usize) => return false,
            Footing::VeiledTurn | Footing::WorkingMemory | Footing::UnusualMemory => None,
        };
        self.reaches(thread)
            && !self.excluded.contains(&doc)
            && known.unwrap_or_else(|| self.admits(&self.held.entry(doc).item, row))
    }

    #[cold]
    fn admits(&self, item: &Item, row: RowId) -> bool {
        let is_open = match item.memory().map_or(Status::Active, |memory| self.status(memory)) {
            Status::Active | Status::Superseded => true,
            Status::Archived => self.request.include_archived,
            Status::Pending => false,
        };
        let hides = |memory: &Memory| memory.hides_sources(self.now) && self.status(memory) != Status::Active;
        is_open
            && self.as_of.is_none_or(|then| item.time() <= then)
            && self.request.filter.passes(&self.request.scope.place, item)
            && (self.held.index.rows[row as usize].footing != Footing::VeiledTurn
                || !self.passage(row).links().filter_map(|id| self.held.memory(id)).any(hides))
    }

    /// Whether any of a document's rows is seen.
    pub fn sees(&self, doc: Doc) -> bool {
        self.rows_of(doc).next().is_some()
    }

    /// The rows of `doc` that are seen.
    pub fn rows_of(&self, doc: Doc) -> impl Iterator<Item = RowId> + Clone {
        self.held.live(doc).map_or(0..0, |entry| entry.indexed.rows.clone()).filter(|&row| self.sees_row(row))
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
