//! Runs both indexes over all that a recall sees.

use recalld_core::{calibration::Calibration, rank::Inquiry};

use super::{question::Question, sight::Sight};
use crate::{
    holdings::{Card, Voice},
    index::{Direction, Doc, RowId, Words},
};

/// A set of the query's terms, one bit each. A longer query is matched on its rarest.
pub(super) type Terms = u64;
/// The rows that a graph search must give.
const NEAREST_ROWS: usize = 256;
/// The rows from which the usual closeness to this query is estimated.
const SAMPLED_ROWS: usize = 256;
/// The calibration counts as this many rows of that sample, which matters for a user with few.
const PRIOR_ROWS: f32 = 24.0;
/// BM25's saturation, and how much of an item's length it corrects for.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.5;
/// A pasted document counts as at most this many usual items long, so that a fact inside it can still win.
const LONGEST: f32 = 4.0;

pub(super) struct Survey<'a> {
    pub sight: &'a Sight<'a>,
    pub inquiry: &'a Inquiry,
    pub calibration: &'a Calibration,
    direction: &'a Direction,
    named: Option<Voice>,
    /// By row. Not a number where a graph search passed the row by.
    cosines: Vec<f32>,
    /// The mean and the standard deviation of closeness.
    usual: (f32, f32),
    /// By bit: each term's share of the query.
    shares: Vec<f32>,
    pub row_terms: Vec<Terms>,
    pub doc_terms: Vec<Terms>,
    /// By document and by thread: BM25, as a share of the best.
    pub doc_words: Vec<f32>,
    pub thread_words: Vec<f32>,
}

impl<'a> Survey<'a> {
    pub fn new(sight: &'a Sight<'a>, question: &'a Question, calibration: &'a Calibration) -> Self {
        let held = sight.held;
        let mut survey = Self {
            sight,
            inquiry: &question.inquiry,
            calibration,
            direction: &question.direction,
            named: if let [name] = &question.inquiry.wording.speakers[..] { Some(Voice::of(Some(name))) } else { None },
            cosines: vec![f32::NAN; held.index.rows.len()],
            usual: (0.0, 1.0),
            shares: Vec::new(),
            row_terms: vec![0; held.index.rows.len()],
            doc_terms: vec![0; held.docs()],
            doc_words: vec![0.0; held.docs()],
            thread_words: vec![0.0; held.threads.len()],
        };
        let is_seen = |row| sight.sees_row[row as usize];
        held.index.vectors.search(&question.direction, &sight.rows, is_seen, NEAREST_ROWS, |row, cosine| {
            survey.cosines[row as usize] = cosine
        });
        survey.usual = survey.usual_closeness();
        survey.match_words();
        survey
    }

    fn usual_closeness(&self) -> (f32, f32) {
        let sample = self.sight.rows.iter().step_by(self.sight.rows.len() / SAMPLED_ROWS + 1);
        let prior = (PRIOR_ROWS, 0.0, PRIOR_ROWS * self.calibration.spread.powi(2));
        let closeness = sample.map(|&row| self.calibration.closeness(self.cosine(row)));
        let (count, sum, squares) =
            closeness.fold(prior, |(count, sum, squares), x| (count + 1.0, sum + x, squares + x * x));
        let mean = sum / count;
        (mean, (squares / count - mean * mean).max(1e-4).sqrt())
    }

    fn match_words(&mut self) {
        let (sight, held) = (self.sight, self.sight.held);
        let length = |doc: Doc| held.entry(doc).indexed.length as f32;
        let usual_length =
            (sight.docs.iter().map(|&doc| length(doc).min(500.0)).sum::<f32>() / sight.docs.len() as f32).max(1.0);
        let mut terms: Vec<_> = self
            .inquiry
            .wording
            .terms
            .iter()
            .map(|&(term, weight)| (held.index.words.rows(term), weight, term))
            .collect();
        terms.sort_by_key(|(rows, ..)| (rows.is_empty(), rows.len()));

        // A word that was never said counts against every item. A character pair that was not is no word at all.
        let unmatched =
            |weight: f32, is_pair: bool| if is_pair { 0.0 } else { weight * Words::rarity(1, sight.docs.len()) };
        let mut total = 0.0;
        let mut counts: Vec<(Doc, f32)> = Vec::new();
        let (mut threads, mut thread_counts) = (Vec::new(), vec![0.0; held.threads.len()]);
        for (rows, weight, term) in terms {
            if self.shares.len() == Terms::BITS as usize {
                break;
            }
            let bit: Terms = 1 << self.shares.len();
            counts.clear();
            for &row in rows.iter().filter(|&&row| sight.sees_row[row as usize]) {
                self.row_terms[row as usize] |= bit;
                match (counts.last_mut(), held.index.rows[row as usize].doc) {
                    (Some((last, count)), doc) if *last == doc => *count += 1.0,
                    (_, doc) => counts.push((doc, 1.0)),
                }
            }
            if counts.is_empty() {
                total += unmatched(weight, term.is_pair());
                continue;
            }
            let rarity = weight * Words::rarity(counts.len(), sight.docs.len());
            self.shares.push(rarity);
            total += rarity;
            for &(doc, count) in &counts {
                let damping = 1.0 - LENGTH_BIAS + LENGTH_BIAS * (length(doc) / usual_length).min(LONGEST);
                self.doc_terms[doc as usize] |= bit;
                self.doc_words[doc as usize] += rarity * count / (count + SATURATION * damping);
                let thread = held.entry(doc).thread;
                threads.extend((thread_counts[thread] == 0.0).then_some(thread));
                thread_counts[thread] += 1.0;
            }
            let rarity = weight * Words::rarity(threads.len(), held.threads.len());
            for thread in threads.drain(..) {
                let count = std::mem::take(&mut thread_counts[thread]);
                self.thread_words[thread] += rarity * count / (count + SATURATION);
            }
        }
        self.shares.iter_mut().for_each(|share| *share /= total);
        for scores in [&mut self.doc_words, &mut self.thread_words] {
            let best = scores.iter().fold(1e-6, |best: f32, &score| best.max(score));
            scores.iter_mut().for_each(|score| *score /= best);
        }
    }

    pub fn cosine(&self, row: RowId) -> f32 {
        let known = self.cosines[row as usize];
        if known.is_nan() { self.sight.held.index.vectors.cosine(self.direction, row) } else { known }
    }

    /// A cosine in standard deviations above the usual.
    pub fn meaning(&self, cosine: f32) -> f32 {
        (self.calibration.closeness(cosine) - self.usual.0) / self.usual.1
    }

    /// The share of the query that `terms` make up.
    pub fn coverage(&self, mut terms: Terms) -> f32 {
        let mut share = 0.0;
        while terms != 0 {
            share += self.shares[terms.trailing_zeros() as usize];
            terms &= terms - 1;
        }
        share
    }

    /// Whether the query names the speaker of an item, and no other.
    pub fn by_named_speaker(&self, card: &Card) -> bool {
        self.named == Some(card.voice)
    }

    /// By document: the greatest cosine that the search gave any of its rows, or -1.
    pub fn nearest_by_doc(&self) -> Vec<f32> {
        let mut nearest = vec![-1.0_f32; self.sight.held.docs()];
        for (row, &cosine) in self.sight.held.index.rows.iter().zip(&self.cosines) {
            nearest[row.doc as usize] = nearest[row.doc as usize].max(cosine);
        }
        nearest
    }
}
