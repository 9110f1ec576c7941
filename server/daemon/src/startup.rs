//! Puts an engine together from a data directory and a model.

use std::{
    fs,
    io::Write,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use recalld_core::{
    fitted::{Fitted, SHIPPED},
    model::{Embedder, ModelError, ModelIdentity, Models},
};
use recalld_engine::{Engine, Progress, SystemClock};
use recalld_store::{DataDir, Purpose, SledStore, Store, backup::ForgetLog};

/// How often re-embedding says how far it has come.
const REPORT_EVERY: Duration = Duration::from_secs(5);

/// An engine on a scratch store, which is never backed up.
pub fn engine(dir: DataDir, models: Models, cache_bytes: usize) -> anyhow::Result<Engine> {
    engine_on(Arc::new(SledStore::open(dir, models.embedder.identity())?), models, cache_bytes)
}

pub(crate) fn engine_on(store: Arc<dyn Store>, models: Models, cache_bytes: usize) -> anyhow::Result<Engine> {
    let fitted = fitted(models.embedder.as_ref())?;
    Ok(Engine::new(store, models, Arc::new(fitted), Arc::new(SystemClock), cache_bytes))
}

/// Opens the store in a directory that is already locked, so that a second daemon fails before it loads a model.
pub(crate) fn daemons_engine(
    mut dir: DataDir,
    models: Models,
    cache_bytes: usize,
    backup_dir: Option<&Path>,
) -> anyhow::Result<Engine> {
    let path = dir.path().to_owned();
    dir.successor(Purpose::Restore).discard()?;
    match dir.model().filter(|stored| stored.fingerprint != models.embedder.identity().fingerprint).cloned() {
        Some(stored) => {
            reembed(dir, &stored, &models).with_context(|| {
                format!("re-embedding stopped, and lost nothing; start again to go on, or with --model {}", stored.name)
            })?;
            dir = DataDir::lock(&path)?;
        }
        // From here on it would fall behind the store, and keep what is forgotten.
        None => dir.successor(Purpose::Reembedding).discard()?,
    }
    let engine = engine(dir, models, cache_bytes)?;
    let log = ForgetLog::open(&path, engine.secret(), backup_dir).context("cannot open the log of Forgets")?;
    Ok(engine.with_forget_log(Arc::new(log)))
}

/// Builds a copy of the store with the vectors of `models`, or goes on with one, and publishes it once it is whole.
fn reembed(dir: DataDir, stored: &ModelIdentity, models: &Models) -> anyhow::Result<()> {
    let (successor, model) = (dir.successor(Purpose::Reembedding), models.embedder.identity());
    tracing::warn!(
        from = stored.name,
        to = model.name,
        "the model has changed, so all is embedded anew before serving"
    );
    let old = SledStore::open(dir, stored)?;
    let new = engine_on(Arc::new(successor.open(model, old.secret())?), models.clone(), 0)?;
    let mut reported: Option<Instant> = None;
    new.reembed(&old, |Progress { done, resumed, total }| {
        if done == total || reported.is_none_or(|last| last.elapsed() >= REPORT_EVERY) {
            tracing::info!(done, total, resumed, "re-embedding records");
            reported = Some(Instant::now());
        }
    })?;
    drop(new);
    Ok(successor.publish()?)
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
