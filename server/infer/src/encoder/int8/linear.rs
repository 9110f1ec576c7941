//! A linear layer with weights rounded to bytes, and the choice of the kernel that multiplies by them.

use super::padded;
use super::portable;
use super::quantised::Quantised;
#[cfg(target_arch = "x86_64")]
use super::vnni;
use crate::encoder::weights::bias_of;

/// The code that multiplies matrices of bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernel {
    /// This crate's own, for x86 with AVX-512 VNNI.
    #[cfg(target_arch = "x86_64")]
    Vnni(vnni::Detected),
    /// rten-gemm's best for the CPU.
    Portable {
        /// Whether it adds pairs of products in 16 bits, as x86 without VNNI does. Weights then get seven bits, so
        /// that no sum overflows.
        saturates: bool,
    },
}

impl Kernel {
    pub fn fastest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(detected) = vnni::Detected::new() {
            return Self::Vnni(detected);
        }
        Self::Portable { saturates: portable::saturates() }
    }

    fn largest_weight(self) -> f32 {
        // 2 × 255 × 64 is just below 2¹⁵.
        if matches!(self, Self::Portable { saturates: true }) { 64.0 } else { 127.0 }
    }
}

pub(super) struct Linear {
    matrix: Matrix,
    outputs: Outputs,
}

enum Matrix {
    #[cfg(target_arch = "x86_64")]
    Vnni(vnni::Matrix),
    Portable(portable::Matrix),
}

/// For each output, what turns its integer `product` with a row of bytes into a float:
/// `(product * step.scale + sum * step.offset) * scale + bias`.
pub(super) struct Outputs {
    /// Of the rounded weights.
    pub sums: Vec<f32>,
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Linear {
    pub fn new(linear: &candle_nn::Linear, kernel: Kernel) -> candle_core::Result<Self> {
        let rows: Vec<Vec<f32>> = linear.weight().to_vec2()?;
        let (count, depth) = (padded(rows.len()), padded(linear.weight().dim(1)?));
        let mut outputs = Outputs { sums: vec![0.0; count], scales: vec![0.0; count], biases: bias_of(linear)? };
        outputs.biases.resize(count, 0.0);
        let mut rounded = vec![0; count * depth];
        for (output, (row, rounded)) in rows.iter().zip(rounded.chunks_exact_mut(depth)).enumerate() {
            let largest = f32::from_bits(row.iter().fold(0, |largest, x| largest.max(x.abs().to_bits())));
            let scale = (largest / kernel.largest_weight()).max(f32::MIN_POSITIVE);
            rounded.iter_mut().zip(row).for_each(|(byte, weight)| *byte = round(weight / scale));
            outputs.scales[output] = scale;
            outputs.sums[output] = rounded.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32;
        }
        let matrix = match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::Vnni(detected) => Matrix::Vnni(vnni::Matrix::pack(detected, &rounded, depth)),
            Kernel::Portable { .. } => Matrix::Portable(portable::Matrix::pack(&rounded, depth)),
        };
        Ok(Self { matrix, outputs })
    }

    /// Writes one padded row to `output` for each row of `input`.
    pub fn apply(&self, input: &Quantised, output: &mut [f32]) {
        match &self.matrix {
            #[cfg(target_arch = "x86_64")]
            Matrix::Vnni(matrix) => matrix.multiply(input, &self.outputs, output),
            Matrix::Portable(matrix) => matrix.multiply(input, &self.outputs, output),
        }
    }
}

/// Adding 1.5 × 2²³ leaves the nearest integer in the low bits. Unlike `f32::round`, it vectorises on every CPU.
fn round(x: f32) -> i8 {
    (x + 12_582_912.0).to_bits() as i8
}
