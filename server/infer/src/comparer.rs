//! The comparer: the default embedder's layers, fine-tuned to read two statements together.
//!
//! Only the differences from the embedder's weights are built in, so there is nothing more to download, and the two
//! share a tokenizer. It is loaded when it is first asked for. `comparer/train.py` makes the same tokens.

use std::sync::Arc;

use recalld_core::model::{Comparer, Embedder, ModelError};

use crate::batching::{Batcher, Priority};
use crate::embedder::SentenceEmbedder;
use crate::encoder::{Backend, Encoder};
use crate::lazy::Lazy;
use crate::recipe::Transformer;
use crate::tokenizer::{Tokenizer, Tokens};

const TUNING: &[u8] = include_bytes!("../comparer/tuning.safetensors");
/// The fingerprint of the model that was tuned.
const BASE: &str = "7bb7615e93dac09e533d7ec24420e2be";

pub(crate) struct TunedComparer {
    base: Transformer,
    tokenizer: Arc<Tokenizer>,
    backend: Backend,
    batcher: Arc<Batcher>,
    encoder: Lazy<Encoder>,
}

impl TunedComparer {
    /// There is one only if `embedder` is the model that was tuned.
    pub fn over(embedder: &SentenceEmbedder, backend: Backend) -> Option<Self> {
        (embedder.identity().fingerprint == BASE).then(|| Self {
            base: embedder.transformer.clone(),
            tokenizer: embedder.tokenizer.clone(),
            backend,
            batcher: embedder.batcher.clone(),
            encoder: Lazy::new(),
        })
    }

    /// A token's segment says which statement it is in (1 for the later), and whether the other has it too (2 more).
    fn tokens(&self, earlier: &[u32], later: &[u32]) -> Tokens {
        let mut tokens = self.tokenizer.pair(earlier, later);
        for (at, (id, segment)) in tokens.ids.iter().zip(&mut tokens.segments).enumerate() {
            // The earlier statement stands between two special tokens.
            let is_later = at >= earlier.len() + 2;
            *segment = u32::from(is_later) + 2 * u32::from(if is_later { earlier } else { later }.contains(id));
        }
        tokens
    }

    fn logits(&self, earlier: &str, later: &str) -> Result<[f32; 4], ModelError> {
        let load = || Encoder::for_comparing(&self.base, TUNING, &self.tokenizer, self.backend);
        let encoder = self.encoder.get(|| load().map_err(|error| error.about("comparer")))?;
        let words = |text: &str| self.tokenizer.words("", &text.to_lowercase());
        let tokens = self.tokens(&words(earlier)?, &words(later)?);
        // The caller holds a user's turn to write, so this goes ahead of text that is being embedded.
        let logits = self.batcher.run(&(encoder as _), Priority::Awaited, &[later], 0, &|_| Ok(tokens.clone()))?;
        logits.concat().try_into().map_err(|_| ModelError("the comparer has the wrong number of outputs".into()))
    }
}

impl Comparer for TunedComparer {
    fn compare(&self, earlier: &str, later: &str) -> Option<[f32; 4]> {
        self.logits(earlier, later).inspect_err(|error| tracing::warn!(%error, "a pair was not compared")).ok()
    }
}
