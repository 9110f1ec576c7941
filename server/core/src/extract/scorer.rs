//! Logistic regression over a sentence's vector and its hashed features together.
//!
//! It is fitted by dual coordinate ascent, which needs no learning rate and settles in a few passes over sparse data.

use serde::{Deserialize, Serialize};

use super::{features::Feature, tokens::mix};
use crate::head::{add_scaled, dot, sigmoid};

const PASSES: usize = 12;
/// The inverse of the L2 penalty, and the length of a typical centred vector. Chosen by cross-validation.
const COST: f32 = 4.0;
const VECTOR_LENGTH: f32 = 1.5;
/// Feature weights are stored as whole numbers of this, which keeps the shipped file small.
const STEP: f32 = 0.02;

/// What a sentence is judged on.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub vector: &'a [f32],
    pub features: &'a [Feature],
}

/// The weights for one yes-or-no question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Scorer {
    bias: f32,
    vector: Vec<f32>,
    buckets: Vec<i16>,
}

fn bucket(hash: u64, buckets: usize) -> usize {
    (((hash >> 32) * buckets as u64) >> 32) as usize
}

impl Scorer {
    /// Fits the answers given, with features hashed into `buckets` weights.
    pub fn fit(examples: &[(Evidence, bool)], buckets: usize) -> Self {
        let dimensions = examples.first().map_or(0, |(evidence, _)| evidence.vector.len());
        let mut mean = vec![0.0; dimensions];
        examples.iter().for_each(|(evidence, _)| add_scaled(&mut mean, evidence.vector, 1.0 / examples.len() as f32));
        let scale = VECTOR_LENGTH / (1.0 - dot(&mean, &mean)).max(0.01).sqrt();
        let centre = |vector: &[f32]| vector.iter().zip(&mean).map(|(x, m)| (x - m) * scale).collect::<Vec<f32>>();
        let centred: Vec<_> = examples.iter().map(|(evidence, _)| centre(evidence.vector)).collect();

        let (mut bias, mut dense, mut sparse) = (0.0, vec![0.0; dimensions], vec![0.0; buckets]);
        let mut shares = vec![0.0; examples.len()];
        let mut order: Vec<usize> = (0..examples.len()).collect();
        for pass in 0..PASSES as u64 {
            order.sort_by_cached_key(|&n| mix(mix(pass, n as u64), pass));
            for &n in &order {
                let (Evidence { features, .. }, answer) = examples[n];
                let (vector, sign) = (&centred[n], if answer { 1.0 } else { -1.0 });
                let words: f32 = features.iter().map(|&(hash, x)| sparse[bucket(hash, buckets)] * x).sum();
                let squared_length = 1.0 + dot(vector, vector) + features.iter().map(|(_, x)| x * x).sum::<f32>();
                let share = best_share(sign * (bias + dot(&dense, vector) + words), COST * squared_length, shares[n]);
                let step = sign * COST * (share - std::mem::replace(&mut shares[n], share));
                bias += step;
                add_scaled(&mut dense, vector, step);
                features.iter().for_each(|&(hash, x)| sparse[bucket(hash, buckets)] += step * x);
            }
        }
        let vector: Vec<f32> = dense.iter().map(|weight| (weight * scale * 1e2).round() / 1e2).collect();
        let buckets = sparse.iter().map(|weight| (weight / STEP).round() as i16).collect();
        Self { bias: bias - dot(&vector, &mean), vector, buckets }
    }

    /// The log-odds of yes.
    pub fn logit(&self, evidence: Evidence) -> f32 {
        let weight = |hash| self.buckets.get(bucket(hash, self.buckets.len())).map_or(0.0, |&weight| f32::from(weight));
        let words: f32 = evidence.features.iter().map(|&(hash, x)| weight(hash) * x).sum();
        self.bias + dot(&self.vector, evidence.vector) + words * STEP
    }
}

/// One example's dual variable: the chance of error that it is left with once the weights have moved by it.
fn best_share(margin: f32, curvature: f32, share: f32) -> f32 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..16 {
        let middle = f32::midpoint(low, high);
        if sigmoid(-margin - curvature * (middle - share)) > middle { low = middle } else { high = middle }
    }
    low
}
