//! Evens out the inputs of a matrix product before either side is rounded, as SmoothQuant does.
//!
//! In a trained encoder a few columns of the activations are far larger than the rest, and would take up most of a
//! byte's range. Dividing such a column by some factor and multiplying its weights by the same leaves the product as
//! it was. The factors chosen give each column the same largest value on both sides.

use candle_core::{Result, Tensor};
use candle_nn::Linear;

use super::padded;

/// Weights below this are taken as this, so that a dead column gets a finite factor.
const NEGLIGIBLE: f32 = 1e-6;

/// What each column of activations is multiplied by. It is zero in the padding.
pub(super) struct Balance(Vec<f32>);

impl Balance {
    /// `sample` holds typical rows of input to all of `layers`.
    pub fn new(sample: &Tensor, layers: &[&Linear]) -> Result<Self> {
        let inputs = largest_in_each_column(&[sample])?;
        let weights = largest_in_each_column(&layers.iter().map(|layer| layer.weight()).collect::<Vec<_>>())?;
        // A column that is quiet on the small sample may not be on other text, so only the loudest tenth stand out.
        let floor = *inputs.clone().select_nth_unstable_by(inputs.len() * 9 / 10, f32::total_cmp).1;
        let factor = |(input, weight): (&f32, f32)| (weight.max(NEGLIGIBLE) / input.max(floor).max(NEGLIGIBLE)).sqrt();
        let mut factors: Vec<f32> = inputs.iter().zip(weights).map(factor).collect();
        factors.resize(padded(inputs.len()), 0.0);
        Ok(Self(factors))
    }

    /// One for each number of a padded row.
    pub fn factors(&self) -> &[f32] {
        &self.0
    }
}

fn largest_in_each_column(matrices: &[&Tensor]) -> Result<Vec<f32>> {
    let mut largest = Vec::new();
    for matrix in matrices {
        largest.resize(matrix.dim(1)?, 0.0f32);
        for row in matrix.flatten_all()?.to_vec1::<f32>()?.chunks_exact(largest.len()) {
            largest.iter_mut().zip(row).for_each(|(largest, x)| *largest = largest.max(x.abs()));
        }
    }
    Ok(largest)
}
