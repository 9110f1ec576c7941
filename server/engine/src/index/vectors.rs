//! A user's centred int8 vectors, scanned exactly while they are few and searched through a graph once they are many.
//!
//! The scan calls usearch's SIMD kernels (NumKong) on a plain array. A usearch index would have to be built at each
//! cold load, and would give only the top few, while the ranker wants any row's score.

use std::{ops::Range, sync::Arc};

use numkong::Dot;
use recalld_core::vector::Vector;

use super::{RowId, graph::Graph};

/// Up to this many rows, a scan costs about as much as embedding the query.
const SCANNED: usize = 32_768;
/// A graph search slows down as its filter rejects more, so under one row in this many a scan is quicker.
const SPARSEST: usize = 10;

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

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.components, &other.components) * self.inverse_length * other.inverse_length
    }
}

#[derive(Default)]
pub(crate) struct Vectors {
    dimensions: usize,
    components: Vec<i8>,
    inverse_lengths: Vec<f32>,
    graph: Arc<Graph>,
}

impl Vectors {
    pub(super) fn add(&mut self, direction: &Direction) {
        self.dimensions = direction.components.len();
        self.components.extend_from_slice(&direction.components);
        self.inverse_lengths.push(direction.inverse_length);
    }

    pub(super) fn blank(&mut self, rows: Range<RowId>) {
        self.components[rows.start as usize * self.dimensions..rows.end as usize * self.dimensions].fill(0);
    }

    fn row(&self, row: RowId) -> &[i8] {
        &self.components[row as usize * self.dimensions..][..self.dimensions]
    }

    pub fn cosine(&self, query: &Direction, row: RowId) -> f32 {
        dot(&query.components, self.row(row)) * query.inverse_length * self.inverse_lengths[row as usize]
    }

    pub fn between(&self, a: RowId, b: RowId) -> f32 {
        dot(self.row(a), self.row(b)) * self.inverse_lengths[a as usize] * self.inverse_lengths[b as usize]
    }

    /// Gives `found` the cosine of each of `rows`, or when they are many, of at least the `wanted` nearest.
    ///
    /// `rows` are in order, and `among_rows` says whether a row is one of them.
    pub fn search(
        &self,
        query: &Direction,
        rows: &[RowId],
        among_rows: impl Fn(RowId) -> bool,
        wanted: usize,
        mut found: impl FnMut(RowId, f32),
    ) {
        let mut rest = rows;
        if rows.len() > SCANNED && rows.len() * SPARSEST > self.inverse_lengths.len() {
            self.graph.catch_up(&self.components, self.dimensions);
            if let Some((covered, nearest)) = self.graph.search(&query.components, wanted, among_rows) {
                nearest.into_iter().for_each(|row| found(row, self.cosine(query, row)));
                rest = &rows[rows.partition_point(|&row| row < covered)..];
            }
        }
        rest.iter().for_each(|&row| found(row, self.cosine(query, row)));
    }

    pub(super) fn bytes(&self) -> usize {
        self.components.capacity() + self.inverse_lengths.capacity() * 4 + self.graph.bytes(self.dimensions)
    }
}
