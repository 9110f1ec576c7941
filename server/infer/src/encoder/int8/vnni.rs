//! A tile of the matrix product for x86 with AVX-512 VNNI: up to six rows by 64 outputs, in 24 registers.

#![allow(unsafe_code, reason = "vector instructions that are chosen at run time")]

use std::arch::x86_64::*;

use super::PANEL;
use super::quantised::Step;
use super::x86::{GROUP, Panel, Tile};

const LANES: usize = 16;
const VECTORS: usize = PANEL / LANES;
pub(super) const TILES: [Tile; 6] = [tile::<1>, tile::<2>, tile::<3>, tile::<4>, tile::<5>, tile::<6>];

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
        let (scale, offset) = (_mm512_set1_ps(steps[row].scale), _mm512_set1_ps(steps[row].offset()));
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
