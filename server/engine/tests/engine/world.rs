//! An engine in a temporary folder, with a clock that tests move and a store that they can break.

use std::{
    path::Path,
    sync::{Arc, LazyLock, OnceLock},
};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use parking_lot::Mutex;
use recalld_core::{
    fitted::{Fitted, SHIPPED},
    id::{Owner, TenantId, UserId},
    model::{ModelIdentity, Models},
    scope::{Place, Scope},
};
use recalld_engine::{Clock, Engine, SystemClock};
use recalld_store::{
    Commit, DataDir, Holder, Pseudonym, Purpose, RecordKey, Revision, Secret, Shared, SledStore, Snapshot, Store,
    StoreError, Usage, UserPage,
    backup::{Backup, ForgetLog, Forgets},
    everyone,
};
use tempfile::{NamedTempFile, TempDir};

use crate::{sharing::Sharing, user::User};

pub static MODELS: LazyLock<Models> = LazyLock::new(|| recalld_infer::load(&Default::default()).unwrap());
pub static FITTED: LazyLock<Arc<Fitted>> = LazyLock::new(|| {
    Arc::new(Fitted::read(SHIPPED, MODELS.embedder.identity()).expect("the shipped weights are stale; run fit_heads"))
});

/// So many days after the moment at which every test starts.
pub fn day(days: i64) -> Timestamp {
    "2026-06-01T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * days)
}

/// A fixed identity, so that the committed data directory outlives a change in how models are fingerprinted.
fn model() -> ModelIdentity {
    ModelIdentity { name: "test".into(), fingerprint: "test".into(), dimensions: 384 }
}

struct Dial(Mutex<Timestamp>);

impl Clock for Dial {
    fn now(&self) -> Timestamp {
        let mut now = self.0.lock();
        *now += SignedDuration::from_micros(1);
        *now
    }

    fn zone(&self) -> TimeZone {
        TimeZone::UTC
    }
}

/// How the next commit fails.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    BeforeWriting,
    AfterWriting,
}

struct Fallible {
    store: Arc<SledStore>,
    sharing: OnceLock<Sharing>,
    fault: Mutex<Option<Fault>>,
    is_full: Mutex<bool>,
}

impl Store for Fallible {
    fn load(&self, owner: &Owner) -> Result<Snapshot, StoreError> {
        self.store.load(owner)
    }

    fn commit(&self, owner: &Owner, commit: Commit) -> Result<Revision, StoreError> {
        if *self.is_full.lock() && !commit.urgent {
            return Err(StoreError::Full);
        }
        let land = || match self.sharing.get() {
            Some(sharing) => sharing.commit(owner, commit),
            None => self.store.commit(owner, commit),
        };
        let Some(fault) = self.fault.lock().take() else { return land() };
        if fault == Fault::AfterWriting {
            land()?;
        }
        Err(StoreError::Unavailable("the disk is full".into()))
    }

    fn add_usage(&self, owner: &Owner, usage: Vec<(RecordKey, Usage)>) -> Result<(), StoreError> {
        self.store.add_usage(owner, usage)
    }

    fn secret(&self) -> Secret {
        self.store.secret()
    }

    fn holders(&self, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError> {
        self.store.holders(from, limit)
    }

    fn load_holder(&self, user: Pseudonym) -> Result<Snapshot, StoreError> {
        self.store.load_holder(user)
    }

    fn adopt(&self, holder: &Holder, part: Snapshot) -> Result<(), StoreError> {
        self.store.adopt(holder, part)
    }

    fn users(&self, tenant: &TenantId, after: Option<u128>, limit: usize) -> Result<UserPage, StoreError> {
        self.store.users(tenant, after, limit)
    }

    fn busy(&self) -> Result<Vec<Owner>, StoreError> {
        self.store.busy()
    }

    fn shared(&self) -> Option<&dyn Shared> {
        self.sharing.get().map(|sharing| sharing as _)
    }
}

pub struct World {
    pub engine: Engine,
    store: Arc<Fallible>,
    log: Arc<ForgetLog>,
    models: Models,
    clock: Arc<Dial>,
    folder: TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::open(TempDir::new().unwrap(), MODELS.clone(), usize::MAX)
    }

    pub fn open(folder: TempDir, models: Models, cache_bytes: usize) -> Self {
        let store = SledStore::open(DataDir::lock(folder.path()).unwrap(), &model()).unwrap();
        let log = Arc::new(ForgetLog::open(folder.path(), store.secret(), None).unwrap());
        let store = Arc::new(Fallible {
            store: Arc::new(store),
            sharing: OnceLock::new(),
            fault: None.into(),
            is_full: false.into(),
        });
        let clock = Arc::new(Dial(day(0).into()));
        let engine = Engine::new(store.clone(), models.clone(), FITTED.clone(), clock.clone(), cache_bytes);
        Self { engine: engine.with_forget_log(log.clone()), store, log, models, clock, folder }
    }

    pub fn with_llm(self) -> Self {
        Self { engine: self.engine.with_llm(true), ..self }
    }

    /// Has its engine, and each cold one, take the store for one that others write to.
    pub fn shared(self) -> Self {
        self.store.sharing.get_or_init(|| Sharing::new(Arc::clone(&self.store.store)));
        self
    }

    pub fn sharing(&self) -> &Sharing {
        self.store.sharing.get().expect("the world is shared")
    }

    pub fn close(self) -> TempDir {
        self.folder
    }

    /// Closes the store's files and opens them again.
    pub fn restart(self) -> Self {
        self.restart_after(|_| {})
    }

    fn restart_after(self, meanwhile: impl FnOnce(&Path)) -> Self {
        let (models, now) = (self.models.clone(), self.clock.now());
        let folder = self.close();
        meanwhile(folder.path());
        let world = Self::open(folder, models, usize::MAX);
        *world.clock.0.lock() = now;
        world
    }

    pub fn back_up(&self) -> NamedTempFile {
        let mut file = NamedTempFile::new().unwrap();
        self.engine.back_up(&mut file).unwrap();
        file
    }

    pub fn restore(self, backup: &NamedTempFile) -> Self {
        self.restart_after(|folder| {
            let (dir, mut backup) = (DataDir::lock(folder).unwrap(), Backup::verify(backup.path()).unwrap());
            let (successor, forgets) = (dir.successor(Purpose::Restore), Forgets::gather(&backup, []));
            let store = Arc::new(successor.open(&model(), backup.header.secret).unwrap());
            let engine = Engine::new(store, MODELS.clone(), FITTED.clone(), Arc::new(SystemClock), 0);
            engine.restore(&mut backup, &forgets, drop).unwrap();
            drop(engine);
            forgets.save(folder).unwrap();
            successor.publish().unwrap();
        })
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub fn is_listed(&self, user: &User) -> bool {
        everyone(&*self.store).any(|holder| holder.unwrap().owner.as_ref() == Some(&user.scope.owner))
    }

    /// Another engine on the same store, with nothing cached.
    pub fn cold_engine(&self) -> Engine {
        Engine::new(self.store.clone(), self.models.clone(), FITTED.clone(), self.clock.clone(), usize::MAX)
            .with_forget_log(self.log.clone())
    }

    pub fn wait(&self, days: i64) {
        *self.clock.0.lock() += SignedDuration::from_hours(24 * days);
    }

    pub fn fail_next_commit(&self, fault: Fault) {
        *self.store.fault.lock() = Some(fault);
    }

    pub fn set_disk_full(&self, is_full: bool) {
        *self.store.is_full.lock() = is_full;
    }

    pub fn user(&self, name: &str) -> User<'_> {
        let owner = Owner { tenant: TenantId::default(), user: UserId::new(name).unwrap() };
        User { engine: &self.engine, scope: Scope { owner, place: Place::default() } }
    }

    /// The usual user, in her first session.
    pub fn ana(&self) -> User<'_> {
        self.user("ana").session("s1")
    }

    pub fn records(&self, user: &User) -> Vec<(RecordKey, Vec<u8>)> {
        self.store.load(&user.scope.owner).unwrap().records
    }

    /// Makes one of the user's records unreadable, but for its words, and starts again.
    pub fn garble(self, name: &str, (key, record): &(RecordKey, Vec<u8>)) -> Self {
        let owner = self.user(name).scope.owner;
        let (expected, put) = (self.store.load(&owner).unwrap().revision, vec![(*key, record[1..].to_vec())]);
        self.store.commit(&owner, Commit { expected, put, listed: true, ..Commit::default() }).unwrap();
        self.restart()
    }

    /// Whether any field of any of the user's stored records has `words`, in any case.
    pub fn stores(&self, user: &User, words: &str) -> bool {
        let records = self.store.load(&user.scope.owner).unwrap().records;
        records.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).to_lowercase().contains(&words.to_lowercase()))
    }
}
