//! Rounds rows of activations to bytes for a matrix product, applying the activation function on the way.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::buffer::Buffer;
use crate::encoder::architecture::Activation;

/// Beyond this, GELU is zero or the identity.
const GELU_RANGE: f32 = 4.0;
/// The normal distribution function is 1/2 + x P(x²) within the range. This P, highest power first, is the minimax
/// fit that reaches 0 and 1 at its ends. It puts GELU within 0.0002, far inside a rounding step, in a third of the
/// instructions that erf takes.
const GELU_POLYNOMIAL: [f32; 7] =
    [2.2588262e-8, -1.5888293e-6, 4.7763915e-5, -8.121877e-4, 8.763693e-3, -6.455443e-2, 0.3978703];

/// Rows of bytes, and how to read each.
#[derive(Default)]
pub(super) struct Quantised {
    bytes: Buffer<u8>,
    stride: usize,
    steps: Vec<Step>,
}

/// A byte stands for `byte * scale + offset`. Zero is always among the values that it can stand for.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub scale: f32,
    pub offset: f32,
}

impl Quantised {
    /// Replaces the contents. An activation is applied to `rows` in place first.
    pub fn fill(&mut self, rows: &mut [f32], stride: usize, activation: Option<Activation>) {
        self.stride = stride;
        self.steps.clear();
        Fill { target: self, rows, activation }.dispatch();
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes.all()[..self.steps.len() * self.stride]
    }

    /// One for each row.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

struct Fill<'a> {
    target: &'a mut Quantised,
    rows: &'a mut [f32],
    activation: Option<Activation>,
}

impl SimdOp for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let (lanes, stride) = (ops.len(), self.target.stride);
        let bytes = self.target.bytes.first(self.rows.len());
        for (row, bytes) in self.rows.chunks_exact_mut(stride).zip(bytes.chunks_exact_mut(stride)) {
            let (mut least, mut most) = (ops.zero(), ops.zero());
            for numbers in row.chunks_exact_mut(4 * lanes) {
                let mut x = load_four(isa, numbers);
                if let Some(activation) = self.activation {
                    for (x, numbers) in x.iter_mut().zip(numbers.chunks_exact_mut(lanes)) {
                        *x = activate(isa, *x, activation);
                        ops.store(*x, numbers);
                    }
                }
                least = ops.min(least, ops.min(ops.min(x[0], x[1]), ops.min(x[2], x[3])));
                most = ops.max(most, ops.max(ops.max(x[0], x[1]), ops.max(x[2], x[3])));
            }
            let (below, above) = (largest_magnitude(isa, least), largest_magnitude(isa, most));
            let scale = ((below + above) / 255.0).max(f32::MIN_POSITIVE);
            let zero = (below / scale).round_ties_even();
            self.target.steps.push(Step { scale, offset: -zero * scale });

            let (inverse, zero) = (ops.splat(scale.recip()), ops.splat(zero));
            for (numbers, bytes) in row.chunks_exact(4 * lanes).zip(bytes.chunks_exact_mut(4 * lanes)) {
                let mut whole = [isa.i32().zero(); 4];
                for (whole, x) in whole.iter_mut().zip(load_four(isa, numbers)) {
                    *whole = ops.to_int_round(ops.mul_add(x, inverse, zero));
                }
                let low = isa.i32().narrow_saturate(whole[0], whole[1]);
                let high = isa.i32().narrow_saturate(whole[2], whole[3]);
                isa.u8().store(isa.i16().narrow_saturate(low, high), bytes);
            }
        }
    }
}

#[inline(always)]
fn load_four<I: Isa>(isa: I, numbers: &[f32]) -> [I::F32; 4] {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    [ops.load(numbers), ops.load(&numbers[lanes..]), ops.load(&numbers[2 * lanes..]), ops.load(&numbers[3 * lanes..])]
}

/// Magnitudes are ordered as their bits are, and a maximum of integers compiles to a few vector instructions.
#[inline(always)]
fn largest_magnitude<I: Isa>(_: I, x: I::F32) -> f32 {
    f32::from_bits(x.to_array().as_ref().iter().fold(0, |largest, x| largest.max(x.abs().to_bits())))
}

#[inline(always)]
fn activate<I: Isa>(isa: I, x: I::F32, activation: Activation) -> I::F32 {
    let ops = isa.f32();
    match activation {
        Activation::Relu => ops.max(x, ops.zero()),
        // The two forms differ by less than a rounding step.
        Activation::Gelu | Activation::GeluTanh => {
            let floored = ops.max(x, ops.splat(-GELU_RANGE));
            let clamped = ops.min(floored, ops.splat(GELU_RANGE));
            let square = ops.mul(clamped, clamped);
            let mut polynomial = ops.splat(GELU_POLYNOMIAL[0]);
            for &coefficient in &GELU_POLYNOMIAL[1..] {
                polynomial = ops.mul_add(polynomial, square, ops.splat(coefficient));
            }
            ops.mul(floored, ops.mul_add(polynomial, clamped, ops.splat(0.5)))
        }
    }
}
