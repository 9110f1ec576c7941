//! A model that is loaded by its first use, and again by the next if that fails.

use std::sync::Arc;

use parking_lot::Mutex;
use recalld_core::model::ModelError;

/// The lock is held while loading, so that callers who arrive together share the work.
pub(crate) struct Lazy<T>(Mutex<Option<Arc<T>>>);

impl<T> Lazy<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self, load: impl FnOnce() -> Result<T, ModelError>) -> Result<Arc<T>, ModelError> {
        let mut loaded = self.0.lock();
        if let Some(model) = &*loaded {
            return Ok(model.clone());
        }
        Ok(loaded.insert(Arc::new(load()?)).clone())
    }
}
