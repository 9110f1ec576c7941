//! One user's search indexes. Each passage is a row, and both indexes are by row.
//!
//! Rows are only added. Those of an erased or reworded item are left dead, and when most are dead the cache drops the
//! whole index and builds it again.

mod graph;
mod vectors;
mod words;

use std::ops::Range;

use recalld_core::{
    fitted::Fitted,
    head::{add_scaled, dot},
    item::Item,
    rank::Traits,
    text::{Term, is_question, terms},
    vector::normalised,
};
pub(crate) use vectors::{Direction, Vectors};
pub(crate) use words::Words;

/// An item's number in its user's holdings.
pub(crate) type Doc = u32;
/// A passage's number in its user's indexes.
pub(crate) type RowId = u32;

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub doc: Doc,
    pub is_question: bool,
    /// The cosine to the whole item is the sum of its rows' cosines, each times this.
    pub share: f32,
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
    /// Its number of terms.
    pub length: u32,
    pub traits: Traits,
}

#[derive(Default)]
pub(crate) struct Index {
    pub rows: Vec<Row>,
    pub vectors: Vectors,
    pub words: Words,
    dead_rows: usize,
}

impl Index {
    pub fn add(&mut self, doc: Doc, Analysis { passages, mut traits }: Analysis) -> Indexed {
        let first = self.rows.len() as RowId;
        let (mut length, mut new_words) = (0, 0);
        for (terms, direction, is_question, share) in passages {
            length += terms.len() as u32;
            new_words += self.words.add(self.rows.len() as RowId, &terms);
            self.vectors.add(&direction);
            self.rows.push(Row { doc, is_question, share });
        }
        traits.set_new_words(new_words);
        Indexed { rows: first..self.rows.len() as RowId, length, traits }
    }

    pub fn retire(&mut self, indexed: &Indexed) {
        self.dead_rows += indexed.rows.len();
        self.vectors.blank(indexed.rows.clone());
    }

    pub fn is_mostly_dead(&self) -> bool {
        self.dead_rows * 2 > self.rows.len()
    }

    pub fn bytes(&self) -> usize {
        self.rows.capacity() * size_of::<Row>() + self.vectors.bytes() + self.words.bytes()
    }
}
