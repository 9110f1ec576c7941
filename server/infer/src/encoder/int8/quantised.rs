//! Rounds rows of activations to bytes for a matrix product, applying the activation function on the way.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, SimdOp};

use super::PANEL;
use super::balance::Balance;
use super::buffer::Buffer;
use super::linear::Kernel;
use crate::encoder::architecture::Activation;

/// Beyond this, GELU is zero or the identity.
const GELU_RANGE: f32 = 4.0;
/// The normal distribution function is 1/2 + x P(x²) within the range. This P, highest power first, is the minimax
/// fit that reaches 0 and 1 at its ends. It puts GELU within 0.0002, far inside a rounding step, in a third of the
/// instructions that erf takes.
const GELU_POLYNOMIAL: [f32; 7] =
    [2.2588262e-8, -1.5888293e-6, 4.7763915e-5, -8.121877e-4, 8.763693e-3, -6.455443e-2, 0.3978703];

/// Rows of bytes, and how to read each.
pub(super) struct Quantised {
    kernel: Kernel,
    bytes: Buffer<u8>,
    /// The row being rounded.
    row: Buffer<f32>,
    stride: usize,
    steps: Vec<Step>,
}

/// A byte stands for `(byte - zero) * scale`, where `zero` is a byte too.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub scale: f32,
    pub zero: f32,
}

impl Step {
    /// What the byte 0 stands for.
    pub fn offset(self) -> f32 {
        -self.zero * self.scale
    }
}

impl Quantised {
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, bytes: Buffer::default(), row: Buffer::default(), stride: 0, steps: Vec::new() }
    }

    /// Replaces the contents.
    pub fn fill(&mut self, rows: &[f32], activation: Option<Activation>, balance: &Balance) {
        self.stride = balance.factors().len();
        self.steps.clear();
        Fill { target: self, rows, activation, factors: balance.factors() }.dispatch();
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
    rows: &'a [f32],
    factors: &'a [f32],
    activation: Option<Activation>,
}

impl SimdOp for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let (lanes, stride) = (ops.len(), self.target.stride);
        let bytes = self.target.bytes.first(self.rows.len());
        let row = self.target.row.first(stride);
        for (input, bytes) in self.rows.chunks_exact(stride).zip(bytes.chunks_exact_mut(stride)) {
            let (mut least, mut most) = (ops.zero(), ops.zero());
            let inputs = input.chunks_exact(4 * lanes).zip(self.factors.chunks_exact(4 * lanes));
            for ((input, factors), numbers) in inputs.zip(row.chunks_exact_mut(4 * lanes)) {
                let mut x = load_four(isa, input);
                if let Some(activation) = self.activation {
                    for x in &mut x {
                        *x = activate(isa, *x, activation);
                    }
                }
                for (index, factor) in load_four(isa, factors).into_iter().enumerate() {
                    x[index] = ops.mul(x[index], factor);
                    ops.store(x[index], &mut numbers[index * lanes..]);
                }
                least = ops.min(least, ops.min(ops.min(x[0], x[1]), ops.min(x[2], x[3])));
                most = ops.max(most, ops.max(ops.max(x[0], x[1]), ops.max(x[2], x[3])));
            }
            let (below, above) = (largest(isa, ops.neg(least)), largest(isa, most));
            let scale = ((below + above) / 255.0).max(self.target.kernel.least_input_step(row)).max(f32::MIN_POSITIVE);
            let zero = (below / scale).round_ties_even();
            self.target.steps.push(Step { scale, zero });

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

/// Halves the vector until one lane is left, which is a shorter chain than a scan.
#[inline(always)]
fn largest<I: Isa>(isa: I, x: I::F32) -> f32 {
    let (mut lanes, mut half) = ([0.0; PANEL / 4], PANEL / 4);
    isa.f32().store(x, &mut lanes);
    while half > 1 {
        half /= 2;
        for lane in 0..half {
            lanes[lane] = if lanes[lane] > lanes[lane + half] { lanes[lane] } else { lanes[lane + half] };
        }
    }
    lanes[0]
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
