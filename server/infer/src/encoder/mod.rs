//! The BERT encoder, which XLM-RoBERTa shares: tokens in, one row of numbers out for each input.
//!
//! A batch is packed, one row for each token and no padding. `embeddings` makes the rows, the layers transform them
//! in `int8` or in candle's `reference`, which a `gpu` runs too. `pooling` reduces each input to one row, and dense
//! layers may follow. In `int8`, no number depends on what else is in the batch; in `reference`, only its rounding
//! does.

mod architecture;
mod embeddings;
mod gpu;
mod int8;
mod padding;
mod pooling;
mod reference;
mod table;
mod tuning;
mod weights;

use candle_core::{DType, Device};
use candle_nn::Linear;
use recalld_core::model::ModelError;

pub(crate) use self::architecture::Architecture;
use self::embeddings::{Embeddings, Packed};
pub(crate) use self::gpu::Gpu;
use self::gpu::GpuLayers;
pub(crate) use self::int8::Kernel;
pub(crate) use self::pooling::Pooling;
use self::reference::ReferenceLayers;
use self::tuning::Tuning;
use self::weights::Weights;
use crate::batching::{Model, Outputs, Pace};
use crate::error::LoadError;
use crate::recipe::{EmbedderRecipe, Transformer};
use crate::tokenizer::{Tokenizer, Tokens};

/// Everyday text, on which the int8 layers learn the usual size of each activation as they load.
const SAMPLE: &str = include_str!("sample.txt");

/// What runs the layers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Backend {
    Int8(Kernel),
    Reference(DType),
    Gpu(&'static Gpu, DType),
}

/// The embeddings' normalisation and the transformer layers.
trait Layers: Send + Sync {
    /// Gives a row for each token or, with `first_only`, for the first token of each input.
    fn run(&self, batch: &Packed, first_only: bool, pace: Pace) -> candle_core::Result<Vec<f32>>;
}

pub(crate) struct Encoder {
    width: usize,
    embeddings: Embeddings,
    layers: Box<dyn Layers>,
    pooling: Pooling,
    head: Vec<Dense>,
}

/// A linear layer on one pooled row. It is too small to be worth a hop to candle's threads.
struct Dense {
    weights: Vec<Vec<f32>>,
    bias: Vec<f32>,
    tanh: bool,
}

impl Dense {
    fn new(linear: &Linear, tanh: bool) -> candle_core::Result<Self> {
        Ok(Self { weights: linear.weight().to_vec2()?, bias: weights::bias_of(linear)?, tanh })
    }

    fn apply(&self, row: &[f32]) -> Vec<f32> {
        let dot = |weights: &[f32]| weights.iter().zip(row).map(|(weight, x)| weight * x).sum::<f32>();
        let outputs = self.weights.iter().zip(&self.bias).map(|(weights, bias)| dot(weights) + bias);
        outputs.map(|output| if self.tanh { output.tanh() } else { output }).collect()
    }
}

impl Encoder {
    /// Also adds the weights to `digest`, in a way that depends on neither the backend nor the file's format.
    pub fn for_embedding(
        recipe: &EmbedderRecipe,
        tokenizer: &Tokenizer,
        backend: Backend,
        digest: &mut blake3::Hasher,
    ) -> Result<Self, LoadError> {
        let Transformer { architecture, weights, .. } = &recipe.transformer;
        let mut encoder =
            Self::load(architecture, &mut Weights::open(weights, digest)?, tokenizer, backend, &recipe.pooling)?;
        for dense in &recipe.dense {
            let linear =
                Weights::open(&dense.weights, digest)?.linear("linear", encoder.dimensions(), dense.outputs)?;
            encoder.head.push(Dense::new(&linear, dense.tanh)?);
        }
        Ok(encoder)
    }

    pub fn for_reranking(
        transformer: &Transformer,
        tokenizer: &Tokenizer,
        backend: Backend,
    ) -> Result<Self, LoadError> {
        let mut digest = blake3::Hasher::new();
        let mut weights = Weights::open(&transformer.weights, &mut digest)?;
        let mut encoder =
            Self::load(&transformer.architecture, &mut weights, tokenizer, backend, &Pooling::first_token())?;
        let [hidden, score] = if transformer.architecture.is_roberta() {
            ["classifier.dense".to_owned(), "classifier.out_proj".to_owned()]
        } else {
            [weights.in_encoder("pooler.dense"), "classifier".to_owned()]
        };
        encoder.head = vec![
            Dense::new(&weights.linear(&hidden, encoder.width, encoder.width)?, true)?,
            Dense::new(&weights.linear(&score, encoder.width, 1)?, false)?,
        ];
        Ok(encoder)
    }

    /// `base` with the changes in `tuning`, which also brings the segments and the head.
    pub fn for_comparing(
        base: &Transformer,
        tuning: &'static [u8],
        tokenizer: &Tokenizer,
        backend: Backend,
    ) -> Result<Self, LoadError> {
        let (tuning, mut digest) = (Tuning::new(tuning)?, blake3::Hasher::new());
        let mut weights = Weights::open(&base.weights, &mut digest)?.tuned(&tuning);
        let mut encoder = Self::load(&base.architecture, &mut weights, tokenizer, backend, &Pooling::first_token())?;
        encoder.embeddings.segments = tuning.tensor("segments")?.flatten_all()?.to_vec1()?;
        encoder.head =
            vec![Dense::new(&tuning.linear("hidden")?, true)?, Dense::new(&tuning.linear("verdict")?, false)?];
        Ok(encoder)
    }

    fn load(
        architecture: &Architecture,
        weights: &mut Weights,
        tokenizer: &Tokenizer,
        backend: Backend,
        pooling: &Pooling,
    ) -> Result<Self, LoadError> {
        let embeddings = Embeddings::load(architecture, weights)?;
        let layers: Box<dyn Layers> = match backend {
            Backend::Int8(kernel) => {
                let sample = SAMPLE.lines().map(|line| tokenizer.single("", line)).collect::<Result<Vec<_>, _>>()?;
                let sample = embeddings.pack(&sample.iter().collect::<Vec<_>>())?;
                Box::new(int8::Int8Layers::load(architecture, weights, &sample, kernel)?)
            }
            Backend::Reference(dtype) => {
                Box::new(ReferenceLayers::load(architecture, weights)?.copy_to(&Device::Cpu, dtype)?)
            }
            Backend::Gpu(gpu, dtype) => {
                Box::new(GpuLayers::upload(&ReferenceLayers::load(architecture, weights)?, gpu, dtype)?)
            }
        };
        Ok(Self { width: architecture.width, embeddings, layers, pooling: pooling.clone(), head: Vec::new() })
    }

    /// The length of an output row.
    pub fn dimensions(&self) -> usize {
        self.head.last().map_or(self.pooling.dimensions(self.width), |dense| dense.bias.len())
    }

    fn encode(&self, batch: &[&Tokens], pace: Pace) -> candle_core::Result<Vec<Vec<f32>>> {
        let packed = self.embeddings.pack(batch)?;
        let first_only = self.pooling.reads_first_only();
        let rows = self.layers.run(&packed, first_only, pace)?;
        let pooled = batch.iter().zip(packed.spans).enumerate().map(|(index, (tokens, span))| {
            let span = if first_only { index..index + 1 } else { span };
            self.pooling.pool(&rows[span.start * self.width..span.end * self.width], self.width, tokens.unpooled)
        });
        Ok(pooled.map(|row| self.head.iter().fold(row, |row, dense| dense.apply(&row))).collect())
    }
}

impl Model for Encoder {
    fn forward(&self, batch: &[&Tokens], pace: Pace) -> Outputs {
        match self.encode(batch, pace) {
            Ok(outputs) if outputs.iter().flatten().all(|x| x.is_finite()) => Ok(outputs),
            Ok(_) => Err(ModelError("the model gave a number that is not finite".into())),
            Err(error) => Err(ModelError(format!("the encoder failed: {error}"))),
        }
    }
}
