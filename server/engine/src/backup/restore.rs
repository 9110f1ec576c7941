//! Fills a store from a backup. Later Forgets are applied in memory, so what they erased never reaches the disk.

use std::{
    collections::{BTreeMap, BTreeSet},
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
    record::Record,
};

impl Engine {
    /// Fills this engine's store, which must be empty and have the backup's secret. A backup of another model's vectors
    /// is embedded anew. `report` is told of each user's count of records. Gives the number of Forgets that it replayed.
    pub fn restore(&self, backup: &mut Backup, forgets: &Forgets, report: impl Fn(usize) + Sync) -> Result<usize> {
        let is_foreign = backup.header.model.fingerprint != self.models.embedder.identity().fingerprint;
        let (logged, replayed) = (Mutex::new(forgets.by_user()), AtomicUsize::new(0));
        let (secret, last_restore) = (backup.header.secret, backup.last_restore());
        let restore = |(mut holder, mut snapshot): (Holder, Snapshot)| {
            let (count, entries) = (snapshot.records.len(), logged.lock().remove(&holder.pseudonym));
            if is_foreign {
                self.embed_anew(&mut snapshot.records)?;
            }
            let erasures = entries.into_iter().flatten().map(|bytes| Erasure::decode(bytes, &secret, holder.pseudonym));
            let later = later(&snapshot, erasures.collect::<Result<_, _>>()?);
            replayed.fetch_add(later.iter().filter(|erasure| !erasure.is_import()).count(), Ordering::Relaxed);
            if !later.is_empty() {
                snapshot = self.replay(&mut holder, snapshot, later, last_restore)?;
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

    fn replay(
        &self,
        holder: &mut Holder,
        mut snapshot: Snapshot,
        erasures: Vec<Erasure>,
        last_restore: u64,
    ) -> Result<Snapshot> {
        let usage = std::mem::take(&mut snapshot.usage);
        let mut records = BTreeMap::from_iter(snapshot.records.iter().cloned());
        let held = self.holdings(holder.pseudonym, snapshot)?;
        let mut note = |commit: Commit| {
            commit.erase.iter().for_each(|key| drop(records.remove(key)));
            records.extend(commit.put);
            holder.owner.take_if(|_| !commit.listed);
        };
        // Deferred requests were stored before the first of the Forgets, which may name what came of them.
        let mut held = self.foresee_from(held, erasures[0].at, &mut note)?.held;
        let keys = BTreeSet::from_iter(erasures.iter().map(|erasure| erasure.key));
        let marks = BTreeMap::from_iter(keys.into_iter().map(|key| (key, Marks::new(&held, &key))));
        for erasure in erasures {
            let (mut draft, marks) = (Draft::new(&held, erasure.at), &marks[&erasure.key]);
            self.erase_again(&mut draft, erasure, marks, last_restore)?;
            self.withdraw(&mut draft)?;
            let (commit, landing) = draft.finish(&self.fitted).expect("the account has changed");
            landing.apply(&mut held, commit.expected);
            note(commit);
        }
        Ok(Snapshot { records: records.into_iter().collect(), usage, ..Snapshot::default() })
    }
}

/// The entries that came after the snapshot, oldest first.
fn later(snapshot: &Snapshot, mut erasures: Vec<Erasure>) -> Vec<Erasure> {
    let last = snapshot.records.iter().find_map(|(key, bytes)| match Record::decode(*key, bytes) {
        Ok(Record::Account(account)) => Some(account.forgot_at),
        _ => None,
    });
    erasures.retain(|erasure| Some(erasure.at) > last);
    erasures.sort_by_key(|erasure| erasure.at);
    erasures
}
