//! The reranker: a cross-encoder on the embedder's kernels and cores, loaded when it is first asked for.

use std::sync::Arc;

use recalld_core::model::{ModelError, Reranker};

use crate::batching::{Batcher, Model, Priority};
use crate::encoder::{Backend, Encoder};
use crate::error::LoadError;
use crate::files;
use crate::lazy::Lazy;
use crate::recipe::Transformer;
use crate::tokenizer::Tokenizer;

pub(crate) struct LazyReranker {
    name: String,
    backend: Backend,
    batcher: Arc<Batcher>,
    loaded: Lazy<CrossEncoder>,
}

struct CrossEncoder {
    tokenizer: Tokenizer,
    encoder: Arc<dyn Model>,
}

impl CrossEncoder {
    fn load(name: &str, backend: Backend) -> Result<Self, LoadError> {
        let transformer = files::gather(name, Transformer::read_reranker)?;
        let tokenizer = Tokenizer::load(&transformer)?;
        Ok(Self { encoder: Arc::new(Encoder::for_reranking(&transformer, &tokenizer, backend)?), tokenizer })
    }
}

impl LazyReranker {
    pub fn new(name: &str, backend: Backend, batcher: Arc<Batcher>) -> Self {
        Self { name: name.to_owned(), backend, batcher, loaded: Lazy::new() }
    }

    fn model(&self) -> Result<Arc<CrossEncoder>, ModelError> {
        self.loaded.get(|| CrossEncoder::load(&self.name, self.backend).map_err(|error| error.about(&self.name)))
    }
}

impl Reranker for LazyReranker {
    fn score(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>, ModelError> {
        if passages.is_empty() {
            return Ok(Vec::new());
        }
        let CrossEncoder { tokenizer, encoder } = &*self.model()?;
        let estimate = passages.iter().map(|passage| tokenizer.estimate(query.len() + passage.len())).sum();
        let query = tokenizer.words("", query)?;
        let logits = self.batcher.run(encoder, Priority::Awaited, passages, estimate, &|passage| {
            Ok(tokenizer.pair(&query, &tokenizer.words("", passage)?))
        })?;
        Ok(logits.concat())
    }
}
