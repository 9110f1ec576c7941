//! Why a model did not load. Callers of the crate see it as a `ModelError` that names the model.

use std::fmt::Display;
use std::path::Path;

use recalld_core::model::ModelError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    /// A required file is absent. In a cached snapshot, this starts a download.
    #[error("it has no {0}")]
    Missing(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Damaged(String),
    #[error("{0}")]
    Tensor(#[from] candle_core::Error),
    #[error("{0}")]
    Table(#[from] std::io::Error),
    #[error("{0}")]
    Probe(#[from] ModelError),
}

impl LoadError {
    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::Damaged(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn about(self, model: &str) -> ModelError {
        ModelError(format!("cannot load the model {model:?}: {self}"))
    }
}
