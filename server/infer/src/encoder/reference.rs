//! The layers in f32, as plain candle operations. The int8 layers are tuned on these, and tested against them.

use std::ops::Range;

use candle_core::{Device, Module, Result, Tensor};
use candle_nn::ops::{layer_norm_slow, softmax_last_dim};

use super::architecture::Activation;
use super::weights::{LayerWeights, Norm, Weights};
use super::{Architecture, Layers, Packed};
use crate::error::LoadError;

/// Tokens attend in blocks of this many, so that memory does not grow with the square of a long input.
const QUERY_BLOCK: usize = 256;

pub(super) struct ReferenceLayers {
    architecture: Architecture,
    input_norm: Norm,
    layers: Vec<LayerWeights>,
}

impl ReferenceLayers {
    pub fn load(architecture: &Architecture, weights: &mut Weights) -> std::result::Result<Self, LoadError> {
        let input_norm = weights.norm("embeddings", architecture.width)?;
        let layers = (0..architecture.layers).map(|index| weights.layer(architecture, index));
        Ok(Self {
            architecture: architecture.clone(),
            input_norm,
            layers: layers.collect::<std::result::Result<_, _>>()?,
        })
    }
}

impl Layers for ReferenceLayers {
    fn run(&self, batch: &Packed, first_only: bool, give_way: &dyn Fn()) -> Result<Vec<f32>> {
        let mut pass = Pass::begin(&self.architecture, batch, &self.input_norm)?;
        for layer in &self.layers {
            give_way();
            pass.step(layer)?;
        }
        if first_only {
            let firsts = Tensor::from_iter(batch.spans.iter().map(|span| span.start as u32), &Device::Cpu)?;
            pass.rows = pass.rows.index_select(&firsts, 0)?;
        }
        pass.rows.flatten_all()?.to_vec1()
    }
}

/// A batch part of the way through the layers.
pub(super) struct Pass<'a> {
    architecture: &'a Architecture,
    spans: &'a [Range<usize>],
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
    pub fn begin(architecture: &'a Architecture, batch: &'a Packed, input_norm: &Norm) -> Result<Self> {
        let rows = Tensor::from_slice(&batch.rows, ((), architecture.width), &Device::Cpu)?;
        Ok(Self { architecture, spans: &batch.spans, rows: normalise(architecture, &rows, input_norm)? })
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
        let by_head = |all: &Tensor, rows: &Range<usize>| {
            all.narrow(0, rows.start, rows.len())?.reshape(((), heads, head_width))?.transpose(0, 1)?.contiguous()
        };
        let queries = (layer.query.forward(&self.rows)? / (head_width as f64).sqrt())?;
        let (keys, values) = (layer.key.forward(&self.rows)?, layer.value.forward(&self.rows)?);
        let mut contexts = Vec::new();
        for span in self.spans {
            let (keys, values) = (by_head(&keys, span)?.t()?, by_head(&values, span)?);
            for start in span.clone().step_by(QUERY_BLOCK) {
                let queries = by_head(&queries, &(start..span.end.min(start + QUERY_BLOCK)))?;
                let attention = softmax_last_dim(&queries.matmul(&keys)?)?;
                contexts.push(attention.matmul(&values)?.transpose(0, 1)?.flatten_from(1)?);
            }
        }
        Tensor::cat(&contexts, 0)
    }
}

fn normalise(architecture: &Architecture, rows: &Tensor, norm: &Norm) -> Result<Tensor> {
    layer_norm_slow(rows, &norm.gain, &norm.bias, architecture.epsilon() as f32)
}
