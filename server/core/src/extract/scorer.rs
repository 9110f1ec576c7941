//! Logistic regression over a sentence's hashed features and its vector together.
//!
//! What is worth keeping lies in many separate regions of the vector space, so the vector may also pass through a
//! few rectified units. Fitting is stochastic gradient descent on noisy copies of the examples, from a fixed seed.

use serde::{Deserialize, Serialize};

use super::{features::Feature, tokens::mix};
use crate::head::{add_scaled, dot, sigmoid};

// These were chosen by cross-validation on the examples.
const PASSES: usize = 40;
const RATE: f32 = 0.1;
const DECAY: f32 = 0.001;
/// The length of a typical centred vector, and of the noise that is added to it.
const VECTOR_LENGTH: f32 = 1.5;
const NOISE_LENGTH: f32 = 1.2;
/// The share of the features that each copy lacks.
const DROPOUT: f32 = 0.25;

/// Weights decay once in this many steps, since that touches them all.
const DECAY_EVERY: usize = 32;
/// Feature weights are stored as whole numbers of this, which keeps the shipped file small.
const STEP: f32 = 0.04;

/// What a sentence is judged on.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub vector: &'a [f32],
    pub features: &'a [Feature],
}

/// How many weights a scorer has.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub buckets: usize,
    pub rectified_units: usize,
}

/// The weights for one yes-or-no question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Scorer {
    /// The first is linear. The rest are rectified, and count for and against in turn.
    units: Vec<Unit>,
    buckets: Vec<i16>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Unit {
    bias: f32,
    weights: Vec<f32>,
}

impl Unit {
    /// What the `n`th unit adds to the log-odds, and the slope of that.
    fn output(&self, n: usize, vector: &[f32]) -> (f32, f32) {
        let sum = self.bias + dot(&self.weights, vector);
        let slope = match n {
            0 => 1.0,
            _ if sum <= 0.0 => 0.0,
            _ if n.is_multiple_of(2) => 0.7,
            _ => -0.7,
        };
        (sum * slope, slope)
    }
}

/// Numbers from 0 to 1 that are the same in every run and every release.
struct Random(u64);

impl Random {
    fn next(&mut self) -> f32 {
        self.0 += 1;
        (mix(mix(mix(0, self.0), 0), 0) >> 40) as f32 / (1 << 24) as f32
    }

    /// A vector in any direction, of about this length.
    fn vector(&mut self, dimensions: usize, length: f32) -> Vec<f32> {
        let width = length * (12.0 / dimensions as f32).sqrt();
        (0..dimensions).map(|_| (self.next() - 0.5) * width).collect()
    }
}

fn bucket(hash: u64, buckets: usize) -> usize {
    (((hash >> 32) * buckets as u64) >> 32) as usize
}

impl Scorer {
    /// Fits the answers given.
    pub fn fit(examples: &[(Evidence, bool)], size: Size) -> Self {
        let dimensions = examples.first().map_or(0, |(evidence, _)| evidence.vector.len());
        let mut mean = vec![0.0; dimensions];
        examples.iter().for_each(|(evidence, _)| add_scaled(&mut mean, evidence.vector, 1.0 / examples.len() as f32));
        let scale = VECTOR_LENGTH / (1.0 - dot(&mean, &mean)).max(0.01).sqrt();

        let mut random = Random(0);
        let start = |n| Unit { bias: 0.0, weights: random.vector(dimensions, if n == 0 { 0.0 } else { 6.0 }) };
        let mut units: Vec<Unit> = (0..=size.rectified_units).map(start).collect();
        let mut sparse = vec![0.0; size.buckets];
        let mut order: Vec<_> = examples.iter().collect();
        for pass in 0..PASSES {
            let rate = RATE * (1.0 - pass as f32 / PASSES as f32);
            order.sort_by_cached_key(|_| random.next().to_bits());
            for batch in order.chunks(DECAY_EVERY) {
                for (evidence, answer) in batch {
                    let mut vector = random.vector(dimensions, NOISE_LENGTH);
                    add_scaled(&mut vector, evidence.vector, scale);
                    add_scaled(&mut vector, &mean, -scale);
                    let kept = evidence.features.iter().filter(|_| random.next() >= DROPOUT);
                    let features: Vec<_> =
                        kept.map(|&(hash, x)| (bucket(hash, size.buckets), x / (1.0 - DROPOUT))).collect();
                    descend(&mut units, &mut sparse, &vector, &features, *answer, rate);
                }
                let weights = units.iter_mut().map(|unit| &mut unit.weights).chain([&mut sparse]);
                weights.for_each(|weights| weights.iter_mut().for_each(|weight| *weight *= 1.0 - rate * DECAY));
            }
        }
        // The centring and scaling are folded in, so that scoring takes the vector as it is.
        for unit in &mut units {
            unit.weights.iter_mut().for_each(|weight| *weight = (*weight * scale * 10.0).round() / 10.0);
            unit.bias -= dot(&unit.weights, &mean);
        }
        Self { units, buckets: sparse.iter().map(|weight| (weight / STEP).round() as i16).collect() }
    }

    /// The log-odds of yes.
    pub fn logit(&self, evidence: Evidence) -> f32 {
        let weight = |hash| self.buckets.get(bucket(hash, self.buckets.len())).map_or(0.0, |&weight| f32::from(weight));
        let words: f32 = evidence.features.iter().map(|&(hash, x)| weight(hash) * x).sum();
        words * STEP + self.units.iter().enumerate().map(|(n, unit)| unit.output(n, evidence.vector).0).sum::<f32>()
    }
}

/// One step down the slope of the loss on one example.
fn descend(units: &mut [Unit], sparse: &mut [f32], vector: &[f32], features: &[(usize, f32)], answer: bool, rate: f32) {
    let outputs: Vec<_> = units.iter().enumerate().map(|(n, unit)| unit.output(n, vector)).collect();
    let words: f32 = features.iter().map(|&(bucket, x)| sparse[bucket] * x).sum();
    let step = rate * (f32::from(answer) - sigmoid(words + outputs.iter().map(|(output, _)| output).sum::<f32>()));
    features.iter().for_each(|&(bucket, x)| sparse[bucket] += step * x);
    for (unit, (_, slope)) in units.iter_mut().zip(outputs).filter(|(_, (_, slope))| *slope != 0.0) {
        add_scaled(&mut unit.weights, vector, step * slope);
        unit.bias += step * slope / 10.0;
    }
}
