//! The residual addition and the layer normalisation that follows it, done together on each row.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::padded;
use crate::encoder::weights;

pub(super) struct Norm {
    width: usize,
    epsilon: f32,
    /// Gain and bias are zero in the padding, which keeps the padding of the rows at zero.
    gain: Vec<f32>,
    bias: Vec<f32>,
}

impl Norm {
    pub fn new(norm: &weights::Norm, epsilon: f32) -> candle_core::Result<Self> {
        let (mut gain, mut bias) = (norm.gain.to_vec1()?, norm.bias.to_vec1()?);
        let width = gain.len();
        gain.resize(padded(width), 0.0);
        bias.resize(padded(width), 0.0);
        Ok(Self { width, epsilon, gain, bias })
    }
}

pub(super) struct AddAndNormalise<'a> {
    pub stream: &'a mut [f32],
    pub update: &'a [f32],
    pub norm: &'a Norm,
}

impl SimdOp for AddAndNormalise<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, Norm { width, epsilon, gain, bias }) = (isa.f32(), self.norm);
        let (lanes, stride) = (ops.len(), gain.len());
        for (row, update) in self.stream.chunks_exact_mut(stride).zip(self.update.chunks_exact(stride)) {
            let (mut sum, mut squares) = (ops.zero(), ops.zero());
            for (numbers, update) in row.chunks_exact_mut(lanes).zip(update.chunks_exact(lanes)) {
                let x = ops.add(ops.load(numbers), ops.load(update));
                ops.store(x, numbers);
                sum = ops.add(sum, x);
                squares = ops.mul_add(x, x, squares);
            }
            let mean = ops.sum(sum) / *width as f32;
            let variance = (ops.sum(squares) / *width as f32 - mean * mean).max(0.0);
            let scale = (variance + epsilon).sqrt().recip();
            let (scale, shift) = (ops.splat(scale), ops.splat(-mean * scale));
            for ((numbers, gain), bias) in
                row.chunks_exact_mut(lanes).zip(gain.chunks_exact(lanes)).zip(bias.chunks_exact(lanes))
            {
                let standard = ops.mul_add(ops.load(numbers), scale, shift);
                ops.store(ops.mul_add(standard, ops.load(gain), ops.load(bias)), numbers);
            }
        }
    }
}
