//! The store that needs no server: sealed records in sled, and their keys in a file beside it.
//!
//! sled leaves deleted bytes on disk, so erasure is the destruction of a record's key. A call takes its user's turn
//! (`turns`) and reads on its own thread (`records`). A commit then goes to the one thread that syncs (`writer`).
//! `docs/storage.md` gives the format.

mod data_dir;
mod disk;
mod error;
mod files;
mod holders;
mod journal;
mod keys;
mod layout;
mod manifest;
mod records;
mod spares;
mod successor;
mod tree;
mod turns;
mod writer;

use std::sync::Arc;

use recalld_core::{
    id::{Owner, TenantId},
    model::ModelIdentity,
};

pub(crate) use self::files::private;
pub use self::{
    data_dir::DataDir,
    error::OpenError,
    files::{create_private_dir, sync_dir},
    successor::{Purpose, Successor},
};
use self::{disk::Mount, layout::UserHash, turns::Turns, writer::Writer};
use crate::{Commit, Holder, Pseudonym, RecordKey, Revision, Secret, Snapshot, Store, StoreError, Usage, UserPage};

/// A store in a local folder. Dropping it finishes its writes and releases the folder.
pub struct SledStore {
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
        Ok(Self { writer, mount, secret, turns: Turns::default() })
    }
}

impl Store for SledStore {
    fn load(&self, owner: &Owner) -> Result<Snapshot, StoreError> {
        self.load_holder(self.secret.pseudonym(owner))
    }

    fn commit(&self, owner: &Owner, commit: Commit) -> Result<Revision, StoreError> {
        let (tenant, user) = (self.secret.tenant(&owner.tenant), self.secret.user(owner));
        let _turn = self.turns.take(user);
        let (revision, plan) = self.mount.with(|disk| records::plan(disk, Some((owner, tenant)), user, commit))?;
        self.writer.write(plan)?;
        Ok(revision)
    }

    fn save_usage(&self, owner: &Owner, usage: Vec<(RecordKey, Usage)>) -> Result<(), StoreError> {
        let user = self.secret.user(owner);
        let _turn = self.turns.take(user);
        self.mount.with(|disk| records::save_usage(disk, user, &usage))
    }

    fn secret(&self) -> Secret {
        self.secret
    }

    fn holders(&self, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError> {
        let holder = |(hash, tenant): (u128, Option<layout::TenantHash>)| {
            let listing = tenant.map(|tenant| tenant.listing(UserHash(hash)));
            let _turn = self.turns.take(UserHash(hash));
            let owner = listing.map(|listing| self.mount.with(|disk| records::owner(disk, &listing))).transpose()?;
            Ok(Holder { pseudonym: Pseudonym(hash), owner: owner.flatten() })
        };
        self.mount.with(|disk| holders::page(disk, UserHash(from.0), limit))?.into_iter().map(holder).collect()
    }

    fn load_holder(&self, user: Pseudonym) -> Result<Snapshot, StoreError> {
        let user = UserHash(user.0);
        let _turn = self.turns.take(user);
        self.mount.with(|disk| records::load(disk, user))
    }

    fn adopt(&self, holder: &Holder, part: Snapshot) -> Result<(), StoreError> {
        let named = holder.owner.as_ref().map(|owner| (owner, self.secret.tenant(&owner.tenant)));
        let user = UserHash(holder.pseudonym.0);
        let _turn = self.turns.take(user);
        let (_, mut plan) = self.mount.with(|disk| {
            let expected = records::revision(disk, user)?;
            records::plan(disk, named, user, Commit { expected, put: part.records, listed: true, ..Commit::default() })
        })?;
        plan.changes.extend(part.usage.iter().map(|(record, usage)| {
            let (key, value) = records::usage_entry(user, *record, usage);
            (key, Some(value))
        }));
        self.writer.write(plan)
    }

    fn users(&self, tenant: &TenantId, after: Option<u128>, limit: usize) -> Result<UserPage, StoreError> {
        let tenant = self.secret.tenant(tenant);
        let mut found = self.mount.with(|disk| records::listed(disk, tenant, after, limit.saturating_add(1)))?;
        let more = found.len() > limit;
        found.truncate(limit);
        let next = more.then(|| found.last().map(|user| user.0).or(after).unwrap_or(0));
        let mut users = Vec::with_capacity(found.len());
        for user in found {
            // Read in the user's turn, because a commit may be destroying this very key.
            let _turn = self.turns.take(user);
            users.extend(self.mount.with(|disk| records::owner(disk, &tenant.listing(user)))?.map(|owner| owner.user));
        }
        Ok(UserPage { users, next })
    }

    fn busy(&self) -> Result<Vec<Owner>, StoreError> {
        let mut owners = Vec::new();
        for (user, listing) in self.mount.with(records::busy)? {
            let _turn = self.turns.take(user);
            owners.extend(self.mount.with(|disk| records::owner(disk, &listing))?);
        }
        Ok(owners)
    }
}
