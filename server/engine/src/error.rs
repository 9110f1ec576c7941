//! Why an operation failed.

use recalld_core::{invalid::Invalid, model::ModelError};
use recalld_store::StoreError;

/// A failed operation wrote nothing, unless the store says that it cannot tell. No message quotes stored text.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The request breaks a rule.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The scope holds no such item.
    #[error("{0}")]
    NotFound(Invalid),
    /// The session has a different message under the id.
    #[error("{0}")]
    IdTaken(Invalid),
    /// The memory changed since the caller read it.
    #[error("{0}")]
    Stale(Invalid),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
