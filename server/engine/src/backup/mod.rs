//! Whole stores: writing one to a backup, and filling an empty one from a backup or from another model's store.

mod reembed;
mod restore;

use std::{io::Write, thread};

use jiff::Timestamp;
use parking_lot::Mutex;
use recalld_core::model::ModelIdentity;
use recalld_store::{
    Holder, Snapshot, Store, StoreError,
    backup::{BackupError, ForgetLog, Header, Writer},
    everyone,
};
pub use reembed::Progress;

use crate::{Engine, error::Result, record::Record};

/// So many users are moved at once, so that their commits share syncs and their texts share batches.
const AT_ONCE: usize = 8;

/// Writes every user of a store that holds `model`'s vectors, each as they were at one moment. Writes go on meanwhile.
///
/// Gives the number of records that it had to leave out as damaged.
pub fn back_up(
    store: &dyn Store,
    model: &ModelIdentity,
    log: Option<&ForgetLog>,
    out: impl Write,
) -> Result<u64, BackupError> {
    let log_folders = log.into_iter().flat_map(ForgetLog::folders).map(|it| it.display().to_string()).collect();
    let created_at = format!("{:.0}", Timestamp::now());
    let mut writer =
        Writer::new(out, &Header { created_at, model: model.clone(), secret: store.secret(), log_folders })?;
    let mut missing = 0;
    for holder in everyone(store) {
        let (holder, snapshot) = whole(store, holder?)?;
        writer.user(holder, &snapshot)?;
        missing += snapshot.missing();
    }
    // Read last, so that it has the Forgets of users who had been written already.
    writer.finish(&log.map(ForgetLog::bytes).transpose()?.unwrap_or_default())?;
    Ok(missing)
}

/// A user's records, and their id just if those have items or work. They may have come or gone since they were listed.
fn whole(store: &dyn Store, mut holder: Holder) -> Result<(Holder, Snapshot), StoreError> {
    loop {
        let snapshot = store.load_holder(holder.pseudonym)?;
        let is_item = |(key, bytes): &(_, Vec<u8>)| {
            Record::decode(*key, bytes).is_ok_and(|it| matches!(it, Record::Item(_)) || it.is_work())
        };
        if snapshot.records.iter().any(is_item) == holder.owner.is_some() {
            return Ok((holder, snapshot));
        }
        holder = store.holders(holder.pseudonym, 1)?.pop().unwrap_or(holder);
        if store.load_holder(holder.pseudonym)?.revision == snapshot.revision {
            return Ok((holder, snapshot));
        }
    }
}

impl Engine {
    /// Whether a backup may lack whole users, whom it cannot count.
    pub fn has_unreadable_pages(&self) -> Result<bool> {
        Ok(self.store.has_unreadable_pages()?)
    }

    /// [`back_up`], for this engine's store.
    pub fn back_up(&self, out: impl Write) -> Result<u64, BackupError> {
        self.save_usage();
        back_up(&*self.store, self.models.embedder.identity(), self.forget_log.as_deref(), out)
    }
}

/// Gives each of `users` to `work`, on several threads, until one fails.
fn for_each<T>(users: impl Iterator<Item = Result<T>> + Send, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    let users = Mutex::new(Some(users.fuse()));
    let next = || users.lock().as_mut()?.next();
    let worker = || std::iter::from_fn(next).try_for_each(|user| work(user?)).inspect_err(|_| *users.lock() = None);
    thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
