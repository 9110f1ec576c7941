//! recalld's models: download, tokenizer, encoder and batching.
//!
//! [`load`] turns two model names into the embedder, reranker and comparer that the engine calls. A text passes through
//! `tokenizer`, waits its turn in `batching`, and runs in `encoder`. `files` finds what they are built from.

mod batching;
mod comparer;
mod embedder;
mod encoder;
mod error;
mod files;
mod lazy;
mod recipe;
mod reranker;
#[cfg(test)]
mod tests;
mod tokenizer;

use std::num::NonZeroUsize;
use std::sync::Arc;

use recalld_core::model::{ModelError, Models};

use crate::batching::Batcher;
use crate::comparer::TunedComparer;
use crate::embedder::SentenceEmbedder;
use crate::encoder::Backend;
use crate::reranker::LazyReranker;

/// The embedding model used unless another is named.
pub const DEFAULT_EMBEDDER: &str = "ibm-granite/granite-embedding-107m-multilingual";
/// The reranking model used unless another is named.
pub const DEFAULT_RERANKER: &str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1";

/// The arithmetic of the encoder. Vectors of either precision are in the same space, and may be compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Precision {
    /// Eight-bit matrix products, on the fastest kernel that this CPU has.
    #[default]
    Int8,
    /// The slow reference.
    F32,
}

/// Which models to run, and how.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Options {
    /// A hub name or a folder.
    pub embedder: String,
    /// A hub name or a folder.
    pub reranker: String,
    /// Applies to every model.
    pub precision: Precision,
    /// How many batches run at once. `None` means one for each core that the process may use.
    pub threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            embedder: DEFAULT_EMBEDDER.to_owned(),
            reranker: DEFAULT_RERANKER.to_owned(),
            precision: Precision::default(),
            threads: None,
        }
    }
}

/// Loads the embedder, downloading it if need be. This blocks, so keep it out of async code.
///
/// The reranker and the comparer are each loaded by their first use, and again by the next if that fails.
pub fn load(options: &Options) -> Result<Models, ModelError> {
    let threads = options.threads.or_else(|| std::thread::available_parallelism().ok());
    let batcher = Arc::new(Batcher::new(threads.map_or(1, NonZeroUsize::get)));
    let backend = Backend::for_precision(options.precision);
    let embedder = SentenceEmbedder::load(&options.embedder, backend, batcher.clone())?;
    Ok(Models {
        comparer: TunedComparer::over(&embedder, backend).map(|comparer| Arc::new(comparer) as _),
        embedder: Arc::new(embedder),
        reranker: Arc::new(LazyReranker::new(&options.reranker, backend, batcher)),
    })
}
