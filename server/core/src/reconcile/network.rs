//! The pair classifier: one hidden layer, from a pair's features to how likely each verdict is.
//!
//! A linear model cannot do this, since evidence counts only in combination: "now" signals a replacement only when
//! the attribute is the same. Fitting is seeded, and so deterministic.

use serde::{Deserialize, Serialize};

use crate::head::{add_scaled, dot};

const HIDDEN: usize = 64;
const EPOCHS: usize = 16;
const BATCH: usize = 64;
const RATE: f32 = 0.01;
const DECAY: f32 = 0.2;
/// The share of hidden units and of features left out of each example, so that no single one is relied on.
const DROPOUT: (f32, f32) = (0.25, 0.05);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Same,
    Replaces,
    Coexists,
}

pub(super) struct Case {
    pub features: Vec<f32>,
    pub verdict: Verdict,
    pub weight: f32,
}

/// Rows of `HIDDEN` weights: one for each verdict, the hidden biases, then one for each feature.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Network(Vec<f32>);

const BIAS_ROW: usize = 3;

impl Network {
    /// AdamW on the cross-entropy, with a falling rate.
    pub fn fit(cases: &[Case]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let size = (BIAS_ROW + 1 + cases.first().map_or(0, |case| case.features.len())) * HIDDEN;
        let mut network = Self((0..size).map(|_| (random.f32() - 0.5) * 0.3).collect());
        let (mut gradient, mut momentum, mut variance) = (vec![0.0; size], vec![0.0; size], vec![0.0; size]);
        let mut order: Vec<&Case> = cases.iter().collect();
        let (mut step, steps) = (0.0, (EPOCHS * cases.len().div_ceil(BATCH)) as f32);
        for _ in 0..EPOCHS {
            random.shuffle(&mut order);
            for batch in order.chunks(BATCH) {
                gradient.fill(0.0);
                batch.iter().for_each(|case| network.add_gradient(case, &mut random, &mut gradient));
                let rate = RATE * (1.0 - step / steps);
                step += 1.0;
                let moments = momentum.iter_mut().zip(&mut variance);
                for ((weight, slope), (momentum, variance)) in network.0.iter_mut().zip(&gradient).zip(moments) {
                    // The small constants keep unused weights clear of subnormal numbers, which are slow.
                    *momentum = 0.9 * *momentum + 0.1 * slope + 1e-12;
                    *variance = 0.99 * *variance + 0.01 * slope * slope + 1e-12;
                    *weight -= rate * (*momentum / (f32::sqrt(*variance) + 1e-3) + DECAY * *weight);
                }
            }
        }
        // Three decimals keep the shipped file small.
        network.0.iter_mut().for_each(|weight| *weight = (*weight * 1e3).round() / 1e3);
        network
    }

    /// The probability of each [`Verdict`].
    pub fn judge(&self, features: &[f32]) -> [f32; 3] {
        self.output(&self.hidden(features))
    }

    fn rows(&self) -> &[[f32; HIDDEN]] {
        self.0.as_chunks().0
    }

    fn hidden(&self, features: &[f32]) -> [f32; HIDDEN] {
        let mut hidden = [0.0; HIDDEN];
        for (row, &feature) in self.rows().iter().skip(BIAS_ROW).zip([1.0].iter().chain(features)) {
            if feature != 0.0 {
                add_scaled(&mut hidden, row, feature);
            }
        }
        hidden.map(|sum| sum.max(0.0))
    }

    fn output(&self, hidden: &[f32]) -> [f32; 3] {
        let logit = |verdict: usize| self.rows().get(verdict).map_or(0.0, |row| dot(row, hidden));
        let odds = [0, 1, 2].map(|verdict| logit(verdict).clamp(-30.0, 30.0).exp());
        odds.map(|own| own / odds.iter().sum::<f32>())
    }

    fn add_gradient(&self, case: &Case, random: &mut fastrand::Rng, gradient: &mut [f32]) {
        let mut keep = |share: f32| f32::from(random.f32() >= share) / (1.0 - share);
        let features: Vec<f32> =
            case.features.iter().map(|&x| if x == 0.0 { x } else { x * keep(DROPOUT.1) }).collect();
        let hidden = self.hidden(&features).map(|unit| unit * keep(DROPOUT.0));
        let rows = gradient.as_chunks_mut::<HIDDEN>().0;
        let mut blame = [0.0; HIDDEN];
        for (verdict, probability) in self.output(&hidden).into_iter().enumerate() {
            let error = (probability - f32::from(verdict == case.verdict as usize)) * case.weight;
            add_scaled(&mut rows[verdict], &hidden, error);
            add_scaled(&mut blame, &self.rows()[verdict], error / (1.0 - DROPOUT.0));
        }
        blame.iter_mut().zip(hidden).for_each(|(blame, unit)| *blame *= f32::from(unit > 0.0));
        for (row, &feature) in rows[BIAS_ROW..].iter_mut().zip([1.0].iter().chain(&features)) {
            if feature != 0.0 {
                add_scaled(row, &blame, feature);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_learns_evidence_that_counts_only_in_combination_and_the_same_way_each_time() {
        let case = |n: usize| Case {
            features: vec![(n & 1) as f32, (n >> 1 & 1) as f32],
            verdict: [Verdict::Coexists, Verdict::Replaces, Verdict::Replaces, Verdict::Same][n % 4],
            weight: 1.0,
        };
        let cases: Vec<Case> = (0..400).map(case).collect();
        let network = Network::fit(&cases);
        assert!(cases[..4].iter().all(|case| network.judge(&case.features)[case.verdict as usize] > 0.7));
        assert_eq!(network.0, Network::fit(&cases).0);
    }
}
