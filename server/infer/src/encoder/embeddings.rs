//! The first step of the encoder: for each token, the sum of its token, position and segment rows.
//!
//! The token table is most of a multilingual model, and a user's languages touch little of it. So the tables stay in
//! the mapped file, in the type that they were saved in.

use candle_core::{DType, bail};
use half::f16;
use memmap2::Mmap;

use super::Architecture;
use super::weights::{Place, Weights};
use crate::error::LoadError;
use crate::tokenizer::Tokens;

pub(super) struct Embeddings {
    width: usize,
    first_position: usize,
    tokens: Table,
    positions: Table,
    segments: Table,
}

impl Embeddings {
    pub fn load(architecture: &Architecture, weights: &mut Weights) -> Result<Self, LoadError> {
        let width = architecture.width;
        let tokens = weights.table("word", width)?;
        let positions = weights.table("position", width)?;
        let segments = weights.table("token_type", width)?;
        if (positions.rows, segments.rows) != (architecture.positions, architecture.segments) {
            return Err(LoadError::Damaged("its config.json and weights disagree on positions or token types".into()));
        }
        Ok(Self { width, first_position: architecture.first_position(), tokens, positions, segments })
    }

    pub fn rows(&self, batch: &[&Tokens]) -> candle_core::Result<Vec<f32>> {
        let tokens = batch.iter().flat_map(|input| input.ids.iter().zip(&input.segments).enumerate());
        let mut rows = vec![0.0; batch.iter().map(|input| input.ids.len()).sum::<usize>() * self.width];
        for (row, (position, (&id, &segment))) in rows.chunks_exact_mut(self.width).zip(tokens) {
            self.tokens.add_row(id as usize, row)?;
            // A model with one segment ignores what its tokenizer says of pairs.
            self.segments.add_row((segment as usize).min(self.segments.rows - 1), row)?;
            self.positions.add_row(self.first_position + position, row)?;
        }
        Ok(rows)
    }
}

/// At least one row of little-endian floats, all within the file.
pub(super) struct Table {
    file: Mmap,
    offset: usize,
    rows: usize,
    row_bytes: usize,
    dtype: DType,
}

impl Table {
    pub fn new(file: Mmap, place: &Place, width: usize) -> Option<Self> {
        let dtype = place.dtype.filter(|dtype| matches!(dtype, DType::F32 | DType::F16 | DType::BF16))?;
        let (offset, &[rows, columns]) = (place.offset?, place.shape.as_slice()) else { return None };
        let row_bytes = columns.checked_mul(dtype.size_in_bytes())?;
        let fits = rows > 0 && columns == width && rows.checked_mul(row_bytes)?.checked_add(offset)? <= file.len();
        fits.then_some(Self { file, offset, rows, row_bytes, dtype })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn add_row(&self, index: usize, sums: &mut [f32]) -> candle_core::Result<()> {
        fn add<const N: usize>(sums: &mut [f32], bytes: &[u8], read: impl Fn([u8; N]) -> f32) {
            sums.iter_mut().zip(bytes.as_chunks().0).for_each(|(sum, &number)| *sum += read(number));
        }
        if index >= self.rows {
            bail!("the tokenizer has more tokens than the weights have rows");
        }
        let bytes = &self.file[self.offset + index * self.row_bytes..][..self.row_bytes];
        match self.dtype {
            DType::BF16 => add(sums, bytes, |number| f32::from_bits(u32::from(u16::from_le_bytes(number)) << 16)),
            DType::F16 => add(sums, bytes, |number| f16::from_le_bytes(number).to_f32()),
            _ => add(sums, bytes, f32::from_le_bytes),
        }
        Ok(())
    }
}
