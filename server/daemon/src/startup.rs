//! Puts an engine together from a store and a model.

use std::{
    fs,
    io::Write,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use recalld_core::{
    fitted::{Fitted, SHIPPED},
    model::{Embedder, ModelError, ModelIdentity, Models},
};
use recalld_engine::{Engine, Error, Progress, SystemClock};
use recalld_store::{DataDir, Purpose, SledStore, Store, StoreError, backup::ForgetLog};

use crate::storage::Storage;

/// How often re-embedding says how far it has come.
const REPORT_EVERY: Duration = Duration::from_secs(5);
/// The old store's files are all that a damaged record can be salvaged from.
const DAMAGED: &str = "the store has damaged records, which it would destroy; `recalld doctor --data-dir DIR` lists \
    them, and with --drop-damaged erases them";

/// An engine on a scratch store, which is never backed up.
pub fn engine(dir: DataDir, models: Models, cache_bytes: usize) -> anyhow::Result<Engine> {
    engine_on(Arc::new(SledStore::open(dir, models.embedder.identity())?), models, cache_bytes)
}

pub(crate) fn engine_on(store: Arc<dyn Store>, models: Models, cache_bytes: usize) -> anyhow::Result<Engine> {
    let fitted = fitted(models.embedder.as_ref())?;
    Ok(Engine::new(store, models, Arc::new(fitted), Arc::new(SystemClock), cache_bytes))
}

/// Opens a store that is already claimed, so that a second daemon on a directory fails before it loads a model.
pub(crate) fn daemons_engine(
    storage: Storage,
    models: Models,
    cache_bytes: usize,
    backup_dir: Option<&Path>,
) -> anyhow::Result<Engine> {
    let (store, log): (Arc<dyn Store>, _) = match storage {
        Storage::Folder(dir) => {
            let path = dir.path().to_owned();
            let store = Arc::new(SledStore::open(under_model(dir, &models)?, models.embedder.identity())?);
            (store.clone(), ForgetLog::open(&path, store.secret(), backup_dir))
        }
        Storage::Database(database) => {
            let store = Arc::new(database.store(models.embedder.identity())?);
            (store.clone(), ForgetLog::shared(database, store.secret(), backup_dir))
        }
    };
    let log = log.context("cannot open the log of Forgets")?;
    Ok(engine_on(store, models, cache_bytes)?.with_forget_log(Arc::new(log)))
}

/// Gives the directory with the vectors of `models`. A new store for them takes the old one's place once it is whole.
pub(crate) fn under_model(dir: DataDir, models: &Models) -> anyhow::Result<DataDir> {
    dir.successor(Purpose::Restore).discard()?;
    let (path, successor, model) =
        (dir.path().to_owned(), dir.successor(Purpose::Reembedding), models.embedder.identity());
    let Some(stored) = dir.model().filter(|stored| stored.fingerprint != model.fingerprint).cloned() else {
        // From here on it would fall behind the store, and keep what is forgotten.
        successor.discard()?;
        return Ok(dir);
    };
    let replace = || {
        let old = SledStore::open(dir, &stored)?;
        reembed(&old, &stored, Arc::new(successor.open(model, old.secret())?), models)?;
        ensure!(!old.has_unreadable_pages()?, DAMAGED);
        anyhow::Ok(successor.publish()?)
    };
    replace().with_context(|| stopped_reembedding(&stored))?;
    Ok(DataDir::lock(&path)?)
}

pub(crate) fn stopped_reembedding(stored: &ModelIdentity) -> String {
    format!("re-embedding stopped, and lost nothing; start again to go on, or with --model {}", stored.name)
}

/// Copies to `new`, with the vectors of `models`, what it lacks of `old`.
pub(crate) fn reembed(
    old: &dyn Store,
    stored: &ModelIdentity,
    new: Arc<dyn Store>,
    models: &Models,
) -> anyhow::Result<()> {
    let to = &models.embedder.identity().name;
    tracing::warn!(from = stored.name, to, "the model has changed, so all is embedded anew before serving");
    let mut reported: Option<Instant> = None;
    let done = engine_on(new, models.clone(), 0)?.reembed(old, |Progress { done, resumed, total }| {
        if done == total || reported.is_none_or(|last| last.elapsed() >= REPORT_EVERY) {
            tracing::info!(done, total, resumed, "re-embedding records");
            reported = Some(Instant::now());
        }
    });
    ensure!(!matches!(done, Err(Error::Store(StoreError::Damaged(_)))), DAMAGED);
    Ok(done?)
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
