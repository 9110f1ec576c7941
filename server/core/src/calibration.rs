//! Puts any model's similarities on one scale, from built-in pairs of a query and its answer.
//!
//! Raw cosines make poor thresholds: every text shares a large common direction, and texts of one language share
//! another. Both are taken out of each vector before it is searched.

use serde::{Deserialize, Serialize};

use crate::{
    head::{add_scaled, dot},
    model::{Embedder, ModelError, Side},
    text::{list_entries, mostly_chinese},
    vector::normalised,
};

/// What one model's vectors have in common, and how far apart it puts related and unrelated text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    mean: Vec<f32>,
    /// The unit direction from English to Chinese.
    language: Vec<f32>,
    /// The mean cosine, after centring, of a query and another's answer.
    unrelated: f32,
    /// The same for a query and its own answer.
    related: f32,
    /// The standard deviation of the [`closeness`](Self::closeness) of unrelated texts.
    pub spread: f32,
}

/// The built-in pairs, embedded.
pub struct Probes {
    queries: Vec<Vec<f32>>,
    answers: Vec<Vec<f32>>,
    chinese: Vec<bool>,
}

impl Probes {
    /// Runs the model on every pair.
    pub fn embed(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let pairs = list_entries(include_str!("../data/probes.tsv")).filter_map(|line| line.split_once('\t'));
        let (queries, answers): (Vec<_>, Vec<_>) = pairs.unzip();
        Ok(Self {
            chinese: answers.iter().map(|answer| mostly_chinese(answer)).collect(),
            queries: embedder.embed(Side::Query, &queries)?,
            answers: embedder.embed(Side::Passage, &answers)?,
        })
    }

    /// Every query and answer of one language that do not belong together.
    fn mismatches(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let all = 0..self.queries.len();
        all.clone()
            .flat_map(move |query| all.clone().map(move |answer| (query, answer)))
            .filter(|&(query, answer)| query != answer && self.chinese[query] == self.chinese[answer])
    }

    /// How often a query is nearer to its own answer than to another's. Chance is 0.5.
    pub fn separation(&self) -> f32 {
        let cosine = |query: usize, answer: usize| dot(&self.queries[query], &self.answers[answer]);
        mean(self.mismatches().map(|(query, other)| f32::from(cosine(query, query) > cosine(query, other))))
    }
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

impl Calibration {
    /// Measures the model that embedded `probes`.
    pub fn fit(probes: &Probes) -> Self {
        let zero = vec![0.0; probes.answers[0].len()];
        let (mut centre, mut language) = (zero.clone(), zero);
        for ((query, answer), &chinese) in probes.queries.iter().zip(&probes.answers).zip(&probes.chinese) {
            for vector in [query, answer] {
                add_scaled(&mut centre, vector, 0.5 / probes.answers.len() as f32);
                add_scaled(&mut language, vector, if chinese { 1.0 } else { -1.0 });
            }
        }
        let mut fitted =
            Self { mean: centre, language: normalised(language), unrelated: 0.0, related: 1.0, spread: 1.0 };
        let centred = |vectors: &[Vec<f32>]| vectors.iter().map(|vector| fitted.centre(vector)).collect::<Vec<_>>();
        let (queries, answers) = (centred(&probes.queries), centred(&probes.answers));
        let mismatched = || probes.mismatches().map(|(query, answer)| dot(&queries[query], &answers[answer]));
        fitted.unrelated = mean(mismatched());
        fitted.related = mean(queries.iter().zip(&answers).map(|(query, answer)| dot(query, answer)));
        fitted.spread = mean(mismatched().map(|cosine| fitted.closeness(cosine).powi(2))).sqrt();
        fitted
    }

    /// What is particular to a unit vector, as a unit vector.
    pub fn centre(&self, vector: &[f32]) -> Vec<f32> {
        let mut centred = vector.to_vec();
        add_scaled(&mut centred, &self.mean, -1.0);
        let along = dot(&centred, &self.language);
        add_scaled(&mut centred, &self.language, -along);
        normalised(centred)
    }

    /// Rescales the cosine of two centred vectors: 0 is usual for unrelated texts, and 1 for a query and its answer.
    pub fn closeness(&self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (self.related - self.unrelated).max(0.01)
    }
}
