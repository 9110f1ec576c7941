//! Makes a store in a folder one that several engines can share.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use recalld_core::id::Owner;
use recalld_store::{Changes, Commit, RecordKey, Revision, Shared, Since, SledStore, Store, StoreError};

/// It knows only so many of a user's latest commits.
const HISTORY: usize = 12;

type Rival = Box<dyn FnMut() + Send>;

pub struct Sharing {
    store: Arc<SledStore>,
    /// The keys that each of a user's commits touched.
    touched: Mutex<HashMap<Owner, Vec<Vec<RecordKey>>>>,
    leases: Mutex<HashMap<String, (u64, Instant)>>,
    /// How often it was asked for changes.
    pub checks: AtomicUsize,
    /// Runs before each commit but its own, unless a lease is held.
    pub rival: Mutex<Option<Rival>>,
}

impl Sharing {
    pub fn new(store: Arc<SledStore>) -> Self {
        let (touched, leases, checks, rival) = Default::default();
        Self { store, touched, leases, checks, rival }
    }

    pub fn leases_held(&self) -> usize {
        self.leases.lock().len()
    }

    pub fn commit(&self, owner: &Owner, commit: Commit) -> Result<Revision, StoreError> {
        if let Some(mut rival) = self.rival.try_lock().filter(|_| self.leases_held() == 0) {
            rival.iter_mut().for_each(|rival| rival());
        }
        let (mut touched, keys) = (self.touched.lock(), commit.put.iter().map(|(key, _)| key));
        let keys = keys.chain(&commit.erase).copied().collect();
        self.store.commit(owner, commit).inspect(|_| touched.entry(owner.clone()).or_default().push(keys))
    }
}

impl Shared for Sharing {
    fn changes(&self, owner: &Owner, since: Revision) -> Result<Since, StoreError> {
        self.checks.fetch_add(1, Relaxed);
        let (touched, now) = (self.touched.lock(), self.store.load(owner)?);
        if now.revision == since {
            return Ok(Since::Unchanged);
        }
        let commits = &touched[owner][since.number as usize..];
        if now.revision.epoch != since.epoch || commits.len() > HISTORY {
            return Ok(Since::Unknown);
        }
        let mut keys = BTreeSet::from_iter(commits.concat());
        let put = now.records.into_iter().filter(|(key, _)| keys.remove(key)).collect();
        Ok(Since::Changed(Changes { revision: now.revision, put, erased: keys.into_iter().collect() }))
    }

    fn revisions(&self, owners: &[Owner]) -> Result<Vec<Revision>, StoreError> {
        owners.iter().map(|owner| Ok(self.store.load(owner)?.revision)).collect()
    }

    fn lease(
        &self,
        user: recalld_store::Pseudonym,
        name: &str,
        holder: u64,
        term: Duration,
    ) -> Result<bool, StoreError> {
        let name = &format!("{} {name}", user.0);
        let mut leases = self.leases.lock();
        let is_free = leases.get(name).is_none_or(|&(other, until)| other == holder || until <= Instant::now());
        if is_free {
            leases.remove(name);
            leases.extend((!term.is_zero()).then(|| (name.to_owned(), (holder, Instant::now() + term))));
        }
        Ok(is_free)
    }

    fn value(&self, _: &str) -> Result<Option<Vec<u8>>, StoreError> {
        unreachable!("the engine keeps no values")
    }

    fn swap_value(&self, _: &str, _: Option<&[u8]>, _: &[u8]) -> Result<(), StoreError> {
        unreachable!("the engine keeps no values")
    }
}
