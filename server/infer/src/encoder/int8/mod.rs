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
mod pass;
mod portable;
mod quantised;
#[cfg(target_arch = "x86_64")]
mod vnni;
#[cfg(target_arch = "x86_64")]
mod x86;

use parking_lot::Mutex;

use self::balance::Balance;
pub(crate) use self::linear::Kernel;
use self::linear::{Balanced, Linear};
use self::norm::Norm;
use self::pass::{Pass, Workspace};
use super::reference;
use super::weights::{LayerWeights, Weights};
use super::{Architecture, Layers, Packed};
use crate::batching::Pace;
use crate::error::LoadError;

/// The outputs that a matrix kernel computes together, and the bytes in the widest vector.
const PANEL: usize = 64;
/// The rows that go through a step together. They stay in the L2 cache, and a step stays well under a millisecond.
const BLOCK: usize = 96;
/// Scratch memory that grew for more rows than this is freed after use.
const KEPT_ROWS: usize = 768;
/// Each part of a batch reads all the weights, which with fewer rows than this takes longer than multiplying by them.
const PART_ROWS: usize = 4;
/// More parts than this would share too little work.
const MOST_PARTS: usize = 4;

fn padded(width: usize) -> usize {
    width.next_multiple_of(PANEL)
}

pub(super) struct Int8Layers {
    architecture: Architecture,
    kernel: Kernel,
    input_norm: Norm,
    layers: Vec<Layer>,
    /// At most one for each batch that has been under way at the same time.
    idle: Mutex<Vec<Workspace>>,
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
    fn new(
        weights: &LayerWeights,
        sample: &mut reference::Pass,
        epsilon: f32,
        kernel: Kernel,
    ) -> candle_core::Result<Self> {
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

impl Int8Layers {
    pub fn load(
        architecture: &Architecture,
        weights: &mut Weights,
        sample: &Packed,
        kernel: Kernel,
    ) -> Result<Self, LoadError> {
        let epsilon = architecture.epsilon() as f32;
        let input_norm = weights.norm("embeddings", architecture.width)?;
        let mut sample = reference::Pass::begin(architecture, sample, &input_norm)?;
        let input_norm = Norm::new(&input_norm, epsilon)?;
        let mut layers = Vec::new();
        for index in 0..architecture.layers {
            layers.push(Layer::new(&weights.layer(architecture, index)?, &mut sample, epsilon, kernel)?);
        }
        Ok(Self { architecture: architecture.clone(), kernel, input_norm, layers, idle: Mutex::default() })
    }
}

impl Layers for Int8Layers {
    fn run(&self, batch: &Packed, first_only: bool, pace: Pace) -> candle_core::Result<Vec<f32>> {
        let tokens = batch.rows.len() / self.architecture.width;
        let crew = pace.cores.crew((tokens / PART_ROWS).min(MOST_PARTS));
        let mut space = self.idle.lock().pop().unwrap_or_default();
        let output = Pass { model: self, batch, first_only }.run(&mut space, crew, pace.give_way);
        if tokens <= KEPT_ROWS {
            self.idle.lock().push(space);
        }
        Ok(output)
    }
}
