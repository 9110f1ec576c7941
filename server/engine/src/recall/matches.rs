//! BM25 of the documents and the sessions that have the query's terms.
//!
//! The rarest terms are followed through all that is seen. In a large sight the commonest may not fit the budget for
//! that: they say little of where to look, so they are counted later, and only around the best candidates.

use std::ops::Range;

use recalld_core::text::Term;

use super::{sight::Sight, tally::Tally};
use crate::{
    holdings::Hand,
    index::{Doc, Row, RowId, Words},
};

/// A set of the query's terms, one bit each. A longer query is matched on its rarest.
pub(super) type Terms = u64;
/// BM25's saturation, and how much of an item's length it corrects for.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.5;
/// A pasted document counts as at most this many usual items long, so that a fact inside it can still win.
const LONGEST: f32 = 4.0;
/// A common term's rarity is estimated from so many runs of its postings, each so long.
const RUNS: usize = 4;
const RUN: usize = 256;

#[derive(Clone, Copy, Default)]
struct OfDoc {
    score: f32,
    terms: Terms,
    /// Its thread and its hand, once it has a term.
    said: Option<(u32, Hand)>,
}

#[derive(Clone, Copy, Default)]
struct OfThread {
    score: f32,
    /// Its documents that have the term in hand.
    count: f32,
}

/// One of the query's terms that something seen has.
#[derive(Clone, Copy)]
struct Found<'a> {
    rows: &'a [RowId],
    /// Among documents and among threads, each times the term's weight in the query.
    rarities: (f32, f32),
}

pub(super) struct Matches<'a> {
    sight: &'a Sight<'a>,
    /// By bit.
    found: Vec<Found<'a>>,
    /// The bits from this one on are those of the terms that were put off.
    first_common: usize,
    /// The rarities of all of the query's terms together.
    total: f32,
    usual_length: f32,
    docs: Tally<OfDoc>,
    threads: Tally<OfThread>,
    /// The greatest score of a document, and of a thread.
    best: (f32, f32),
    /// The documents that have the term in hand, each with a row of it and a count, and their threads.
    having: (Vec<(Row, f32)>, Vec<u32>),
}

impl<'a> Matches<'a> {
    /// It follows about `budget` postings, or the rarest term's if those are more.
    pub fn new(sight: &'a Sight<'a>, terms: &[(Term, f32)], mut budget: usize) -> Self {
        let held = sight.held;
        let lengths = sight.sample_entries().filter_map(|entry| entry.indexed.rows.clone().next());
        let lengths = lengths.map(|row| f32::from(held.index.rows[row as usize].length.min(500)));
        let mut terms = Vec::from_iter(terms.iter().map(|&(term, weight)| (held.index.words.rows(term), weight, term)));
        terms.sort_by_key(|(rows, ..)| (rows.is_empty(), rows.len()));
        let expected = terms.iter().map(|(rows, ..)| rows.len()).sum::<usize>().min(budget).min(held.docs());
        let mut matches = Self {
            sight,
            found: Vec::new(),
            first_common: 0,
            total: 0.0,
            usual_length: (lengths.sum::<f32>() / sight.sample.len() as f32).max(1.0),
            docs: Tally::new(held.docs(), expected),
            threads: Tally::new(held.threads.len(), expected),
            best: (1e-6, 1e-6),
            having: (Vec::with_capacity(expected), Vec::with_capacity(expected.min(held.threads.len()))),
        };
        for (rows, weight, term) in terms {
            if matches.found.len() == Terms::BITS as usize {
                break;
            }
            let is_common = !matches.found.is_empty() && rows.len() > budget.max(RUNS * RUN);
            budget = budget.saturating_sub(rows.len());
            if is_common {
                rows.chunks(rows.len().div_ceil(RUNS)).for_each(|part| matches.count(&part[..RUN.min(part.len())]));
            } else {
                matches.count(rows);
            }
            let scale = if is_common { rows.len() as f32 / (RUNS * RUN) as f32 } else { 1.0 };
            let rarity = |having: usize, among| weight * Words::rarity((having.max(1) as f32 * scale) as usize, among);
            let (docs, threads) = (matches.having.0.len(), matches.having.1.len());
            if docs == 0 && !is_common {
                // A word that was never said counts against every item. A character pair that was not is no word at all.
                matches.total += if term.is_pair() { 0.0 } else { rarity(1, sight.count()) };
                continue;
            }
            let rarities = (rarity(docs, sight.count()), rarity(threads, held.threads.len()));
            matches.found.push(Found { rows, rarities });
            matches.total += rarities.0;
            if is_common {
                matches.having.0.clear();
                matches.having.1.drain(..).for_each(|thread| matches.threads.entry(thread).count = 0.0);
            } else {
                matches.credit(matches.first_common);
                matches.first_common += 1;
            }
        }
        matches
    }

    /// Whether any term was put off.
    pub fn is_partial(&self) -> bool {
        self.first_common < self.found.len()
    }

    /// Counts the terms that were put off, within these stretches of rows, which are in order and apart.
    pub fn complete(&mut self, stretches: &[Range<RowId>]) {
        for bit in self.first_common..self.found.len() {
            let mut rest = self.found[bit].rows;
            for stretch in stretches {
                rest = &rest[before(rest, stretch.start)..];
                self.count(&rest[..before(rest, stretch.end)]);
            }
            self.credit(bit);
        }
    }

    /// Adds postings of the term in hand.
    fn count(&mut self, rows: &[RowId]) {
        let (sight, (docs, threads)) = (self.sight, &mut self.having);
        for rows in rows.chunks(64) {
            sight.held.index.fetch(rows.iter().copied());
            for &row in rows.iter().filter(|&&row| sight.sees_row(row)) {
                match (docs.last_mut(), sight.held.index.rows[row as usize]) {
                    (Some((last, count)), row) if last.doc == row.doc => *count += 1.0,
                    (_, row) => {
                        docs.push((row, 1.0));
                        let count = &mut self.threads.entry(row.thread).count;
                        threads.extend((*count == 0.0).then_some(row.thread));
                        *count += 1.0;
                    }
                }
            }
        }
    }

    /// Scores the term in hand.
    fn credit(&mut self, bit: usize) {
        let (among_docs, among_threads) = self.found[bit].rarities;
        for (row, count) in self.having.0.drain(..) {
            let damping = 1.0 - LENGTH_BIAS + LENGTH_BIAS * (f32::from(row.length) / self.usual_length).min(LONGEST);
            let doc = self.docs.entry(row.doc);
            doc.score += among_docs * count / (count + SATURATION * damping);
            (doc.said, doc.terms) = (Some((row.thread, row.hand)), doc.terms | 1 << bit);
            self.best.0 = self.best.0.max(doc.score);
        }
        for thread in self.having.1.drain(..) {
            let OfThread { score, count } = self.threads.entry(thread);
            *score += among_threads * *count / (*count + SATURATION);
            *count = 0.0;
            self.best.1 = self.best.1.max(*score);
        }
    }

    /// Each document that has a term, with its thread, its hand and its [`words`](Self::words).
    pub fn all(&self) -> impl Iterator<Item = (Doc, (u32, Hand), f32)> {
        self.docs.entries().iter().filter_map(|&(doc, it)| Some((doc, it.said?, it.score / self.best.0)))
    }

    /// A document's BM25, as a share of the best.
    pub fn words(&self, doc: Doc) -> f32 {
        self.docs.get(doc).score / self.best.0
    }

    /// The same for a thread.
    pub fn thread_words(&self, thread: usize) -> f32 {
        self.threads.get(thread as u32).score / self.best.1
    }

    pub fn terms(&self, doc: Doc) -> Terms {
        self.docs.get(doc).terms
    }

    /// The terms of a row that is seen.
    pub fn row_terms(&self, row: RowId) -> Terms {
        let having = bits(self.terms(self.sight.held.index.rows[row as usize].doc));
        having.filter(|&bit| self.found[bit].rows.binary_search(&row).is_ok()).fold(0, |terms, bit| terms | 1 << bit)
    }

    /// The share of the query that `terms` make up.
    pub fn coverage(&self, terms: Terms) -> f32 {
        bits(terms).fold(0.0, |share, bit| share + self.found[bit].rarities.0 / self.total)
    }
}

fn bits(terms: Terms) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(terms), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// How many of `rows` are below `end`. It takes the fewer steps the fewer they are.
fn before(rows: &[RowId], end: RowId) -> usize {
    let mut reach = 8;
    while rows.get(reach).is_some_and(|&row| row < end) {
        reach *= 4;
    }
    rows[..reach.min(rows.len())].partition_point(|&row| row < end)
}
