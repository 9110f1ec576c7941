//! Self-attention within one input, in f32.
//!
//! Each lane of a vector holds another query. Keys and values are then read where they lie, one number at a time,
//! softmax needs no sums across lanes, and a head may have any width. Memory grows with the input's length alone.

use std::f32::consts::LOG2_E;

use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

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
    fn eval<I: Isa>(mut self, isa: I) {
        let lanes = isa.f32().len();
        let count = self.queries.len() / self.stride;
        // Two vectors of queries share each number loaded, but AVX2, with its eight lanes, has too few registers.
        let has_registers = lanes != 8;
        for head in 0..self.heads {
            let mut first = 0;
            while first < count {
                if self.length > super::BLOCK && (first / lanes).is_multiple_of(16) {
                    (self.give_way)();
                }
                first += if has_registers && count - first > lanes {
                    self.attend::<I, 2>(isa, head, first)
                } else {
                    self.attend::<I, 1>(isa, head, first)
                };
            }
        }
    }
}

impl Attend<'_> {
    /// Does one head for `N` vectors of queries from `first` on, and returns how many queries that is.
    #[inline(always)]
    fn attend<I: Isa, const N: usize>(&mut self, isa: I, head: usize, first: usize) -> usize {
        let (stride, width, group) = (self.stride, self.head_width, N * isa.f32().len());
        let (columns, rows) = (width.next_multiple_of(TILE), self.length.next_multiple_of(TILE));
        let (turned, scores) = self.scratch.first((columns + rows) * group).split_at_mut(columns * group);
        let (start, queries) = (head * width, &mut self.queries[first * stride..]);

        turned.fill(0.0);
        for (lane, query) in (0..group).zip(queries.chunks_exact(stride)) {
            for (columns, query) in turned.chunks_exact_mut(TILE * group).zip(query[start..][..width].chunks(TILE)) {
                columns.chunks_exact_mut(group).zip(query).for_each(|(column, x)| column[lane] = *x);
            }
        }
        score::<I, N>(isa, &turned[..width * group], &self.keys[start..], stride, scores);
        let weights = &mut scores[..self.length * group];
        let totals = exponentiate::<I, N>(isa, weights, (width as f32).sqrt().recip());
        blend(isa, weights, totals, &self.values[start..], stride, turned);
        for (lane, context) in (0..group).zip(queries.chunks_exact_mut(stride)) {
            for (columns, context) in turned.chunks_exact(TILE * group).zip(context[start..][..width].chunks_mut(TILE))
            {
                columns.chunks_exact(group).zip(context).for_each(|(column, x)| *x = column[lane]);
            }
        }
        group
    }
}

/// For each key, writes its products with the queries, which `turned` holds column by column.
#[inline(always)]
fn score<I: Isa, const N: usize>(isa: I, turned: &[f32], keys: &[f32], stride: usize, scores: &mut [f32]) {
    let (ops, group) = (isa.f32(), N * isa.f32().len());
    let width = turned.len() / group;
    for (tile, scores) in scores.chunks_exact_mut(TILE * group).enumerate() {
        let keys: [&[f32]; TILE] = std::array::from_fn(|key| &keys[(tile * TILE + key) * stride..][..width]);
        let mut sums = [[ops.zero(); N]; TILE];
        for (column, queries) in (0..width).zip(turned.chunks_exact(group)) {
            for (sums, key) in sums.iter_mut().zip(keys) {
                accumulate(isa, sums, queries, key[column]);
            }
        }
        for (&sum, scores) in sums.as_flattened().iter().zip(scores.chunks_exact_mut(ops.len())) {
            ops.store(sum, scores);
        }
    }
}

/// Turns scores into softmax weights, short of dividing by their totals, which it returns.
#[inline(always)]
fn exponentiate<I: Isa, const N: usize>(isa: I, scores: &mut [f32], scale: f32) -> [I::F32; N] {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    let (mut most, mut totals) = ([ops.splat(f32::MIN); N], [ops.zero(); N]);
    for scores in scores.chunks_exact(N * lanes) {
        for (most, scores) in most.iter_mut().zip(scores.chunks_exact(lanes)) {
            *most = ops.max(*most, ops.load(scores));
        }
    }
    for scores in scores.chunks_exact_mut(N * lanes) {
        for (vector, scores) in scores.chunks_exact_mut(lanes).enumerate() {
            let weight = power_of_two(isa, ops.mul(ops.sub(ops.load(scores), most[vector]), ops.splat(scale * LOG2_E)));
            totals[vector] = ops.add(totals[vector], weight);
            ops.store(weight, scores);
        }
    }
    totals
}

/// 2ˣ for x ≤ 0, to one part in ten thousand: a cubic for the fraction, with the whole part added to its exponent.
#[inline(always)]
fn power_of_two<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    let (ops, integers) = (isa.f32(), isa.i32());
    // The floor keeps weights clear of subnormal numbers, which are slow to multiply.
    let x = ops.max(x, ops.splat(-60.0));
    let whole = ops.round_ties_even(x);
    let fraction = ops.sub(x, whole);
    let mut power = ops.splat(0.055_171_67);
    for coefficient in [0.242_611_12, 0.693_261, 0.999_928_06] {
        power = ops.mul_add(power, fraction, ops.splat(coefficient));
    }
    integers.add(power.reinterpret_cast(), integers.shift_left::<23>(ops.to_int_round(whole))).reinterpret_cast()
}

/// For each column, writes the queries' weighted means of the values.
#[inline(always)]
fn blend<I: Isa, const N: usize>(
    isa: I,
    weights: &[f32],
    totals: [I::F32; N],
    values: &[f32],
    stride: usize,
    turned: &mut [f32],
) {
    let (ops, group) = (isa.f32(), N * isa.f32().len());
    for (tile, turned) in turned.chunks_exact_mut(TILE * group).enumerate() {
        let mut sums = [[ops.zero(); N]; TILE];
        for (row, weights) in weights.chunks_exact(group).enumerate() {
            for (sums, &x) in sums.iter_mut().zip(&values[row * stride + tile * TILE..][..TILE]) {
                accumulate(isa, sums, weights, x);
            }
        }
        for (index, column) in turned.chunks_exact_mut(ops.len()).enumerate() {
            ops.store(ops.mul(sums[index / N][index % N], ops.reciprocal(totals[index % N])), column);
        }
    }
}

#[inline(always)]
fn accumulate<I: Isa, const N: usize>(isa: I, sums: &mut [I::F32; N], vectors: &[f32], factor: f32) {
    let ops = isa.f32();
    for (sum, vector) in sums.iter_mut().zip(vectors.chunks_exact(ops.len())) {
        *sum = ops.mul_add(ops.load(vector), ops.splat(factor), *sum);
    }
}
