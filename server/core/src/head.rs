//! A small classifier on top of an embedding: one logistic regression a label.
//!
//! Heads belong to one embedding model. Those for the default model are shipped; for any other, they are fitted
//! from the same built-in examples when the model is first used. Fitting is deterministic.

use serde::{Deserialize, Serialize};

/// Enough for the loss to settle on some thousands of examples.
const STEPS: usize = 150;

/// Weights that turn a unit vector into a score for each label.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// One row a label.
    weights: Vec<Vec<f32>>,
    biases: Vec<f32>,
}

impl Head {
    /// Fits `labels` outputs. Each example is a unit vector and the labels that hold for it.
    ///
    /// `penalty` is the L2 penalty on the mean loss, with inputs scaled to unit variance: about 0.001 to 0.1.
    pub fn fit(vectors: &[Vec<f32>], truths: &[Vec<usize>], labels: usize, penalty: f32) -> Self {
        let (count, dimensions) = (vectors.len() as f32, vectors.first().map_or(0, Vec::len));
        let mut mean = vec![0.0; dimensions];
        vectors.iter().for_each(|vector| add_scaled(&mut mean, vector, 1.0 / count));
        let scale = (dimensions as f32 / (1.0 - dot(&mean, &mean)).max(1e-6)).sqrt();
        // The last input is a constant, whose weight is the bias.
        let inputs: Vec<Vec<f32>> =
            vectors.iter().map(|v| v.iter().zip(&mean).map(|(x, m)| (x - m) * scale).chain([4.0]).collect()).collect();

        let (weights, biases) = (0..labels)
            .map(|label| {
                let targets: Vec<f32> = truths.iter().map(|truth| f32::from(truth.contains(&label))).collect();
                let mut row = fit_label(&inputs, &targets, penalty);
                let bias = row.pop().unwrap_or(0.0) * 4.0;
                // Three decimals change no decision, and keep the shipped file small.
                row.iter_mut().for_each(|weight| *weight = (*weight * scale * 1e3).round() / 1e3);
                let bias = bias - dot(&row, &mean);
                (row, bias)
            })
            .unzip();
        Self { weights, biases }
    }

    /// The log-odds of each label.
    pub fn logits<'a>(&'a self, vector: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        self.weights.iter().zip(&self.biases).map(move |(row, bias)| dot(row, vector) + bias)
    }
}

/// Adam on the whole set, with a falling rate.
fn fit_label(inputs: &[Vec<f32>], targets: &[f32], penalty: f32) -> Vec<f32> {
    let width = inputs.first().map_or(0, Vec::len);
    let (mut row, mut momentum, mut variance) = (vec![0.0; width], vec![0.0; width], vec![0.0; width]);
    for step in 0..STEPS {
        let mut gradient: Vec<f32> = row.iter().map(|weight| weight * penalty).collect();
        for (input, target) in inputs.iter().zip(targets) {
            add_scaled(&mut gradient, input, (sigmoid(dot(&row, input)) - target) / inputs.len() as f32);
        }
        let rate = 0.03 * (1.0 - step as f32 / STEPS as f32);
        for (n, slope) in gradient.into_iter().enumerate() {
            momentum[n] = 0.9 * momentum[n] + 0.1 * slope;
            variance[n] = 0.95 * variance[n] + 0.05 * slope * slope;
            row[n] -= rate * momentum[n] / (variance[n].sqrt() + 1e-6);
        }
    }
    row
}

/// Turns log-odds into a probability.
pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The dot product. Separate sums let the compiler use vector instructions.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// Adds `factor` times `vector` to `sum`.
pub fn add_scaled(sum: &mut [f32], vector: &[f32], factor: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, x)| *sum += x * factor);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_learns_labels_from_vectors_that_share_a_large_common_part() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut example = || {
            let vector: Vec<f32> = (0..24).map(|_| random.f32()).collect();
            let length = dot(&vector, &vector).sqrt();
            let vector: Vec<f32> = vector.iter().map(|x| x / length).collect();
            let truth = (0..2).filter(|&label| vector[label] + vector[label + 2] - vector[4] > 0.25).collect();
            (vector, truth)
        };
        let (vectors, truths): (Vec<_>, Vec<Vec<_>>) = (0..600).map(|_| example()).unzip();
        let head = Head::fit(&vectors, &truths, 2, 0.001);
        let right = (0..200).map(|_| example()).filter(|(vector, truth)| {
            head.logits(vector).enumerate().all(|(label, logit)| (logit > 0.0) == truth.contains(&label))
        });
        assert!(right.count() > 170);
    }
}
