//! The first step of the encoder: for each token, the sum of its token, position and segment rows.

use std::io;
use std::ops::Range;

use super::Architecture;
use super::table::Table;
use super::weights::Weights;
use crate::error::LoadError;
use crate::tokenizer::Tokens;

pub(super) struct Embeddings {
    width: usize,
    tokens: Table,
    positions: Vec<f32>,
    pub segments: Vec<f32>,
}

/// A batch on its way into the layers: a row for each token, and no padding.
pub(super) struct Packed {
    pub rows: Vec<f32>,
    /// The rows of each input.
    pub spans: Vec<Range<usize>>,
}

impl Embeddings {
    pub fn load(architecture: &Architecture, weights: &mut Weights) -> Result<Self, LoadError> {
        let width = architecture.width;
        let tokens = weights.table("word", width)?;
        let positions = weights.table("position", width)?;
        let segments = weights.table("token_type", width)?;
        let used = architecture.first_position()..architecture.positions;
        Ok(Self { width, tokens, positions: positions.read(used)?, segments: segments.read(0..segments.rows())? })
    }

    pub fn pack(&self, batch: &[&Tokens]) -> io::Result<Packed> {
        let ids: Vec<usize> = batch.iter().flat_map(|input| &input.ids).map(|&id| id as usize).collect();
        let mut packed = Packed { rows: self.tokens.read(ids.into_iter())?, spans: Vec::with_capacity(batch.len()) };
        // A model with one segment ignores what its tokenizer says of pairs.
        let last_segment = self.segments.len() / self.width - 1;
        for input in batch {
            let start = packed.spans.last().map_or(0, |span| span.end);
            packed.spans.push(start..start + input.ids.len());
            let rows = packed.rows[start * self.width..].chunks_exact_mut(self.width);
            for ((row, position), &segment) in rows.zip(self.positions.chunks_exact(self.width)).zip(&input.segments) {
                let segment = &self.segments[last_segment.min(segment as usize) * self.width..];
                row.iter_mut().zip(segment).zip(position).for_each(|((x, segment), position)| *x += segment + position);
            }
        }
        Ok(packed)
    }
}
