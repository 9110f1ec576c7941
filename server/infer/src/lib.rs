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

use candle_core::DType;
use recalld_core::model::{ModelError, Models, Side};

use crate::batching::Batcher;
use crate::comparer::TunedComparer;
use crate::embedder::SentenceEmbedder;
use crate::encoder::{Backend, Gpu, Kernel};
use crate::reranker::LazyReranker;

/// The embedding model used unless another is named.
pub const DEFAULT_EMBEDDER: &str = "ibm-granite/granite-embedding-107m-multilingual";
/// The reranking model used unless another is named.
pub const DEFAULT_RERANKER: &str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1";

/// The arithmetic of the encoder. Vectors of every precision and device are in the same space, and may be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Eight-bit matrix products, on the fastest kernel that this CPU has. A GPU has none.
    Int8,
    /// Half precision, which is fast only on a GPU.
    F16,
    /// The slow reference.
    F32,
}

/// Where the encoder runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Device {
    /// A GPU if the embedder runs on one, and else the CPU.
    #[default]
    Auto,
    /// Never a GPU.
    Cpu,
    /// The first NVIDIA GPU. It needs the `cuda` feature.
    Cuda,
}

/// Which models to run, and how.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Options {
    /// A hub name or a folder.
    pub embedder: String,
    /// A hub name or a folder.
    pub reranker: String,
    /// Applies to every model.
    pub device: Device,
    /// Applies to every model. `None` means int8 on the CPU, and f16 on a GPU.
    pub precision: Option<Precision>,
    /// How many threads work for the models at once. `None` means one for each core that the process may use.
    pub threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            embedder: DEFAULT_EMBEDDER.to_owned(),
            reranker: DEFAULT_RERANKER.to_owned(),
            device: Device::default(),
            precision: None,
            threads: None,
        }
    }
}

impl Options {
    /// Fails if these options demand a GPU and none opens. [`load`] would too, but this blames no model.
    pub fn check_device(&self) -> Result<(), ModelError> {
        if self.device == Device::Cuda { self.gpu().map(drop) } else { Ok(()) }
    }

    fn cpu(&self) -> Backend {
        match self.precision {
            None | Some(Precision::Int8) => Backend::Int8(Kernel::fastest()),
            Some(Precision::F16) => Backend::Reference(DType::F16),
            Some(Precision::F32) => Backend::Reference(DType::F32),
        }
    }

    fn gpu(&self) -> Result<Backend, ModelError> {
        let unusable = |why: &str| ModelError(format!("cannot use CUDA: {why}"));
        let dtype = match self.precision {
            Some(Precision::Int8) => return Err(unusable("int8 runs only on the CPU; choose f16 or f32")),
            None | Some(Precision::F16) => DType::F16,
            Some(Precision::F32) => DType::F32,
        };
        if !cfg!(feature = "cuda") {
            return Err(unusable("this recalld was built without it; build one with `--features cuda`"));
        }
        let gpu = Gpu::first().map_err(|error| unusable(&format!("no GPU could be opened: {error}")))?;
        Ok(Backend::Gpu(gpu, dtype))
    }
}

/// Loads the embedder, downloading it if need be. This blocks, so keep it out of async code.
///
/// The reranker and the comparer are each loaded by their first use, and again by the next if that fails.
pub fn load(options: &Options) -> Result<Models, ModelError> {
    let on_gpu = || load_on_gpu(options, options.gpu()?);
    match options.device {
        Device::Cuda => on_gpu(),
        Device::Auto if cfg!(feature = "cuda") && options.precision != Some(Precision::Int8) => {
            on_gpu().or_else(|error| {
                load_on(options, options.cpu()).inspect(|_| tracing::warn!(%error, "the models run on the CPU"))
            })
        }
        Device::Auto | Device::Cpu => load_on(options, options.cpu()),
    }
}

fn load_on_gpu(options: &Options, backend: Backend) -> Result<Models, ModelError> {
    let models = load_on(options, backend)?;
    // The driver compiles each kernel at its first use, and only then finds that it does not suit this GPU. Texts of
    // unlike lengths use them all.
    let trial = models.embedder.embed(Side::Query, &["a", &"a ".repeat(40)]);
    trial.map_err(|error| ModelError(format!("cannot use CUDA: {error}")))?;
    tracing::info!("the models run on the GPU");
    Ok(models)
}

fn load_on(options: &Options, backend: Backend) -> Result<Models, ModelError> {
    let threads = options.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let on_gpu = matches!(backend, Backend::Gpu(..));
    let batcher = Arc::new(if on_gpu { Batcher::for_gpu(threads) } else { Batcher::new(threads) });
    let embedder = SentenceEmbedder::load(&options.embedder, backend, batcher.clone())?;
    Ok(Models {
        comparer: TunedComparer::over(&embedder, backend).map(|comparer| Arc::new(comparer) as _),
        embedder: Arc::new(embedder),
        reranker: Arc::new(LazyReranker::new(&options.reranker, backend, batcher)),
    })
}
