//! Embeddings as they are stored and searched: one signed byte a dimension.

use serde::{Deserialize, Serialize};

/// A direction, scaled so that its largest component is 127.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Vector(#[serde(with = "serde_bytes")] Vec<u8>);

impl Vector {
    /// Rounds a vector of any length. Scaling by the largest component uses the whole range of a byte.
    pub fn quantise(components: &[f32]) -> Self {
        let largest = components.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
        let scale = if largest > 0.0 { 127.0 / largest } else { 0.0 };
        Self(components.iter().map(|x| ((x * scale).round() as i8).cast_unsigned()).collect())
    }

    /// The components.
    pub fn components(&self) -> impl ExactSizeIterator<Item = i8> + '_ {
        self.0.iter().map(|byte| byte.cast_signed())
    }

    /// The unit vector in its direction.
    pub fn unit(&self) -> Vec<f32> {
        normalised(self.components().map(f32::from).collect())
    }
}

/// `vector` at length 1, unless it is zero.
pub fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let scale = 1.0 / crate::head::dot(&vector, &vector).sqrt().max(1e-9);
    vector.iter_mut().for_each(|x| *x *= scale);
    vector
}
