//! A user's centred int8 vectors, in a plain array that usearch's SIMD kernels (NumKong) read.
//!
//! The ranker wants any row's cosine, and not only those of the nearest few.

use std::ops::Range;

use numkong::Dot;
use recalld_core::vector::Vector;

use super::RowId;

/// A centred vector, ready to compare.
#[derive(Clone)]
pub(crate) struct Direction {
    components: Vec<i8>,
    inverse_length: f32,
}

fn dot(a: &[i8], b: &[i8]) -> f32 {
    i8::dot(a, b).unwrap_or_default() as f32
}

impl Direction {
    pub fn new(centred: &[f32]) -> Self {
        let components: Vec<i8> = Vector::quantise(centred).components().collect();
        Self { inverse_length: 1.0 / dot(&components, &components).sqrt().max(1.0), components }
    }

    pub(super) fn components(&self) -> &[i8] {
        &self.components
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.components, &other.components) * self.inverse_length * other.inverse_length
    }
}

#[derive(Default)]
pub(crate) struct Vectors {
    dimensions: usize,
    components: Vec<i8>,
    inverse_lengths: Vec<f32>,
}

impl Vectors {
    pub(super) fn add(&mut self, direction: &Direction) {
        self.dimensions = direction.components.len();
        // Doubling would leave a third of a user's largest array unused, on average.
        if self.components.len() == self.components.capacity() {
            self.components.reserve_exact((self.inverse_lengths.len() / 8 + 1) * self.dimensions);
        }
        self.components.extend_from_slice(&direction.components);
        self.inverse_lengths.push(direction.inverse_length);
    }

    pub(super) fn blank(&mut self, rows: Range<RowId>) {
        self.components[rows.start as usize * self.dimensions..rows.end as usize * self.dimensions].fill(0);
    }

    pub(super) fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub(super) fn unit(&self, row: RowId) -> Vec<f32> {
        self.row(row).iter().map(|&component| f32::from(component) * self.inverse_lengths[row as usize]).collect()
    }

    pub(super) fn row(&self, row: RowId) -> &[i8] {
        &self.components[row as usize * self.dimensions..][..self.dimensions]
    }

    pub fn cosine(&self, query: &Direction, row: RowId) -> f32 {
        dot(&query.components, self.row(row)) * query.inverse_length * self.inverse_lengths[row as usize]
    }

    pub fn between(&self, a: RowId, b: RowId) -> f32 {
        dot(self.row(a), self.row(b)) * self.inverse_lengths[a as usize] * self.inverse_lengths[b as usize]
    }

    /// Starts fetching scattered vectors from memory all at once. It reads a byte of each cache line.
    pub fn fetch(&self, rows: impl Iterator<Item = Range<RowId>>) {
        let mut all = 0;
        for rows in rows.filter(|rows| !rows.is_empty()) {
            let components =
                &self.components[rows.start as usize * self.dimensions..rows.end as usize * self.dimensions];
            all ^= components[components.len() - 1] ^ self.inverse_lengths[rows.start as usize].to_bits() as i8;
            components.chunks(64).for_each(|line| all ^= line[0]);
        }
        std::hint::black_box(all);
    }

    pub(super) fn bytes(&self) -> usize {
        self.components.capacity() + self.inverse_lengths.capacity() * 4
    }
}
