//! Measures anything that a recall sees against its query, by meaning and by words.

use std::ops::Range;

use recalld_core::{calibration::Calibration, rank::Inquiry};

use super::{
    matches::Matches,
    question::Question,
    sight::{Run, Sight},
};
use crate::{
    holdings::Voice,
    index::{Direction, Doc, RowId},
};

/// In a large sight, so many postings of the rarest terms are followed everywhere, or one for so many rows if that is more.
const POSTINGS: usize = 40_000;
const ROWS_PER_POSTING: usize = 10;
/// The rows from which the usual closeness to this query is estimated.
const SAMPLED_ROWS: usize = 256;
/// The calibration counts as this many rows of that sample, which matters for a user with few.
const PRIOR_ROWS: f32 = 24.0;

pub(super) struct Survey<'a> {
    pub sight: &'a Sight<'a>,
    pub inquiry: &'a Inquiry,
    pub calibration: &'a Calibration,
    pub direction: &'a Direction,
    pub matches: Matches<'a>,
    /// The runs of turns, and of memories, among which the shortlist is drawn.
    pub runs: Vec<Run<'a>>,
    named: Option<Voice>,
    /// The mean and the standard deviation of closeness.
    usual: (f32, f32),
}

impl<'a> Survey<'a> {
    pub fn new(sight: &'a Sight<'a>, question: &'a Question, calibration: &'a Calibration) -> Self {
        let reads_all = question.exhaustive || sight.is_small();
        let budget = if reads_all { usize::MAX } else { POSTINGS.max(sight.held.index.rows.len() / ROWS_PER_POSTING) };
        let mut survey = Self {
            sight,
            inquiry: &question.inquiry,
            calibration,
            direction: &question.direction,
            matches: Matches::new(sight, &question.inquiry.wording.terms, budget),
            runs: Vec::new(),
            named: if let [name] = &question.inquiry.wording.speakers[..] { Some(Voice::of(Some(name))) } else { None },
            usual: (0.0, 1.0),
        };
        survey.usual = survey.usual_closeness();
        if reads_all {
            survey.runs = sight.runs().collect();
        } else {
            let stretches: Vec<Range<RowId>>;
            (survey.runs, stretches) = survey.scout(question.limit);
            survey.matches.complete(&stretches);
        }
        survey
    }

    fn usual_closeness(&self) -> (f32, f32) {
        let rows = &self.sight.sample_rows;
        let sample = rows.iter().step_by(rows.len() / SAMPLED_ROWS + 1);
        let prior = (PRIOR_ROWS, 0.0, PRIOR_ROWS * self.calibration.spread.powi(2));
        let closeness = sample.map(|&row| self.calibration.closeness(self.cosine(row)));
        let (count, sum, squares) =
            closeness.fold(prior, |(count, sum, squares), x| (count + 1.0, sum + x, squares + x * x));
        let mean = sum / count;
        (mean, (squares / count - mean * mean).max(1e-4).sqrt())
    }

    pub fn cosine(&self, row: RowId) -> f32 {
        self.sight.held.index.vectors.cosine(self.direction, row)
    }

    /// The greatest cosine of a document's rows that are seen, if any is.
    pub fn nearest(&self, doc: Doc) -> Option<f32> {
        self.sight.rows_of(doc).map(|row| self.cosine(row)).reduce(f32::max)
    }

    /// A cosine in standard deviations above the usual.
    pub fn meaning(&self, cosine: f32) -> f32 {
        (self.calibration.closeness(cosine) - self.usual.0) / self.usual.1
    }

    /// Whether the query names the speaker of an item, and no other.
    pub fn by_named_speaker(&self, voice: Voice) -> bool {
        self.named == Some(voice)
    }
}
