//! The matrix product for x86 with AVX-512 VNNI or AVX2.
//!
//! Weights are packed in panels of outputs. A tile of a few rows by one panel keeps its sums in registers, and leaves
//! them as finished floats. Unlike a general library, it reads the rows where they lie, wastes nothing on a query's odd
//! number of tokens, and fetches the next panel while it works on this one.

#![allow(unsafe_code, reason = "vector instructions that are chosen at run time")]

use super::buffer::Buffer;
use super::linear::Outputs;
use super::quantised::{Quantised, Step};
use super::{PANEL, avx2, vnni};

/// The inputs that are multiplied and summed at once, for each output.
pub(super) const GROUP: usize = 4;

/// Multiplies the first rows of some bytes by a panel, into rows of a result that are a stride apart.
pub(super) type Tile = unsafe fn(&mut Panel, &[u8], &[Step], &mut [f32], usize);

/// Proof that the CPU has the instructions of its tiles.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Detected {
    /// The outputs in a panel.
    width: usize,
    /// By their number of rows, from one.
    tiles: &'static [Tile],
    /// Whether products are added in 16 bits, as [`avx2`] describes.
    pub saturates: bool,
}

impl Detected {
    pub fn vnni() -> Option<Self> {
        let has = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        has.then_some(Self { width: PANEL, tiles: &vnni::TILES, saturates: false })
    }

    pub fn avx2() -> Option<Self> {
        let has = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        has.then_some(Self { width: avx2::WIDTH, tiles: &avx2::TILES, saturates: true })
    }

    /// The finest step that a row of weights may be rounded with, so that no sum overflows.
    pub fn least_weight_step(self, row: &[f32]) -> f32 {
        self.longest_half(row) / avx2::WEIGHTS_LENGTH
    }

    /// The same for a row of inputs.
    pub fn least_input_step(self, row: &[f32]) -> f32 {
        self.longest_half(row) / avx2::INPUTS_LENGTH
    }

    fn longest_half(self, row: &[f32]) -> f32 {
        // SAFETY: only AVX2's proof saturates.
        if self.saturates { unsafe { avx2::longest_half(row) } } else { 0.0 }
    }
}

/// Laid out by panel, then by group of inputs, then by output.
pub(super) struct Matrix {
    cpu: Detected,
    packed: Buffer<i8>,
    /// Empty unless the kernel saturates.
    lane_sums: Vec<i16>,
    depth: usize,
    count: usize,
}

/// One panel's share of a product.
pub(super) struct Panel<'a> {
    pub weights: &'a [i8],
    pub lane_sums: &'a [i16],
    pub sums: &'a [f32],
    pub scales: &'a [f32],
    pub biases: &'a [f32],
    /// The next address to fetch ahead, and how far it moves for each group.
    pub ahead: *const i8,
    pub pace: usize,
}

impl Matrix {
    /// `weights` has a row of `depth` for each output. Both sizes are multiples of [`PANEL`].
    pub fn pack(cpu: Detected, weights: &[i8], depth: usize) -> Self {
        let (mut packed, width) = (Buffer::default(), cpu.width);
        let panels = packed.first(weights.len()).chunks_exact_mut(width * depth);
        for (panel, rows) in panels.zip(weights.chunks_exact(width * depth)) {
            let panel = panel.as_chunks_mut::<GROUP>().0;
            for (output, row) in rows.chunks_exact(depth).enumerate() {
                for (index, group) in row.as_chunks().0.iter().enumerate() {
                    panel[index * width + output] = *group;
                }
            }
        }
        let lane_sums = if cpu.saturates { avx2::lane_sums(packed.first(weights.len())).collect() } else { Vec::new() };
        Self { cpu, packed, lane_sums, depth, count: weights.len() / depth }
    }

    pub fn multiply(&self, input: &Quantised, outputs: &Outputs, result: &mut [f32]) {
        let (rows, depth, width) = (input.steps().len(), self.depth, self.cpu.width);
        let tiles = rows.div_ceil(self.cpu.tiles.len());
        for first in (0..self.count).step_by(width) {
            let weights = &self.packed.all()[first * depth..][..width * depth];
            let mut panel = Panel {
                weights,
                lane_sums: self.lane_sums.get(2 * first * depth / avx2::RUN..).unwrap_or_default(),
                sums: &outputs.sums[first..],
                scales: &outputs.scales[first..],
                biases: &outputs.biases[first..],
                ahead: weights.as_ptr_range().end,
                pace: (width * GROUP).div_ceil(tiles.max(2)),
            };
            let mut row = 0;
            for tiles_left in (1..=tiles).rev() {
                let height = (rows - row).div_ceil(tiles_left);
                let tile = self.cpu.tiles[height - 1];
                let (bytes, steps) = (&input.bytes()[row * depth..], &input.steps()[row..]);
                // SAFETY: a matrix is only made with proof that the CPU has the instructions.
                unsafe { tile(&mut panel, bytes, steps, &mut result[row * self.count + first..], self.count) };
                row += height;
            }
        }
    }
}
