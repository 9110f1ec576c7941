//! A linear layer with weights rounded to bytes, and the choice of the kernel that multiplies by them.

use candle_core::Tensor;

use super::balance::Balance;
use super::padded;
use super::portable;
use super::quantised::Quantised;
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::encoder::architecture::Activation;
use crate::encoder::weights::bias_of;

/// The code that multiplies matrices of bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernel {
    /// This crate's own, for x86 with AVX-512 VNNI or AVX2.
    #[cfg(target_arch = "x86_64")]
    X86(x86::Detected),
    /// rten-gemm's best for the CPU.
    Portable {
        /// Whether it adds neighbouring products in 16 bits, as x86 without VNNI does.
        saturates: bool,
    },
}

impl Kernel {
    pub fn fastest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(detected) = x86::Detected::vnni().or_else(x86::Detected::avx2) {
            return Self::X86(detected);
        }
        Self::portable()
    }

    pub fn portable() -> Self {
        portable::keep_to_calling_thread();
        Self::Portable { saturates: portable::saturates() }
    }

    /// The finest step that this kernel allows for a padded row of inputs, whatever their range.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub(super) fn least_input_step(self, row: &[f32]) -> f32 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(cpu) => cpu.least_input_step(row),
            Self::Portable { .. } => 0.0,
        }
    }

    /// The step that one output's padded weights are rounded with.
    fn weight_step(self, weights: &[f32]) -> f32 {
        // Magnitudes are ordered as their bits are, and a maximum of integers vectorises.
        let magnitude = |x: f32| x.abs().to_bits();
        let mut largest = weights.iter().fold(0, |largest, &x| largest.max(magnitude(x)));
        let (saturates, least) = match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(cpu) => (cpu.saturates, cpu.least_weight_step(weights)),
            Self::Portable { saturates } => (saturates, 0.0),
        };
        if saturates {
            // A pair then rounds to 128 at most, and 128 × 255 fits in 16 bits. This costs far less precision than
            // seven-bit weights would, since two large weights are seldom neighbours.
            largest = weights.as_chunks().0.iter().fold(largest, |largest, [a, b]| largest.max(magnitude(a + b)));
        }
        (f32::from_bits(largest) / 127.0).max(least).max(f32::MIN_POSITIVE)
    }
}

pub(super) struct Linear {
    matrix: Matrix,
    outputs: Outputs,
}

enum Matrix {
    #[cfg(target_arch = "x86_64")]
    X86(x86::Matrix),
    Portable(portable::Matrix),
}

/// For each output, what turns its integer `product` with a row of bytes into a float:
/// `(product * step.scale + sum * step.offset()) * scale + bias`.
pub(super) struct Outputs {
    /// Of the rounded weights.
    pub sums: Vec<f32>,
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Linear {
    pub fn new(linear: &candle_nn::Linear, balance: &Balance, kernel: Kernel) -> candle_core::Result<Self> {
        let mut rows: Vec<Vec<f32>> = linear.weight().to_vec2()?;
        let (count, depth) = (padded(rows.len()), padded(linear.weight().dim(1)?));
        let mut outputs = Outputs { sums: vec![0.0; count], scales: vec![0.0; count], biases: bias_of(linear)? };
        outputs.biases.resize(count, 0.0);
        let mut rounded = vec![0; count * depth];
        for (output, (row, rounded)) in rows.iter_mut().zip(rounded.chunks_exact_mut(depth)).enumerate() {
            row.iter_mut().zip(balance.factors()).for_each(|(weight, factor)| *weight /= factor);
            row.resize(depth, 0.0);
            let scale = kernel.weight_step(row);
            rounded.iter_mut().zip(row).for_each(|(byte, weight)| *byte = round(*weight / scale));
            outputs.scales[output] = scale;
            outputs.sums[output] = rounded.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32;
        }
        let matrix = match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::X86(detected) => Matrix::X86(x86::Matrix::pack(detected, &rounded, depth)),
            Kernel::Portable { .. } => Matrix::Portable(portable::Matrix::pack(&rounded, depth)),
        };
        Ok(Self { matrix, outputs })
    }

    /// Writes one padded row to `output` for each row of `input`.
    pub fn apply(&self, input: &Quantised, output: &mut [f32]) {
        match &self.matrix {
            #[cfg(target_arch = "x86_64")]
            Matrix::X86(matrix) => matrix.multiply(input, &self.outputs, output),
            Matrix::Portable(matrix) => matrix.multiply(input, &self.outputs, output),
        }
    }
}

/// A linear layer that has its input to itself.
pub(super) struct Balanced {
    balance: Balance,
    linear: Linear,
}

impl Balanced {
    /// `sample` holds typical rows of its input.
    pub fn new(linear: &candle_nn::Linear, sample: &Tensor, kernel: Kernel) -> candle_core::Result<Self> {
        let balance = Balance::new(sample, &[linear])?;
        Ok(Self { linear: Linear::new(linear, &balance, kernel)?, balance })
    }

    /// Any activation is applied to `input` first.
    pub fn apply(&self, input: &[f32], activation: Option<Activation>, scratch: &mut Quantised, output: &mut [f32]) {
        scratch.fill(input, activation, &self.balance);
        self.linear.apply(scratch, output);
    }
}

/// Adding 1.5 × 2²³ leaves the nearest integer in the low bits. Unlike `f32::round`, it vectorises on every CPU.
fn round(x: f32) -> i8 {
    (x + 12_582_912.0).to_bits() as i8
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Module};

    use super::*;

    /// The largest error of any kernel, as a share of the largest output.
    fn error(weights: &Tensor, input: &Tensor) -> f32 {
        let (count, depth) = weights.dims2().unwrap();
        let exact = candle_nn::Linear::new(weights.clone(), None);
        let expected: Vec<Vec<f32>> = exact.forward(input).unwrap().to_vec2().unwrap();
        let rows = input.pad_with_zeros(1, 0, padded(depth) - depth).unwrap().flatten_all().unwrap().to_vec1().unwrap();
        let mut worst = 0.0f32;
        let kernels = [Kernel::fastest(), Kernel::portable(), Kernel::Portable { saturates: true }].into_iter();
        #[cfg(target_arch = "x86_64")]
        let kernels = kernels.chain(x86::Detected::avx2().map(Kernel::X86));
        for kernel in kernels {
            let mut output = vec![f32::NAN; expected.len() * padded(count)];
            Balanced::new(&exact, input, kernel).unwrap().apply(&rows, None, &mut Quantised::new(kernel), &mut output);
            for (row, expected) in output.chunks(padded(count)).zip(&expected) {
                assert!(row[count..].iter().all(|&x| x == 0.0), "{kernel:?} wrote to the padding");
                worst = row.iter().zip(expected).fold(worst, |worst, (x, y)| worst.max((x - y).abs()));
            }
        }
        worst / expected.iter().flatten().fold(0.0f32, |largest, x| largest.max(x.abs()))
    }

    fn matrix(rows: usize, columns: usize, mut number: impl FnMut(usize) -> f32) -> Tensor {
        let numbers = (0..rows * columns).map(|index| number(index % columns)).collect();
        Tensor::from_vec(numbers, (rows, columns), &Device::Cpu).unwrap()
    }

    #[test]
    fn every_kernel_multiplies_matrices_of_any_shape() {
        let mut random = fastrand::Rng::with_seed(1);
        for rows in 1..=20 {
            let (count, depth) = (random.usize(8..200), random.usize(8..700));
            let weights = matrix(count, depth, |_| random.f32() - 0.5);
            assert!(error(&weights, &matrix(rows, depth, |_| random.f32() - 0.5)) < 0.02, "{rows}×{depth}×{count}");
        }
    }

    /// These overflow a kernel that adds pairs in 16 bits, unless the weights were scaled for it.
    #[test]
    fn the_largest_weights_and_inputs_do_not_saturate() {
        for pattern in [[1.0; 4], [-1.0; 4], [1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 1.0, 0.0], [1.0, -1.0, 1.0, 1.0]] {
            assert!(error(&matrix(16, 128, |column| pattern[column % 4]), &matrix(5, 128, |_| 1.0)) < 0.02);
        }
    }

    /// The sum of products is largest where an input is a multiple of the weights.
    #[test]
    fn inputs_that_line_up_with_the_weights_do_not_overflow() {
        let mut random = fastrand::Rng::with_seed(3);
        for power in [0.0, 0.5, 1.0, 2.0, 4.0, 8.0] {
            let weights = matrix(16, 192, |_| random.f32().powf(power).copysign(random.f32() - 0.5));
            assert!(error(&weights, &weights) < 0.02 && error(&weights, &weights.neg().unwrap()) < 0.02, "{power}");
        }
    }

    #[test]
    fn for_a_saturating_kernel_no_pair_of_weights_overflows_sixteen_bits() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let weights: Vec<f32> = (0..64).map(|_| random.f32() - 0.5).collect();
            let scale = Kernel::Portable { saturates: true }.weight_step(&weights);
            for pair in weights.chunks(2) {
                let sum: i32 = pair.iter().map(|weight| i32::from(round(weight / scale))).sum();
                assert!(i16::try_from(sum * 255).is_ok());
            }
        }
    }
}
