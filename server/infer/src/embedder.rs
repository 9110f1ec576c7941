//! The embedder: a prompt, the tokenizer and the encoder, then scaling to unit length.

use std::sync::Arc;

use recalld_core::model::{Embedder, ModelError, ModelIdentity, Side};

use crate::batching::{Batcher, Model, Priority};
use crate::encoder::{Backend, Encoder};
use crate::error::LoadError;
use crate::files;
use crate::recipe::{EmbedderRecipe, Transformer};
use crate::tokenizer::{Tokenizer, Tokens};

/// Its tokens stand for the tokenizer in the fingerprint. The bytes of tokenizer.json change whenever it is saved.
const PROBE: &str = "Café au lait, 42 Cups: 你好世界";

pub(crate) struct SentenceEmbedder {
    identity: ModelIdentity,
    pub transformer: Transformer,
    pub tokenizer: Arc<Tokenizer>,
    encoder: Arc<dyn Model>,
    pub batcher: Arc<Batcher>,
    query: Prompt,
    passage: Prompt,
}

struct Prompt {
    text: String,
    /// How many leading tokens pooling leaves out.
    unpooled: usize,
}

impl SentenceEmbedder {
    pub fn load(name: &str, backend: Backend, batcher: Arc<Batcher>) -> Result<Self, ModelError> {
        files::gather(name, EmbedderRecipe::read)
            .and_then(|recipe| Self::build(name, recipe, backend, batcher))
            .map_err(|error| error.about(name))
    }

    fn build(name: &str, recipe: EmbedderRecipe, backend: Backend, batcher: Arc<Batcher>) -> Result<Self, LoadError> {
        let tokenizer = Tokenizer::load(&recipe.transformer)?;
        let ids = |text| tokenizer.single("", text).map(|tokens| tokens.ids);

        // Data directories record the fingerprint: a change to what goes in here stops them from opening.
        let mut digest = blake3::Hasher::new();
        let encoder = Encoder::for_embedding(&recipe, &tokenizer, backend, &mut digest)?;
        let settings = serde_json::json!([
            recipe.pooling.describe(),
            recipe.dense.iter().map(|dense| dense.tanh).collect::<Vec<_>>(),
            recipe.query_prompt,
            recipe.passage_prompt,
            recipe.transformer.window,
            recipe.transformer.architecture.heads,
            ids(PROBE)?,
        ]);
        digest.update(settings.to_string().as_bytes());

        let prompt = |text: &str, length: usize| {
            // The prompt's length counts the opening special token, but not the closing one.
            let is_pooled = recipe.pooling.include_prompt || text.is_empty();
            Prompt { text: text.to_owned(), unpooled: if is_pooled { 0 } else { length.saturating_sub(1) } }
        };
        Ok(Self {
            identity: ModelIdentity {
                name: name.to_owned(),
                fingerprint: digest.finalize().to_hex()[..32].to_owned(),
                dimensions: encoder.dimensions(),
            },
            query: prompt(&recipe.query_prompt, ids(&recipe.query_prompt)?.len()),
            passage: prompt(&recipe.passage_prompt, ids(&recipe.passage_prompt)?.len()),
            transformer: recipe.transformer,
            tokenizer: Arc::new(tokenizer),
            encoder: Arc::new(encoder),
            batcher,
        })
    }
}

impl Embedder for SentenceEmbedder {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn embed(&self, side: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let (prompt, priority) = match side {
            Side::Query => (&self.query, Priority::Query),
            Side::Passage => (&self.passage, Priority::Bulk),
        };
        let estimate = texts.iter().map(|text| self.tokenizer.estimate(prompt.text.len() + text.len())).sum();
        let mut vectors = self.batcher.run(&self.encoder, priority, texts, estimate, &|text| {
            Ok(Tokens { unpooled: prompt.unpooled, ..self.tokenizer.single(&prompt.text, text)? })
        })?;
        for vector in &mut vectors {
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
            if !length.is_normal() {
                return Err(ModelError("the model gave a vector with no direction".into()));
            }
            vector.iter_mut().for_each(|x| *x /= length);
        }
        Ok(vectors)
    }
}
