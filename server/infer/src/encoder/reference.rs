//! The layers in f32, as plain candle operations. The int8 layers are checked against these.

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

    fn normalise(&self, rows: &Tensor, norm: &Norm) -> Result<Tensor> {
        layer_norm_slow(rows, &norm.gain, &norm.bias, self.architecture.epsilon() as f32)
    }

    fn attend(&self, layer: &LayerWeights, rows: &Tensor, spans: &[(usize, usize)]) -> Result<Tensor> {
        let (heads, head_width) = (self.architecture.heads, self.architecture.head_width());
        let by_head = |all: &Tensor, start, length| {
            all.narrow(0, start, length)?.reshape((length, heads, head_width))?.transpose(0, 1)?.contiguous()
        };
        let queries = (layer.query.forward(rows)? / (head_width as f64).sqrt())?;
        let (keys, values) = (layer.key.forward(rows)?, layer.value.forward(rows)?);
        let mut contexts = Vec::new();
        for &(start, length) in spans {
            let (keys, values) = (by_head(&keys, start, length)?.t()?, by_head(&values, start, length)?);
            for block in (0..length).step_by(QUERY_BLOCK) {
                let queries = by_head(&queries, start + block, QUERY_BLOCK.min(length - block))?;
                let attention = softmax_last_dim(&queries.matmul(&keys)?)?;
                contexts.push(attention.matmul(&values)?.transpose(0, 1)?.flatten_from(1)?);
            }
        }
        layer.merge.forward(&Tensor::cat(&contexts, 0)?)
    }

    fn feed_forward(&self, layer: &LayerWeights, rows: &Tensor) -> Result<Tensor> {
        let inner = layer.expand.forward(rows)?;
        layer.contract.forward(&match self.architecture.activation {
            Activation::Gelu => inner.gelu_erf()?,
            Activation::GeluTanh => inner.gelu()?,
            Activation::Relu => inner.relu()?,
        })
    }
}

impl Layers for ReferenceLayers {
    fn run(&self, batch: Packed, give_way: &dyn Fn()) -> Result<Vec<f32>> {
        let spans: Vec<_> = batch.spans.iter().map(|span| (span.start, span.len())).collect();
        let rows = Tensor::from_vec(batch.rows, ((), self.architecture.width), &Device::Cpu)?;
        let mut rows = self.normalise(&rows, &self.input_norm)?;
        for layer in &self.layers {
            give_way();
            rows = self.normalise(&(self.attend(layer, &rows, &spans)? + rows)?, &layer.attention_norm)?;
            give_way();
            rows = self.normalise(&(self.feed_forward(layer, &rows)? + rows)?, &layer.output_norm)?;
        }
        if batch.first_only {
            let firsts = Tensor::from_iter(spans.iter().map(|&(start, _)| start as u32), &Device::Cpu)?;
            rows = rows.index_select(&firsts, 0)?;
        }
        rows.flatten_all()?.to_vec1()
    }
}
