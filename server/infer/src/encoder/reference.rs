//! The layers as plain candle operations, on any device, in f32 or f16.
//!
//! This is what a GPU runs. The int8 layers are tuned on it, and tested against it. In f16, candle's CUDA kernels keep
//! the sums of matrix products, normalisation and softmax in f32. The last two need contiguous inputs.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::Linear;
use candle_nn::ops::{layer_norm, softmax_last_dim};

use super::architecture::Activation;
use super::padding::Padding;
use super::weights::{LayerWeights, Norm, Weights};
use super::{Architecture, Layers, Packed};
use crate::batching::Pace;
use crate::error::LoadError;

pub(super) struct ReferenceLayers {
    architecture: Architecture,
    /// Always in f32, as the embeddings are.
    input_norm: Norm,
    dtype: DType,
    layers: Vec<LayerWeights>,
}

impl ReferenceLayers {
    /// In f32, on the CPU.
    pub fn load(architecture: &Architecture, weights: &mut Weights) -> std::result::Result<Self, LoadError> {
        let input_norm = weights.norm("embeddings", architecture.width)?;
        let layers = (0..architecture.layers).map(|index| weights.layer(architecture, index));
        Ok(Self {
            architecture: architecture.clone(),
            input_norm,
            dtype: DType::F32,
            layers: layers.collect::<std::result::Result<_, _>>()?,
        })
    }

    pub fn copy_to(&self, device: &Device, dtype: DType) -> Result<Self> {
        let copy = |tensor: &Tensor, dtype| tensor.to_device(device)?.to_dtype(dtype);
        let norm = |norm: &Norm, dtype| -> Result<Norm> {
            Ok(Norm { gain: copy(&norm.gain, dtype)?, bias: copy(&norm.bias, dtype)? })
        };
        let linear = |linear: &Linear| -> Result<Linear> {
            Ok(Linear::new(copy(linear.weight(), dtype)?, linear.bias().map(|bias| copy(bias, dtype)).transpose()?))
        };
        let layers = self.layers.iter().map(|layer| {
            Ok(LayerWeights {
                query: linear(&layer.query)?,
                key: linear(&layer.key)?,
                value: linear(&layer.value)?,
                merge: linear(&layer.merge)?,
                attention_norm: norm(&layer.attention_norm, dtype)?,
                expand: linear(&layer.expand)?,
                contract: linear(&layer.contract)?,
                output_norm: norm(&layer.output_norm, dtype)?,
            })
        });
        Ok(Self {
            architecture: self.architecture.clone(),
            input_norm: norm(&self.input_norm, DType::F32)?,
            dtype,
            layers: layers.collect::<Result<_>>()?,
        })
    }
}

impl Layers for ReferenceLayers {
    fn run(&self, batch: &Packed, first_only: bool, pace: Pace) -> Result<Vec<f32>> {
        let mut pass = Pass::begin_in(self.dtype, &self.architecture, batch, &self.input_norm)?;
        for layer in &self.layers {
            (pace.give_way)();
            pass.step(layer)?;
        }
        if first_only {
            let firsts = Tensor::from_iter(batch.spans.iter().map(|span| span.start as u32), pass.rows.device())?;
            pass.rows = pass.rows.index_select(&firsts, 0)?;
        }
        pass.rows.to_dtype(DType::F32)?.flatten_all()?.to_vec1()
    }
}

/// A batch part of the way through the layers.
pub(super) struct Pass<'a> {
    architecture: &'a Architecture,
    padding: Padding,
    /// One for each token, and none for padding.
    rows: Tensor,
}

/// What went into each of a layer's matrix products.
pub(super) struct Inputs {
    pub attention: Tensor,
    pub merge: Tensor,
    pub expand: Tensor,
    pub contract: Tensor,
}

impl<'a> Pass<'a> {
    pub fn begin(architecture: &'a Architecture, batch: &Packed, input_norm: &Norm) -> Result<Self> {
        Self::begin_in(DType::F32, architecture, batch, input_norm)
    }

    /// It runs on the device that has `input_norm`.
    fn begin_in(dtype: DType, architecture: &'a Architecture, batch: &Packed, input_norm: &Norm) -> Result<Self> {
        let device = input_norm.gain.device();
        let rows = Tensor::from_slice(&batch.rows, ((), architecture.width), device)?;
        let rows = normalise(architecture, &rows, input_norm)?.to_dtype(dtype)?;
        Ok(Self { architecture, padding: Padding::new(&batch.spans, architecture.heads, device, dtype)?, rows })
    }

    pub fn step(&mut self, layer: &LayerWeights) -> Result<Inputs> {
        let attention = self.rows.clone();
        let merge = self.attend(layer)?;
        let expand =
            normalise(self.architecture, &(layer.merge.forward(&merge)? + &attention)?, &layer.attention_norm)?;
        let inner = layer.expand.forward(&expand)?;
        let contract = match self.architecture.activation {
            Activation::Gelu => inner.gelu_erf()?,
            Activation::GeluTanh => inner.gelu()?,
            Activation::Relu => inner.relu()?,
        };
        self.rows = normalise(self.architecture, &(layer.contract.forward(&contract)? + &expand)?, &layer.output_norm)?;
        Ok(Inputs { attention, merge, expand, contract })
    }

    fn attend(&self, layer: &LayerWeights) -> Result<Tensor> {
        let (heads, head_width) = (self.architecture.heads, self.architecture.head_width());
        let by_head = |linear: &Linear| linear.forward(&self.rows)?.reshape(((), head_width));
        // Scaled before the product, which could otherwise overflow f16.
        let queries = (by_head(&layer.query)? / (head_width as f64).sqrt())?;
        let (keys, values) = (by_head(&layer.key)?, by_head(&layer.value)?);
        let mut contexts = Vec::new();
        for group in &self.padding.groups {
            let pad = |all: &Tensor, indexes: &Tensor| {
                all.index_select(indexes, 0)?.reshape((group.inputs, heads, (), head_width))
            };
            let (keys, values) = (pad(&keys, &group.keys)?.t()?, pad(&values, &group.keys)?);
            for block in &group.queries {
                let scores = pad(&queries, block)?.matmul(&keys)?.broadcast_add(&group.mask)?;
                contexts.push(softmax(&scores)?.matmul(&values)?.reshape(((), head_width))?);
            }
        }
        Tensor::cat(&contexts, 0)?.index_select(&self.padding.unpad, 0)?.reshape(self.rows.shape())
    }
}

/// On the CPU, candle would keep the sum in f16, where a long input's small terms are lost.
fn softmax(scores: &Tensor) -> Result<Tensor> {
    let working = if scores.device().is_cpu() { DType::F32 } else { scores.dtype() };
    softmax_last_dim(&scores.to_dtype(working)?)?.to_dtype(scores.dtype())
}

fn normalise(architecture: &Architecture, rows: &Tensor, norm: &Norm) -> Result<Tensor> {
    layer_norm(rows, &norm.gain, &norm.bias, architecture.epsilon() as f32)
}
