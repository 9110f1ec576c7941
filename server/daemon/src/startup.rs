//! Puts an engine together from a data directory and a model.

use std::{fs, io::Write, path::Path, sync::Arc};

use recalld_core::{
    fitted::{Fitted, SHIPPED},
    model::{Embedder, ModelError, Models},
};
use recalld_engine::{Engine, SystemClock};
use recalld_store::{DataDir, SledStore};

/// Opens the store in a directory that is already locked, so that a second daemon fails before it loads a model.
pub fn engine(dir: DataDir, models: Models, cache_bytes: usize) -> anyhow::Result<Engine> {
    let store = SledStore::open(dir, models.embedder.identity())?;
    let fitted = fitted(models.embedder.as_ref())?;
    Ok(Engine::new(Arc::new(store), models, Arc::new(fitted), Arc::new(SystemClock), cache_bytes))
}

/// The calibration and classifiers for `embedder`: shipped, or fitted once and kept in the user's cache folder.
pub fn fitted(embedder: &dyn Embedder) -> Result<Fitted, ModelError> {
    let model = embedder.identity();
    if let Some(shipped) = Fitted::read(SHIPPED, model) {
        return Ok(shipped);
    }
    // The shipped file changes whenever the examples or the features do, which outdates every other model's fit too.
    let name = blake3::Hasher::new().update(SHIPPED.as_bytes()).update(model.fingerprint.as_bytes()).finalize();
    let path = dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("recalld").join(format!("{name}.json"));
    if let Some(cached) = fs::read_to_string(&path).ok().and_then(|json| Fitted::read(&json, model)) {
        return Ok(cached);
    }
    tracing::info!(model = model.name, "calibrating the model on the built-in examples, which is done once");
    let fitted = Fitted::fit(embedder)?;
    if let Err(error) = save(&path, &fitted) {
        tracing::warn!(%error, path = %path.display(), "the calibration could not be saved, and will be done again");
    }
    Ok(fitted)
}

fn save(path: &Path, fitted: &Fitted) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(fitted)?)?;
    file.persist(path)?;
    Ok(())
}
