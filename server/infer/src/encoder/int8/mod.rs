//! The layers with eight-bit matrix products: the default, and where nearly all of an embedding's time goes.
//!
//! Weights are rounded once, with a scale for each output. Activations are rounded before each product, with a scale
//! and a zero for each token. Attention, normalisation and the residual stream stay in f32.
//!
//! Every row is padded with zeros to a multiple of [`PANEL`] numbers, so that no kernel has a remainder to handle.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod balance;
mod buffer;
mod linear;
mod norm;
mod portable;
mod quantised;
#[cfg(target_arch = "x86_64")]
mod vnni;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use parking_lot::Mutex;
use rten_simd::SimdOp;

use self::attention::Attend;
use self::balance::Balance;
use self::buffer::Buffer;
pub(crate) use self::linear::Kernel;
use self::linear::{Balanced, Linear};
use self::norm::{AddAndNormalise, Norm};
use self::quantised::Quantised;
use super::reference::Pass;
use super::weights::{LayerWeights, Weights};
use super::{Architecture, Layers, Packed};
use crate::error::LoadError;

/// The outputs that a matrix kernel computes together, and the bytes in the widest vector.
const PANEL: usize = 64;
/// The rows that go through a step together. They stay in the L2 cache, and a step stays well under a millisecond.
const BLOCK: usize = 96;
/// Scratch memory that grew for more rows than this is freed after use.
const KEPT_ROWS: usize = 768;

fn padded(width: usize) -> usize {
    width.next_multiple_of(PANEL)
}

fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    // Even blocks, since a small last one would read all the weights for little work.
    let size = rows.div_ceil(rows.div_ceil(BLOCK));
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

pub(super) struct Int8Layers {
    architecture: Architecture,
    kernel: Kernel,
    input_norm: Norm,
    layers: Vec<Layer>,
    /// At most one for each batch that has been under way at the same time.
    idle: Mutex<Vec<Scratch>>,
}

struct Layer {
    /// Shared by the query, the key and the value, which take the same input.
    balance: Balance,
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Balanced,
    attention_norm: Norm,
    expand: Balanced,
    contract: Balanced,
    output_norm: Norm,
}

impl Layer {
    /// Also moves `sample` on through this layer.
    fn new(weights: &LayerWeights, sample: &mut Pass, epsilon: f32, kernel: Kernel) -> candle_core::Result<Self> {
        let inputs = sample.step(weights)?;
        let balance = Balance::new(&inputs.attention, &[&weights.query, &weights.key, &weights.value])?;
        Ok(Self {
            query: Linear::new(&weights.query, &balance, kernel)?,
            key: Linear::new(&weights.key, &balance, kernel)?,
            value: Linear::new(&weights.value, &balance, kernel)?,
            balance,
            merge: Balanced::new(&weights.merge, &inputs.merge, kernel)?,
            attention_norm: Norm::new(&weights.attention_norm, epsilon)?,
            expand: Balanced::new(&weights.expand, &inputs.expand, kernel)?,
            contract: Balanced::new(&weights.contract, &inputs.contract, kernel)?,
            output_norm: Norm::new(&weights.output_norm, epsilon)?,
        })
    }
}

struct Scratch {
    stream: Buffer<f32>,
    /// The queries, which attention replaces with their contexts.
    queries: Buffer<f32>,
    keys: Buffer<f32>,
    values: Buffer<f32>,
    attention: Buffer<f32>,
    update: Buffer<f32>,
    inner: Buffer<f32>,
    quantised: Quantised,
}

impl Int8Layers {
    pub fn load(
        architecture: &Architecture,
        weights: &mut Weights,
        sample: &Packed,
        kernel: Kernel,
    ) -> Result<Self, LoadError> {
        let epsilon = architecture.epsilon() as f32;
        let input_norm = weights.norm("embeddings", architecture.width)?;
        let mut sample = Pass::begin(architecture, sample, &input_norm)?;
        let input_norm = Norm::new(&input_norm, epsilon)?;
        let mut layers = Vec::new();
        for index in 0..architecture.layers {
            layers.push(Layer::new(&weights.layer(architecture, index)?, &mut sample, epsilon, kernel)?);
        }
        Ok(Self { architecture: architecture.clone(), kernel, input_norm, layers, idle: Mutex::default() })
    }

    fn stride(&self) -> usize {
        padded(self.architecture.width)
    }

    /// Leaves each token's context in `scratch.queries`. With `first_only`, the stream and the contexts are cut down
    /// to the first token of each input, which spares the rest of the layer for all other tokens.
    fn attend(
        &self,
        layer: &Layer,
        spans: &[Range<usize>],
        first_only: bool,
        scratch: &mut Scratch,
        give_way: &dyn Fn(),
    ) {
        let (stride, rows) = (self.stride(), spans.last().map_or(0, |span| span.end));
        let numbers = |rows: &Range<usize>| rows.start * stride..rows.end * stride;
        let stream = scratch.stream.first(rows * stride);
        let queries = scratch.queries.first(rows * stride);
        let keys = scratch.keys.first((rows + attention::OVERREAD) * stride);
        let values = scratch.values.first((rows + attention::OVERREAD) * stride);
        let quantised = &mut scratch.quantised;

        for block in blocks(rows) {
            give_way();
            quantised.fill(&stream[numbers(&block)], None, &layer.balance);
            if !first_only {
                layer.query.apply(quantised, &mut queries[numbers(&block)]);
            }
            layer.key.apply(quantised, &mut keys[numbers(&block)]);
            layer.value.apply(quantised, &mut values[numbers(&block)]);
        }
        if first_only {
            for (index, span) in spans.iter().enumerate() {
                stream.copy_within(numbers(&(span.start..span.start + 1)), index * stride);
            }
            quantised.fill(&stream[..spans.len() * stride], None, &layer.balance);
            layer.query.apply(quantised, &mut queries[..spans.len() * stride]);
        }
        for (index, span) in spans.iter().enumerate() {
            Attend {
                queries: &mut queries[numbers(&if first_only { index..index + 1 } else { span.clone() })],
                keys: &keys[span.start * stride..],
                values: &values[span.start * stride..],
                length: span.len(),
                stride,
                heads: self.architecture.heads,
                head_width: self.architecture.head_width(),
                scratch: &mut scratch.attention,
                give_way,
            }
            .dispatch();
        }
    }

    /// Adds the contexts to the stream, and then the feed-forward network's output.
    fn update(&self, layer: &Layer, rows: usize, scratch: &mut Scratch, give_way: &dyn Fn()) {
        let (stride, inner_stride) = (self.stride(), padded(self.architecture.inner_width));
        let quantised = &mut scratch.quantised;
        for block in blocks(rows) {
            let stream = &mut scratch.stream.first(block.end * stride)[block.start * stride..];
            let contexts = &scratch.queries.first(block.end * stride)[block.start * stride..];
            let update = scratch.update.first(block.len() * stride);
            let inner = scratch.inner.first(block.len() * inner_stride);

            give_way();
            layer.merge.apply(contexts, None, quantised, update);
            AddAndNormalise { stream, update, norm: &layer.attention_norm }.dispatch();
            layer.expand.apply(stream, None, quantised, inner);
            give_way();
            layer.contract.apply(inner, Some(self.architecture.activation), quantised, update);
            AddAndNormalise { stream, update, norm: &layer.output_norm }.dispatch();
        }
    }
}

impl Layers for Int8Layers {
    fn run(&self, batch: &Packed, first_only: bool, give_way: &dyn Fn()) -> candle_core::Result<Vec<f32>> {
        let (width, stride) = (self.architecture.width, self.stride());
        let tokens = batch.rows.len() / width;
        let mut scratch = self.idle.lock().pop().unwrap_or_else(|| Scratch {
            stream: Buffer::default(),
            queries: Buffer::default(),
            keys: Buffer::default(),
            values: Buffer::default(),
            attention: Buffer::default(),
            update: Buffer::default(),
            inner: Buffer::default(),
            quantised: Quantised::new(self.kernel),
        });

        let update = scratch.update.first(stride);
        update.fill(0.0);
        let stream = scratch.stream.first(tokens * stride);
        for (stream, embedding) in stream.chunks_exact_mut(stride).zip(batch.rows.chunks_exact(width)) {
            stream[..width].copy_from_slice(embedding);
            AddAndNormalise { stream, update, norm: &self.input_norm }.dispatch();
        }

        let mut rows = tokens;
        for (index, layer) in self.layers.iter().enumerate() {
            let first_only = first_only && index + 1 == self.layers.len();
            self.attend(layer, &batch.spans, first_only, &mut scratch, give_way);
            rows = if first_only { batch.spans.len() } else { tokens };
            self.update(layer, rows, &mut scratch, give_way);
        }

        let mut output = Vec::with_capacity(rows * width);
        scratch.stream.first(rows * stride).chunks_exact(stride).for_each(|row| output.extend(&row[..width]));
        if tokens <= KEPT_ROWS {
            self.idle.lock().push(scratch);
        }
        Ok(output)
    }
}
