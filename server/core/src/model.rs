//! What the engine asks of a model. The calls block, and may come from many threads at once.

use std::sync::Arc;

/// Which side of a search a text is on. Some models want a different prompt for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// A question that someone is waiting on. These go ahead of passages.
    Query,
    /// Text to be stored and found later.
    Passage,
}

/// Names a vector space. Vectors from different spaces must never be compared.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ModelIdentity {
    /// The hub name or folder, for people to read.
    pub name: String,
    /// A digest of what decides the vectors. It is the same for the same model under another name.
    pub fingerprint: String,
    /// The length of a vector.
    pub dimensions: usize,
}

/// A model could not be fetched, loaded or run. The message never quotes the input.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(pub String);

/// Turns text into vectors.
pub trait Embedder: Send + Sync {
    /// The space that its vectors are in.
    fn identity(&self) -> &ModelIdentity;

    /// One finite unit vector for each text, in order. Text past the model's window is ignored.
    fn embed(&self, side: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError>;
}

/// Reads a query and a passage together, and says how well the one answers the other.
pub trait Reranker: Send + Sync {
    /// One logit for each passage, in order. Higher is better.
    fn score(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>, ModelError>;
}

/// Reads two statements together, and says how the later stands to the earlier.
pub trait Comparer: Send + Sync {
    /// The logits that it says the same or less, says more, replaces it, and coexists with it.
    ///
    /// A failure is logged and gives `None`, since a pair can be judged without this and a write must not be lost.
    fn compare(&self, earlier: &str, later: &str) -> Option<[f32; 4]>;
}

/// The models that one daemon runs.
#[derive(Clone)]
pub struct Models {
    /// Embeds every query and every stored text.
    pub embedder: Arc<dyn Embedder>,
    /// Used only by recalls that ask for it.
    pub reranker: Arc<dyn Reranker>,
    /// Settles close pairs of statements. Not every embedder has one.
    pub comparer: Option<Arc<dyn Comparer>>,
}
