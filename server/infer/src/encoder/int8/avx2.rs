//! A tile of the matrix product for x86 with AVX2: up to five rows by 16 outputs, in ten of the 16 registers.
//!
//! Widening a product to 32 bits costs as much as making it, so a whole [`RUN`] of inputs is first summed in 16 bits.
//! Each 16-bit lane takes half of the run: the first two inputs of every group, or the last two. The lane may wrap on
//! the way, but its total fits, because a dot product is at most the product of the two lengths, and both sides are
//! rounded with steps that bound their lengths.

#![allow(unsafe_code, reason = "vector instructions that are chosen at run time")]

use std::arch::x86_64::*;

use super::quantised::Step;
use super::x86::{GROUP, Panel, Tile};

pub(super) const WIDTH: usize = 16;
const LANES: usize = 8;
const VECTORS: usize = WIDTH / LANES;
pub(super) const TILES: [Tile; 5] = [tile::<1>, tile::<2>, tile::<3>, tile::<4>, tile::<5>];

/// The inputs between one widening and the next.
pub(super) const RUN: usize = 8 * GROUP;
/// The most that half a run may measure, in steps. Rounding adds up to 2 to each, and 170 × 192 fits in 15 bits.
pub(super) const WEIGHTS_LENGTH: f32 = 168.0;
pub(super) const INPUTS_LENGTH: f32 = 190.0;

/// The Euclidean length of the longest half of a run.
#[target_feature(enable = "avx2,fma")]
pub(super) fn longest_half(row: &[f32]) -> f32 {
    let mut longest = _mm_setzero_ps();
    for run in row.as_chunks::<RUN>().0 {
        let vectors: [__m256; RUN / LANES] = bytemuck::cast(*run);
        let squares = vectors.into_iter().fold(_mm256_setzero_ps(), |sum, x| _mm256_fmadd_ps(x, x, sum));
        let group = _mm_add_ps(_mm256_castps256_ps128(squares), _mm256_extractf128_ps::<1>(squares));
        longest = _mm_max_ps(longest, _mm_add_ps(group, _mm_movehdup_ps(group)));
    }
    _mm_cvtss_f32(_mm_max_ss(longest, _mm_movehl_ps(longest, longest))).sqrt()
}

/// For each run of a packed panel, the sum of each lane's weights, negated.
pub(super) fn lane_sums(packed: &[i8]) -> impl Iterator<Item = i16> {
    packed.chunks_exact(WIDTH * RUN).flat_map(|run| {
        let pairs = run.as_chunks::<2>().0;
        let sum = move |lane: usize| pairs[lane..].iter().step_by(2 * WIDTH).flatten().map(|&x| i16::from(x)).sum();
        (0..2 * WIDTH).map(sum).map(|sum: i16| -sum)
    })
}

#[target_feature(enable = "avx2,fma")]
fn tile<const ROWS: usize>(panel: &mut Panel, bytes: &[u8], steps: &[Step], result: &mut [f32], stride: usize) {
    let depth = panel.weights.len() / WIDTH;
    assert!(bytes.len() >= ROWS * depth && steps.len() >= ROWS && result.len() >= (ROWS - 1) * stride + WIDTH);
    let (scales, biases) = (&panel.scales[..WIDTH], &panel.biases[..WIDTH]);
    let zeros: [__m256i; ROWS] = std::array::from_fn(|row| _mm256_set1_epi16(steps[row].zero as i16));
    // These are seldom touched, and would take the registers that the run needs.
    let mut products = [[_mm256_setzero_si256(); VECTORS]; ROWS];
    let (zeros, products) = std::hint::black_box((&zeros, &mut products));
    let mut ahead = panel.ahead;
    let runs =
        panel.weights.as_chunks::<{ WIDTH * RUN }>().0.iter().zip(panel.lane_sums.as_chunks::<{ 2 * WIDTH }>().0);
    for (index, (run, &sums)) in runs.enumerate() {
        // This takes away what the inputs' zero will add.
        let sums: [__m256i; VECTORS] = bytemuck::cast(sums);
        let mut lanes: [[__m256i; VECTORS]; ROWS] =
            std::array::from_fn(|row| std::array::from_fn(|vector| _mm256_mullo_epi16(sums[vector], zeros[row])));
        // Unrolled, the compiler would reorder the sums, and run out of registers.
        for group in 0..std::hint::black_box(RUN / GROUP) {
            // SAFETY: the group is within the run and as large as the vectors, and any bytes make a valid vector.
            let weights = unsafe { run.as_ptr().cast::<[__m256i; VECTORS]>().add(group).read_unaligned() };
            _mm_prefetch::<_MM_HINT_T1>(ahead);
            ahead = ahead.wrapping_add(panel.pace);
            for (row, lanes) in lanes.iter_mut().enumerate() {
                let at = row * depth + index * RUN + group * GROUP;
                // SAFETY: the group ends within `depth`, and `bytes` has `ROWS` rows of that length.
                let inputs = _mm256_set1_epi32(unsafe { bytes.as_ptr().add(at).cast::<i32>().read_unaligned() });
                for (lanes, weights) in lanes.iter_mut().zip(weights) {
                    *lanes = _mm256_add_epi16(*lanes, _mm256_maddubs_epi16(inputs, weights));
                }
            }
        }
        for (product, &lanes) in products.as_flattened_mut().iter_mut().zip(lanes.as_flattened()) {
            *product = _mm256_add_epi32(*product, _mm256_madd_epi16(lanes, _mm256_set1_epi16(1)));
        }
    }
    panel.ahead = ahead;

    for (row, products) in products.iter().enumerate() {
        for (vector, &product) in products.iter().enumerate() {
            let first = vector * LANES;
            // SAFETY: the vector ends within the panel, and each of these slices was checked to hold the panel.
            unsafe {
                let load = |numbers: &[f32]| _mm256_loadu_ps(numbers.as_ptr().add(first));
                let x = _mm256_mul_ps(_mm256_cvtepi32_ps(product), _mm256_set1_ps(steps[row].scale));
                let x = _mm256_fmadd_ps(x, load(scales), load(biases));
                _mm256_storeu_ps(result.as_mut_ptr().add(row * stride + first), x);
            }
        }
    }
}
