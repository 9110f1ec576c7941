//! The matrix product for x86 with AVX-512 VNNI.
//!
//! Weights are packed in panels of 64 outputs. A tile of up to six rows by one panel keeps its sums in 24 registers,
//! and leaves them as finished floats. Unlike a general library, it reads the rows where they lie, wastes nothing on
//! a query's odd number of tokens, and fetches the next panel while it works on this one.

#![allow(unsafe_code, reason = "vector instructions that are chosen at run time")]

use std::arch::x86_64::*;

use super::PANEL;
use super::buffer::Buffer;
use super::linear::Outputs;
use super::quantised::{Quantised, Step};

const LANES: usize = 16;
const VECTORS: usize = PANEL / LANES;
/// The inputs that one instruction multiplies and sums, for each output.
const GROUP: usize = 4;
const TILE_ROWS: usize = 6;

/// Proof that the CPU has the instructions.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Detected(());

impl Detected {
    pub fn new() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni")).then_some(Self(()))
    }
}

/// Laid out by panel, then by group of inputs, then by output.
pub(super) struct Matrix {
    packed: Buffer<i8>,
    depth: usize,
    count: usize,
}

/// One panel's share of a product.
struct Panel<'a> {
    weights: &'a [i8],
    sums: &'a [f32],
    scales: &'a [f32],
    biases: &'a [f32],
    /// The next address to fetch ahead, and how far it moves for each group.
    ahead: *const i8,
    pace: usize,
}

impl Matrix {
    /// `weights` has a row of `depth` for each output. Both sizes are multiples of [`PANEL`].
    pub fn pack(_: Detected, weights: &[i8], depth: usize) -> Self {
        let mut packed = Buffer::default();
        let panels = packed.first(weights.len()).chunks_exact_mut(PANEL * depth);
        for (panel, rows) in panels.zip(weights.chunks_exact(PANEL * depth)) {
            let panel = panel.as_chunks_mut::<GROUP>().0;
            for (output, row) in rows.chunks_exact(depth).enumerate() {
                for (index, group) in row.as_chunks().0.iter().enumerate() {
                    panel[index * PANEL + output] = *group;
                }
            }
        }
        Self { packed, depth, count: weights.len() / depth }
    }

    pub fn multiply(&self, input: &Quantised, outputs: &Outputs, result: &mut [f32]) {
        let (rows, depth) = (input.steps().len(), self.depth);
        let tiles = rows.div_ceil(TILE_ROWS);
        for first in (0..self.count).step_by(PANEL) {
            let weights = &self.packed.all()[first * depth..][..PANEL * depth];
            let mut panel = Panel {
                weights,
                sums: &outputs.sums[first..],
                scales: &outputs.scales[first..],
                biases: &outputs.biases[first..],
                ahead: weights.as_ptr_range().end,
                pace: (PANEL * GROUP).div_ceil(tiles.max(2)),
            };
            let mut row = 0;
            for tiles_left in (1..=tiles).rev() {
                let height = (rows - row).div_ceil(tiles_left);
                let tile = [tile::<1>, tile::<2>, tile::<3>, tile::<4>, tile::<5>, tile::<6>][height - 1];
                let (bytes, steps) = (&input.bytes()[row * depth..], &input.steps()[row..]);
                // SAFETY: a matrix is only made with proof that the CPU has the instructions.
                unsafe { tile(&mut panel, bytes, steps, &mut result[row * self.count + first..], self.count) };
                row += height;
            }
        }
    }
}

/// Multiplies the first `ROWS` rows of `bytes` by the panel, into rows of `result` that are `stride` apart.
#[target_feature(enable = "avx512f,avx512vnni")]
fn tile<const ROWS: usize>(panel: &mut Panel, bytes: &[u8], steps: &[Step], result: &mut [f32], stride: usize) {
    let depth = panel.weights.len() / PANEL;
    assert!(bytes.len() >= ROWS * depth && steps.len() >= ROWS && result.len() >= (ROWS - 1) * stride + PANEL);
    let (sums, scales, biases) = (&panel.sums[..PANEL], &panel.scales[..PANEL], &panel.biases[..PANEL]);
    let mut products = [[_mm512_setzero_si512(); VECTORS]; ROWS];
    let mut ahead = panel.ahead;
    for (index, group) in panel.weights.as_chunks::<{ PANEL * GROUP }>().0.iter().enumerate() {
        // SAFETY: a group is as large as the vectors, and any bytes make a valid vector.
        let weights = unsafe { group.as_ptr().cast::<[__m512i; VECTORS]>().read_unaligned() };
        _mm_prefetch::<_MM_HINT_T1>(ahead);
        _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(64));
        ahead = ahead.wrapping_add(panel.pace);
        for (row, products) in products.iter_mut().enumerate() {
            // SAFETY: the group ends within `depth`, and `bytes` has `ROWS` rows of that length.
            let inputs = unsafe { bytes.as_ptr().add(row * depth + index * GROUP).cast::<i32>().read_unaligned() };
            let inputs = _mm512_set1_epi32(inputs);
            for (product, weights) in products.iter_mut().zip(weights) {
                *product = _mm512_dpbusd_epi32(*product, inputs, weights);
            }
        }
    }
    panel.ahead = ahead;

    for (row, products) in products.into_iter().enumerate() {
        let (scale, offset) = (_mm512_set1_ps(steps[row].scale), _mm512_set1_ps(steps[row].offset));
        for (vector, product) in products.into_iter().enumerate() {
            let first = vector * LANES;
            // SAFETY: the vector ends within the panel, and each of these slices was checked to hold the panel.
            unsafe {
                let shift = _mm512_mul_ps(_mm512_loadu_ps(sums.as_ptr().add(first)), offset);
                let x = _mm512_fmadd_ps(_mm512_cvtepi32_ps(product), scale, shift);
                let x = _mm512_fmadd_ps(
                    x,
                    _mm512_loadu_ps(scales.as_ptr().add(first)),
                    _mm512_loadu_ps(biases.as_ptr().add(first)),
                );
                _mm512_storeu_ps(result.as_mut_ptr().add(row * stride + first), x);
            }
        }
    }
}
