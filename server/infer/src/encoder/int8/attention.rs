//! Self-attention within one input, in f32.
//!
//! Each lane of a vector holds another query. Keys and values are then read where they lie, one number at a time,
//! softmax needs no sums across lanes, and a head may have any width. Memory grows with the input's length alone.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::buffer::Buffer;

/// The keys, or the numbers of a value, that are worked on together: enough to keep the multipliers busy.
const TILE: usize = 8;
/// The rows that must follow an input's last key and value. They are read, and do not affect the result.
pub(super) const OVERREAD: usize = TILE;

pub(super) struct Attend<'a> {
    /// Replaced with their contexts.
    pub queries: &'a mut [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    /// The number of keys and of values.
    pub length: usize,
    pub stride: usize,
    pub heads: usize,
    pub head_width: usize,
    pub scratch: &'a mut Buffer<f32>,
    pub give_way: &'a dyn Fn(),
}

impl SimdOp for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { queries, keys, values, length, stride, heads, head_width, scratch, give_way } = self;
        let lanes = isa.f32().len();
        let (columns, rows) = (head_width.next_multiple_of(TILE), length.next_multiple_of(TILE));
        let (turned, scores) = scratch.first((columns + rows) * lanes).split_at_mut(columns * lanes);
        let scale = (head_width as f32).sqrt().recip();

        for head in (0..heads).map(|head| head * head_width) {
            if length > super::BLOCK {
                give_way();
            }
            for queries in queries.chunks_mut(lanes * stride) {
                if queries.len() < lanes * stride {
                    turned.fill(0.0);
                }
                for (lane, query) in queries.chunks_exact(stride).enumerate() {
                    for (column, x) in turned.chunks_exact_mut(lanes).zip(&query[head..][..head_width]) {
                        column[lane.min(lanes - 1)] = *x;
                    }
                }
                score(isa, &turned[..head_width * lanes], &keys[head..], stride, scores);
                let weights = &mut scores[..length * lanes];
                let total = exponentiate(isa, weights, scale);
                blend(isa, weights, total, &values[head..], stride, turned);
                for (lane, context) in queries.chunks_exact_mut(stride).enumerate() {
                    for (column, x) in turned.chunks_exact(lanes).zip(&mut context[head..][..head_width]) {
                        *x = column[lane.min(lanes - 1)];
                    }
                }
            }
        }
    }
}

/// Writes a vector for each key: its products with the queries, which `turned` holds as a vector for each column.
#[inline(always)]
fn score<I: Isa>(isa: I, turned: &[f32], keys: &[f32], stride: usize, scores: &mut [f32]) {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    let width = turned.len() / lanes;
    for (tile, scores) in scores.chunks_exact_mut(TILE * lanes).enumerate() {
        let keys: [&[f32]; TILE] = std::array::from_fn(|key| &keys[(tile * TILE + key) * stride..][..width]);
        let mut sums = [ops.zero(); TILE];
        for (column, queries) in (0..width).zip(turned.chunks_exact(lanes)) {
            let queries = ops.load(queries);
            for (sum, key) in sums.iter_mut().zip(keys) {
                *sum = ops.mul_add(queries, ops.splat(key[column]), *sum);
            }
        }
        for (sum, scores) in sums.into_iter().zip(scores.chunks_exact_mut(lanes)) {
            ops.store(sum, scores);
        }
    }
}

/// Turns scores into softmax weights, short of dividing by their total, which it returns.
#[inline(always)]
fn exponentiate<I: Isa>(isa: I, scores: &mut [f32], scale: f32) -> I::F32 {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    let mut most = ops.splat(f32::MIN);
    for scores in scores.chunks_exact(lanes) {
        most = ops.max(most, ops.load(scores));
    }
    let mut total = ops.zero();
    for scores in scores.chunks_exact_mut(lanes) {
        // The floor keeps weights clear of subnormal numbers, which are slow to multiply.
        let exponent = ops.max(ops.mul(ops.sub(ops.load(scores), most), ops.splat(scale)), ops.splat(-40.0));
        let weight = Exp::apply(isa, exponent);
        total = ops.add(total, weight);
        ops.store(weight, scores);
    }
    total
}

/// Writes a vector for each column: the queries' weighted means of the values.
#[inline(always)]
fn blend<I: Isa>(isa: I, weights: &[f32], total: I::F32, values: &[f32], stride: usize, turned: &mut [f32]) {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    let share = ops.reciprocal(total);
    for (tile, turned) in turned.chunks_exact_mut(TILE * lanes).enumerate() {
        let mut sums = [ops.zero(); TILE];
        for (row, weights) in weights.chunks_exact(lanes).enumerate() {
            let weights = ops.load(weights);
            for (sum, &x) in sums.iter_mut().zip(&values[row * stride + tile * TILE..][..TILE]) {
                *sum = ops.mul_add(weights, ops.splat(x), *sum);
            }
        }
        for (sum, column) in sums.into_iter().zip(turned.chunks_exact_mut(lanes)) {
            ops.store(ops.mul(sum, share), column);
        }
    }
}
