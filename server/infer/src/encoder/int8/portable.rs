//! The matrix product for every CPU, by rten-gemm, which has kernels for Arm's dot products.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::linear::Outputs;
use super::quantised::Quantised;

type Executor = GemmExecutor<u8, i8, i32>;

pub(super) fn saturates() -> bool {
    Executor::new().may_saturate()
}

/// rten-gemm spreads each product over rayon's global pool unless that has one thread, and the cores are the
/// batcher's to share out. This fails only if the pool is already in use, and then results are still right.
pub(super) fn keep_to_calling_thread() {
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();
}

pub(super) struct Matrix(PackedBMatrix<i8>);

impl Matrix {
    /// `weights` has a row of `depth` for each output.
    pub fn pack(weights: &[i8], depth: usize) -> Self {
        let weights = NdTensorView::from_data([weights.len() / depth, depth], weights);
        Self(Executor::new().prepack_b(weights.transposed()))
    }

    pub fn multiply(&self, input: &Quantised, outputs: &Outputs, result: &mut [f32]) {
        let bytes = NdTensorView::from_data([input.steps().len(), self.0.rows()], input.bytes());
        let products = bytemuck::cast_slice_mut(result);
        Executor::new()
            .gemm(products, GemmInputA::Unpacked(bytes), GemmInputB::Packed(&self.0), GemmOptions::default())
            .expect("the shapes were checked when the weights were read");
        for (row, step) in result.chunks_exact_mut(self.0.cols()).zip(input.steps()) {
            for (((x, sum), scale), bias) in row.iter_mut().zip(&outputs.sums).zip(&outputs.scales).zip(&outputs.biases)
            {
                let product = x.to_bits().cast_signed() as f32;
                *x = (product * step.scale + sum * step.offset()) * scale + bias;
            }
        }
    }
}
