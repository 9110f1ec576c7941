//! Fills a store from a backup. Later Forgets are applied in memory, so what they erased never reaches the disk.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;
use recalld_store::{
    Commit, Holder, Snapshot, StoreError,
    backup::{Backup, BackupError, Forgets},
};

use super::for_each;
use crate::{
    Engine,
    draft::Draft,
    error::{Error, Result},
    forget::{Erasure, Marks},
    holdings::Holdings,
    landing::Landing,
    record::Record,
};

impl Engine {
    /// Fills this engine's store, which must be empty and have the backup's secret. A backup of another model's vectors
    /// is embedded anew. `report` is told of each user's count of records. Gives the number of Forgets that it replayed.
    pub fn restore(&self, backup: &mut Backup, forgets: &Forgets, report: impl Fn(usize) + Sync) -> Result<usize> {
        let is_foreign = backup.header.model.fingerprint != self.models.embedder.identity().fingerprint;
        let (logged, replayed) = (Mutex::new(forgets.by_user()), AtomicUsize::new(0));
        let restore = |(mut holder, mut snapshot): (Holder, Snapshot)| {
            let (count, entries) = (snapshot.records.len(), logged.lock().remove(&holder.pseudonym));
            if is_foreign {
                self.embed_anew(&mut snapshot.records)?;
            }
            let later = later(&snapshot, &entries.unwrap_or_default())?;
            replayed.fetch_add(later.len(), Ordering::Relaxed);
            if !later.is_empty() {
                snapshot = self.replay(&mut holder, snapshot, later)?;
            }
            self.adopt_in_steps(&holder, snapshot, None, |_| Ok(())).inspect(|()| report(count))
        };
        let unreadable =
            |error: BackupError| Error::from(StoreError::Unavailable(format!("the backup failed: {error}")));
        for_each(backup.users().map_err(unreadable)?.map(|user| user.map_err(unreadable)), restore)?;

        // Those who came after the backup keep their replay hashes, and the note of which Forgets are behind them.
        let newcomers: Vec<_> = logged.lock().keys().copied().collect();
        let nameless = |pseudonym| Ok((Holder { pseudonym, owner: None }, Snapshot::default()));
        for_each(newcomers.into_iter().map(nameless), restore)?;
        Ok(replayed.into_inner())
    }

    fn replay(&self, holder: &mut Holder, mut snapshot: Snapshot, erasures: Vec<Erasure>) -> Result<Snapshot> {
        let usage = std::mem::take(&mut snapshot.usage);
        let mut records = BTreeMap::from_iter(snapshot.records.iter().cloned());
        let mut held = self.holdings(holder.pseudonym, snapshot)?;
        let mut land = |held: &mut Holdings, finished: Option<(Commit, Landing)>| {
            let (commit, landing) = finished.expect("the account or the agenda has changed");
            let revision = held.revision;
            landing.apply(held, revision);
            commit.erase.iter().for_each(|key| drop(records.remove(key)));
            records.extend(commit.put);
            holder.owner.take_if(|_| !commit.listed);
        };
        // These were stored before the first of the Forgets, which may name what came of them.
        for deferred in Vec::from_iter(held.agenda.deferred.values().cloned()) {
            let mut draft = Draft::new(&held, erasures[0].at);
            self.file_deferred(&mut draft, &deferred, self.embedded(&deferred)?)?;
            self.withdraw(&mut draft)?;
            let finished = draft.finish(&self.fitted);
            land(&mut held, finished);
        }
        let marks = Marks::new(&held);
        for erasure in erasures {
            let mut draft = Draft::new(&held, erasure.at);
            self.erase_again(&mut draft, erasure, &marks)?;
            self.withdraw(&mut draft)?;
            let finished = draft.finish(&self.fitted);
            land(&mut held, finished);
        }
        Ok(Snapshot { records: records.into_iter().collect(), usage, ..Snapshot::default() })
    }
}

/// The entries that came after the snapshot, oldest first.
fn later(snapshot: &Snapshot, entries: &[&[u8]]) -> Result<Vec<Erasure>, StoreError> {
    let last = snapshot.records.iter().find_map(|(key, bytes)| match Record::decode(*key, bytes) {
        Ok(Record::Account(account)) => Some(account.forgot_at),
        _ => None,
    });
    let mut erasures = entries.iter().map(|bytes| Erasure::decode(bytes)).collect::<Result<Vec<_>, _>>()?;
    erasures.retain(|erasure| Some(erasure.at) > last);
    erasures.sort_by_key(|erasure| erasure.at);
    Ok(erasures)
}
