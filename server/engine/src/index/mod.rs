//! One user's search indexes. Each passage is a row, and both indexes are by row.
//!
//! Rows are only added. Those of an erased or reworded item are left dead, and when most are dead the cache drops the
//! whole index and builds it again.

mod best;
mod clusters;
mod vectors;
mod words;

use std::ops::Range;

pub(crate) use best::best;
use clusters::Clusters;
use recalld_core::{
    fitted::Fitted,
    head::{add_scaled, dot},
    item::{Item, Kind},
    message::Role,
    rank::Traits,
    text::{Term, is_question, terms},
    vector::normalised,
};
pub(crate) use vectors::{Direction, Vectors};
pub(crate) use words::Words;

use crate::holdings::{Hand, Voice};

/// An item's number in its user's holdings.
pub(crate) type Doc = u32;
/// A passage's number in its user's indexes.
pub(crate) type RowId = u32;

/// Up to this many rows, reading them all is about as quick as choosing which to read.
pub(crate) const FEW_ROWS: usize = 16_384;

/// What a row is part of, as far as that decides who sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Footing {
    Dead,
    /// Every recall in reach of these two sees them, unless it has a filter.
    Turn,
    Memory,
    /// A turn that is tied to a memory which may hide its sources.
    VeiledTurn,
    /// It is its session's alone.
    WorkingMemory,
    /// A memory that is closed, or will expire.
    UnusualMemory,
}

impl Footing {
    pub fn is_memory(self) -> bool {
        matches!(self, Self::Memory | Self::WorkingMemory | Self::UnusualMemory)
    }
}

/// All that a walk over a posting list needs to know of a row, so that it follows no pointer.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub doc: Doc,
    pub thread: u32,
    pub footing: Footing,
    /// Its item's number of terms, or the most that fit.
    pub length: u16,
    pub is_question: bool,
    pub hand: Hand,
}

/// An item's text, worked through. Making it is most of the cost of indexing, and needs no lock.
pub(crate) struct Analysis {
    passages: Vec<(Vec<Term>, Direction, bool, f32)>,
    traits: Traits,
}

impl Analysis {
    pub fn new(item: &Item, fitted: &Fitted) -> Self {
        let dimensions = item.passages().first().map_or(0, |passage| passage.vector.components().len());
        let (mut whole, mut whole_centred) = (vec![0.0; dimensions], vec![0.0; dimensions]);
        let mut passages: Vec<_> = (item.passages().iter())
            .map(|passage| {
                let text = &item.content()[passage.span.clone()];
                let (terms, unit) = (terms(text), passage.vector.unit());
                let centred = fitted.calibration.centre(&unit);
                let weight = (terms.len() as f32 + 0.5).sqrt();
                add_scaled(&mut whole, &unit, weight);
                add_scaled(&mut whole_centred, &centred, weight);
                (terms, Direction::new(&centred), is_question(text), weight)
            })
            .collect();
        let length = dot(&whole_centred, &whole_centred).sqrt().max(1e-6);
        passages.iter_mut().for_each(|(.., weight)| *weight /= length);
        let words = passages.iter().flat_map(|(terms, ..)| terms).filter(|term| !term.is_pair()).count();
        Self { traits: Traits::new(item, || normalised(whole), &fitted.topics, words), passages }
    }
}

/// Where an item is in the indexes.
pub(crate) struct Indexed {
    pub rows: Range<RowId>,
    pub traits: Traits,
}

#[derive(Default)]
pub(crate) struct Index {
    pub rows: Vec<Row>,
    /// By row. The cosine to a whole item is the sum of its rows' cosines, each times this.
    pub shares: Vec<f32>,
    pub vectors: Vectors,
    pub words: Words,
    /// The turns' rows and the memories', once there are more than a few.
    clusters: Option<[Clusters; 2]>,
    dead_rows: usize,
}

impl Index {
    /// Adds an item's rows, with no thread or hand until they are [marked](Self::mark).
    pub fn add(&mut self, doc: Doc, kind: Kind, Analysis { passages, mut traits }: Analysis) -> Indexed {
        let (first, hand) =
            (self.rows.len() as RowId, Hand { role: Role::User, voice: Voice::of(None), guides: false });
        let length = passages.iter().map(|(terms, ..)| terms.len()).sum::<usize>().try_into().unwrap_or(u16::MAX);
        let (footing, mut new_words) = (if kind == Kind::Memory { Footing::Memory } else { Footing::Turn }, 0);
        for (terms, direction, is_question, share) in passages {
            new_words += self.words.add(self.rows.len() as RowId, &terms);
            self.vectors.add(&direction);
            self.shares.push(share);
            self.rows.push(Row { doc, thread: 0, footing, length, is_question, hand });
        }
        if self.rows.len() > FEW_ROWS {
            self.cluster(if self.clusters.is_some() { first } else { 0 });
        }
        traits.set_new_words(new_words);
        Indexed { rows: first..self.rows.len() as RowId, traits }
    }

    fn cluster(&mut self, from: RowId) {
        let clusters = self.clusters.get_or_insert_with(|| [(); 2].map(|()| Clusters::new(self.vectors.dimensions())));
        for (row, Row { footing, .. }) in (from..).zip(&self.rows[from as usize..]) {
            if *footing != Footing::Dead {
                clusters[usize::from(footing.is_memory())].add(row, &self.vectors);
            }
        }
    }

    pub fn mark(&mut self, indexed: &Indexed, mark: impl Fn(&mut Row)) {
        self.rows[indexed.rows.start as usize..indexed.rows.end as usize].iter_mut().for_each(mark);
    }

    /// Starts fetching scattered rows from memory all at once, which is several times quicker than one after another.
    pub fn fetch(&self, rows: impl Iterator<Item = RowId>) {
        std::hint::black_box(rows.fold(0, |all, row| all ^ self.rows[row as usize].doc));
    }

    pub fn retire(&mut self, indexed: &Indexed) {
        self.dead_rows += indexed.rows.len();
        self.mark(indexed, |row| row.footing = Footing::Dead);
        self.vectors.blank(indexed.rows.clone());
    }

    /// About the `wanted` rows of a kind that are nearest to `query`, found by a look at `read` of them. They come in
    /// no order, each with a guess at its cosine. Nothing if the user has few rows.
    pub fn near(&self, query: &Direction, kind: Kind, read: usize, wanted: usize) -> Option<Vec<(f32, RowId)>> {
        let (clusters, mut times) = (&self.clusters.as_ref()?[usize::from(kind == Kind::Memory)], 1);
        loop {
            let mut near = clusters.near(query, read * times, wanted * times);
            let is_all = near.len() < wanted * times;
            self.fetch(near.iter().map(|&(_, row)| row));
            near.retain(|&(_, row)| self.rows[row as usize].footing != Footing::Dead);
            if is_all || 2 * near.len() >= wanted {
                return Some(near);
            }
            // Much that was like the query has been erased.
            times *= 4;
        }
    }

    pub fn is_mostly_dead(&self) -> bool {
        self.dead_rows * 2 > self.rows.len()
    }

    pub fn bytes(&self) -> usize {
        let clusters: usize = self.clusters.iter().flatten().map(|clusters| clusters.bytes(&self.vectors)).sum();
        clusters + self.rows.capacity() * (size_of::<Row>() + 4) + self.vectors.bytes() + self.words.bytes()
    }
}
