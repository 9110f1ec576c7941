//! A tile of the matrix product for x86 with AVX2: up to five rows by 16 outputs, in ten of the 16 registers.

#![allow(unsafe_code, reason = "vector instructions that are chosen at run time")]

use std::arch::x86_64::*;

use super::quantised::Step;
use super::x86::{GROUP, Panel, Tile};

pub(super) const WIDTH: usize = 16;
const LANES: usize = 8;
const VECTORS: usize = WIDTH / LANES;
pub(super) const TILES: [Tile; 5] = [tile::<1>, tile::<2>, tile::<3>, tile::<4>, tile::<5>];

#[target_feature(enable = "avx2,fma")]
fn tile<const ROWS: usize>(panel: &mut Panel, bytes: &[u8], steps: &[Step], result: &mut [f32], stride: usize) {
    let depth = panel.weights.len() / WIDTH;
    assert!(bytes.len() >= ROWS * depth && steps.len() >= ROWS && result.len() >= (ROWS - 1) * stride + WIDTH);
    let (sums, scales, biases) = (&panel.sums[..WIDTH], &panel.scales[..WIDTH], &panel.biases[..WIDTH]);
    let (mut products, ones) = ([[_mm256_setzero_si256(); VECTORS]; ROWS], _mm256_set1_epi16(1));
    let mut ahead = panel.ahead;
    for (index, group) in panel.weights.as_chunks::<{ WIDTH * GROUP }>().0.iter().enumerate() {
        // SAFETY: a group is as large as the vectors, and any bytes make a valid vector.
        let weights = unsafe { group.as_ptr().cast::<[__m256i; VECTORS]>().read_unaligned() };
        _mm_prefetch::<_MM_HINT_T1>(ahead);
        ahead = ahead.wrapping_add(panel.pace);
        for (row, products) in products.iter_mut().enumerate() {
            // SAFETY: the group ends within `depth`, and `bytes` has `ROWS` rows of that length.
            let inputs = unsafe { bytes.as_ptr().add(row * depth + index * GROUP).cast::<i32>().read_unaligned() };
            let inputs = _mm256_set1_epi32(inputs);
            for (product, weights) in products.iter_mut().zip(weights) {
                *product = _mm256_add_epi32(*product, _mm256_madd_epi16(_mm256_maddubs_epi16(inputs, weights), ones));
            }
        }
    }
    panel.ahead = ahead;

    for (row, products) in products.into_iter().enumerate() {
        let (scale, offset) = (_mm256_set1_ps(steps[row].scale), _mm256_set1_ps(steps[row].offset));
        for (vector, product) in products.into_iter().enumerate() {
            let first = vector * LANES;
            // SAFETY: the vector ends within the panel, and each of these slices was checked to hold the panel.
            unsafe {
                let load = |numbers: &[f32]| _mm256_loadu_ps(numbers.as_ptr().add(first));
                let x = _mm256_fmadd_ps(_mm256_cvtepi32_ps(product), scale, _mm256_mul_ps(load(sums), offset));
                let x = _mm256_fmadd_ps(x, load(scales), load(biases));
                _mm256_storeu_ps(result.as_mut_ptr().add(row * stride + first), x);
            }
        }
    }
}
