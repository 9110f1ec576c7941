//! The store that needs no server: sealed records in sled, and their keys in a file beside it.
//!
//! sled leaves deleted bytes on disk, so erasure is the destruction of a record's key. A call takes its user's turn
//! (`turns`) and reads on its own thread (`reading`, `records`). A commit then goes to the one thread that syncs
//! (`writer`), if there is `room`. The `compactor` gives space back.
//! `docs/storage.md` gives the format.

mod audit;
mod compactor;
mod data_dir;
mod disk;
mod error;
mod files;
mod holders;
mod journal;
mod keys;
mod layout;
mod manifest;
mod reading;
mod rebuild;
mod records;
mod room;
mod scan;
mod spares;
mod successor;
mod swap;
mod tail;
mod tree;
mod turns;
mod writer;

use std::sync::Arc;

use recalld_core::{
    id::{Owner, TenantId},
    model::ModelIdentity,
};

pub use self::{
    audit::{Audit, Decodes, Harm},
    data_dir::DataDir,
    error::OpenError,
    files::{create_private_dir, sync_dir},
    successor::{Purpose, Successor},
};
use self::{
    compactor::Compactor,
    disk::{Disk, Mount},
    layout::{TenantHash, UserHash},
    reading::Head,
    turns::Turns,
    writer::{Plan, Writer},
};
pub(crate) use self::{files::private, keys::random, records::next as next_revision};
use crate::{
    Commit, Holder, Pseudonym, RecordKey, Revision, Secret, Snapshot, Store, StoreError, Usage, UserPage, report_damage,
};

/// A store in a local folder. Dropping it finishes its writes and releases the folder.
pub struct SledStore {
    _compactor: Compactor,
    writer: Writer,
    mount: Arc<Mount>,
    secret: Secret,
    turns: Turns,
}

impl SledStore {
    /// Opens the folder's store, or creates one for `model`'s vectors if there is none.
    ///
    /// A store that holds another model's vectors is refused, and left as it is.
    pub fn open(dir: DataDir, model: &ModelIdentity) -> Result<Self, OpenError> {
        let secret = Secret(keys::random().map_err(|error| OpenError::of_store(dir.path(), error.into()))?);
        Self::open_or_create(dir, model, secret)
    }

    /// `secret` is for a store that has to be created.
    fn open_or_create(dir: DataDir, model: &ModelIdentity, secret: Secret) -> Result<Self, OpenError> {
        let path = dir.path().to_owned();
        let failed = |error| OpenError::of_store(&path, error);
        let secret = match dir.manifest() {
            Some(manifest) if manifest.model.fingerprint == model.fingerprint => manifest.secret,
            Some(manifest) => {
                let (stored, given) = (Box::new(manifest.model.clone()), Box::new(model.clone()));
                return Err(OpenError::OtherModel { path, stored, given });
            }
            None => dir.create_store(model, secret).map_err(failed)?,
        };
        let mount = Arc::new(Mount::open(dir, secret.store_id()).map_err(failed)?);
        let writer = Writer::start(Arc::clone(&mount)).map_err(failed)?;
        let _compactor = Compactor::start(Arc::clone(&mount)).map_err(failed)?;
        Ok(Self { _compactor, writer, mount, secret, turns: Turns::default() })
    }

    /// Rebuilds its files now, with no dead bytes. It does that by itself when they are mostly dead.
    pub fn compact(&self) -> Result<(), StoreError> {
        compactor::rebuild(&self.mount, &|| true)
    }

    /// The caller holds the user's turn.
    fn read(&self, user: UserHash, tenant: Option<TenantHash>) -> Result<Snapshot, StoreError> {
        self.mount.with(|disk| reading::load(&disk.tree, &disk.keys, user, tenant))
    }

    fn serve(&self, user: UserHash, tenant: Option<TenantHash>) -> Result<Snapshot, StoreError> {
        let _turn = self.turns.take(user);
        let snapshot = self.read(user, tenant)?;
        report_damage("records", snapshot.missing());
        Ok(snapshot)
    }

    /// The user whom a listing names, unless it is gone or damaged.
    fn listed_owner(&self, user: UserHash, listing: &[u8]) -> Result<Option<Owner>, StoreError> {
        // Read in the user's turn, because a commit may be destroying this very key.
        let _turn = self.turns.take(user);
        let owner = reading::readable(self.mount.with(|disk| reading::owner(&disk.tree, &disk.keys, listing)))?;
        report_damage("users' ids", owner.is_none().into());
        Ok(owner.flatten())
    }

    /// Plans and commits. The caller holds the user's turn.
    fn write(&self, plan: impl FnOnce(&Disk) -> Result<(Revision, Plan), StoreError>) -> Result<Revision, StoreError> {
        // With no room to heal it, a torn tree still takes the erasures that stay clear of its bad pages.
        if self.mount.is_torn() && self.mount.room.spare() > 0 {
            compactor::heal(&self.mount, &|| true)?;
        }
        let _commit = self.mount.commits.read();
        let (revision, plan) = self.mount.with(plan)?;
        self.writer.write(plan)?;
        Ok(revision)
    }

    /// Adds the user's damaged records to a commit, destroys the keys of their lost ones, and gives the head to build on.
    fn purge(&self, user: UserHash, tenant: TenantHash, commit: &mut Commit) -> Result<Head, StoreError> {
        let found = self.read(user, Some(tenant))?;
        if found.revision != commit.expected {
            return Err(StoreError::Conflict);
        }
        // Nothing says which slots the lost records had, but a rebuild keeps only the keys of those that it finds.
        let is_harmed = found.lost > 0 || !found.damaged.is_empty();
        if found.lost > 0 || (is_harmed && self.mount.is_torn()) {
            self.compact()?;
        }
        if is_harmed {
            swap::destroy_set_aside(self.mount.path())?;
        }
        commit.erase.extend(&found.damaged);
        Ok(Head::of(&Snapshot { lost: 0, ..found }))
    }
}

impl Store for SledStore {
    fn has_unreadable_pages(&self) -> Result<bool, StoreError> {
        Ok(self.mount.is_torn() || !swap::set_aside(self.mount.path())?.is_empty())
    }

    fn load(&self, owner: &Owner) -> Result<Snapshot, StoreError> {
        self.serve(self.secret.user(owner), Some(self.secret.tenant(&owner.tenant)))
    }

    fn commit(&self, owner: &Owner, mut commit: Commit) -> Result<Revision, StoreError> {
        let (tenant, user) = (self.secret.tenant(&owner.tenant), self.secret.user(owner));
        let _turn = self.turns.take(user);
        let (named, purged) =
            (Some((owner, tenant)), commit.purge.then(|| self.purge(user, tenant, &mut commit)).transpose()?);
        self.write(|disk| {
            let head = purged.map_or_else(|| records::head(disk, named, user), Ok)?;
            records::plan(disk, named, user, head, commit)
        })
    }

    fn add_usage(&self, owner: &Owner, usage: Vec<(RecordKey, Usage)>) -> Result<(), StoreError> {
        let user = self.secret.user(owner);
        let _turn = self.turns.take(user);
        if self.mount.room.spare() == 0 {
            return Err(StoreError::Full);
        }
        let _commit = self.mount.commits.read();
        self.mount.with(|disk| records::add_usage(disk, user, &usage))
    }

    fn secret(&self) -> Secret {
        self.secret
    }

    fn holders(&self, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError> {
        let holder = |(hash, tenant): (u128, Option<TenantHash>)| {
            let owner = tenant.map(|tenant| self.listed_owner(UserHash(hash), &tenant.listing(UserHash(hash))));
            Ok(Holder { pseudonym: Pseudonym(hash), owner: owner.transpose()?.flatten() })
        };
        self.mount.with(|disk| holders::page(disk, UserHash(from.0), limit))?.into_iter().map(holder).collect()
    }

    fn load_holder(&self, user: Pseudonym) -> Result<Snapshot, StoreError> {
        self.serve(UserHash(user.0), None)
    }

    fn adopt(&self, holder: &Holder, part: Snapshot) -> Result<(), StoreError> {
        let named = holder.owner.as_ref().map(|owner| (owner, self.secret.tenant(&owner.tenant)));
        let user = UserHash(holder.pseudonym.0);
        let _turn = self.turns.take(user);
        let adopted = self.write(|disk| {
            let head = records::head(disk, named, user)?;
            let commit = Commit { expected: head.revision, put: part.records, listed: true, ..Commit::default() };
            let (revision, mut plan) = records::plan(disk, named, user, head, commit)?;
            let usage = part.usage.iter().map(|(record, usage)| records::usage_entry(user, *record, usage));
            plan.changes.extend(usage.map(|(key, value)| (key, Some(value))));
            Ok((revision, plan))
        });
        adopted.map(drop)
    }

    fn users(&self, tenant: &TenantId, after: Option<u128>, limit: usize) -> Result<UserPage, StoreError> {
        let tenant = self.secret.tenant(tenant);
        let mut found = self.mount.with(|disk| reading::listed(&disk.tree, tenant, after, limit.saturating_add(1)))?;
        let more = found.len() > limit;
        found.truncate(limit);
        let next = more.then(|| found.last().map(|user| user.0).or(after).unwrap_or(0));
        let mut users = Vec::with_capacity(found.len());
        for user in found {
            users.extend(self.listed_owner(user, &tenant.listing(user))?.map(|owner| owner.user));
        }
        Ok(UserPage { users, next })
    }

    fn busy(&self) -> Result<Vec<Owner>, StoreError> {
        let mut owners = Vec::new();
        for (user, listing) in self.mount.with(|disk| reading::busy(&disk.tree))? {
            owners.extend(self.listed_owner(user, &listing)?);
        }
        Ok(owners)
    }
}
