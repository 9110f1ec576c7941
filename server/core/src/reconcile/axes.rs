//! The directions in the embedding along which pairs of one verdict spread more, or less, than pairs that coexist.
//!
//! Cosine says how far apart two statements are, but not in what. The difference between their vectors does: another
//! wording, another value and another subject each point their own way. Each [`Axes`] is the strongest part of the
//! difference between two classes' second moments, found by subspace iteration.

use serde::{Deserialize, Serialize};

use crate::head::{add_scaled, dot};

const AXES: usize = 24;
const ITERATIONS: usize = 12;

/// A quadratic form of low rank.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Axes {
    /// Orthonormal rows.
    basis: Vec<Vec<f32>>,
    /// The form within that basis, scaled to give values of about 1.
    form: Vec<Vec<f32>>,
}

/// One vector's coordinates, before and after the form, from which any pair's value is quickly had.
#[derive(Debug, Clone)]
pub(super) struct Projection([[f32; AXES]; 2]);

impl Axes {
    /// Fits a form that is high on the unit vectors of `wanted`, and low on those of `others`.
    pub fn fit(wanted: &[Vec<f32>], others: &Moments) -> Self {
        let mut matrix = Moments::of(wanted, others.0.len()).0;
        matrix.iter_mut().zip(&others.0).for_each(|(row, other)| add_scaled(row, other, -1.0));
        let apply = |vector: &Vec<f32>| matrix.iter().map(|row| dot(row, vector)).collect::<Vec<f32>>();
        let mut basis: Vec<Vec<f32>> = wanted.iter().step_by(wanted.len() / AXES + 1).cloned().collect();
        for _ in 0..ITERATIONS {
            basis = orthonormal(basis.iter().map(apply));
        }
        let mut form: Vec<Vec<f32>> =
            basis.iter().map(apply).map(|image| basis.iter().map(|axis| dot(axis, &image)).collect()).collect();
        // The gap between the two classes' mean values is the sum of the form's squares.
        let gap = form.iter().map(|row| dot(row, row)).sum::<f32>().max(1e-12);
        // Three decimals keep the shipped file small.
        form.iter_mut().flatten().for_each(|x| *x = (*x / gap * 1e3).round() / 1e3);
        basis.iter_mut().flatten().for_each(|x| *x = (*x * 1e3).round() / 1e3);
        Self { basis, form }
    }

    pub fn project(&self, vector: &[f32]) -> Projection {
        let apply =
            |rows: &[Vec<f32>], to: &[f32]| std::array::from_fn(|n| rows.get(n).map_or(0.0, |row| dot(row, to)));
        let coordinates: [f32; AXES] = apply(&self.basis, vector);
        Projection([coordinates, apply(&self.form, &coordinates)])
    }
}

impl Projection {
    /// The form's value along `self + sign * other`, for two unit vectors with the given cosine.
    pub fn value(&self, other: &Self, sign: f32, cosine: f32) -> f32 {
        let ([a, a_image], [b, b_image]) = (&self.0, &other.0);
        (dot(a, a_image) + dot(b, b_image) + 2.0 * sign * dot(a, b_image)) / (2.0 + 2.0 * sign * cosine).max(0.01)
    }
}

/// The mean outer product of some vectors.
pub(super) struct Moments(Vec<Vec<f32>>);

impl Moments {
    pub fn of(vectors: &[Vec<f32>], dimensions: usize) -> Self {
        let mut matrix = vec![vec![0.0; dimensions]; dimensions];
        // A few hundred vectors at a time stay in the cache.
        for block in vectors.chunks(256) {
            let columns: Vec<Vec<f32>> = (0..dimensions).map(|n| block.iter().map(|v| v[n]).collect()).collect();
            for (i, a) in columns.iter().enumerate() {
                for (j, b) in columns[..=i].iter().enumerate() {
                    matrix[i][j] += dot(a, b) / vectors.len() as f32;
                    matrix[j][i] = matrix[i][j];
                }
            }
        }
        Self(matrix)
    }
}

/// Gram-Schmidt.
fn orthonormal(vectors: impl Iterator<Item = Vec<f32>>) -> Vec<Vec<f32>> {
    let mut basis: Vec<Vec<f32>> = Vec::new();
    for mut vector in vectors {
        for axis in &basis {
            let overlap = dot(&vector, axis);
            add_scaled(&mut vector, axis, -overlap);
        }
        basis.push(unit(vector));
    }
    basis
}

/// `vector` at length 1, or zero if it has no direction.
pub(super) fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt();
    let scale = if length > 1e-7 { 1.0 / length } else { 0.0 };
    vector.iter_mut().for_each(|x| *x *= scale);
    vector
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_along_the_wanted_directions_scores_above_one_along_the_others() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut along = |wide: std::ops::Range<usize>| {
            unit((0..40).map(|n| (random.f32() - 0.5) * if wide.contains(&n) { 5.0 } else { 1.0 }).collect())
        };
        let (wanted, others): (Vec<_>, Vec<_>) = (0..300).map(|_| (along(0..5), along(5..10))).unzip();
        let axes = Axes::fit(&wanted, &Moments::of(&others, 40));
        let value = |a: Vec<f32>, b: Vec<f32>| axes.project(&a).value(&axes.project(&b), -1.0, dot(&a, &b));
        assert!(value(along(0..5), along(0..5)) > 0.1);
        assert!(value(along(5..10), along(5..10)) < -0.1);
    }
}
