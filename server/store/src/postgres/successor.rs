//! Opens a database's store, and replaces it: a new one is built beside it, and one transaction makes that the store.

use recalld_core::model::ModelIdentity;

use super::{
    Database, DatabaseError, PostgresStore,
    catalog::{Catalog, Role},
    column,
};
use crate::{
    Secret, StoreError,
    backup::{Forgets, tag},
    embedded::random,
};

impl Database {
    /// The store as it is, if there is one, for a caller who will add no vectors to it.
    pub fn existing_store(&self) -> Result<Option<PostgresStore>, DatabaseError> {
        Catalog::edit(self, |catalog| Ok(catalog.current()?))
    }

    /// The store, for a daemon that runs `model`. It is created if there is none, and refused if it has another's vectors.
    pub fn store(&self, model: &ModelIdentity) -> Result<PostgresStore, DatabaseError> {
        Catalog::edit(self, |catalog| {
            if let Some(outdated) = catalog.get(Role::Outdated)? {
                return Err(DatabaseError::Reembedding(outdated.model.name));
            }
            // From here on it would keep what is forgotten.
            catalog.discard(Role::Restoring)?;
            match catalog.get(Role::Serving)? {
                Some(store) if store.model.fingerprint == model.fingerprint => Ok(store),
                Some(store) => {
                    Err(DatabaseError::OtherModel { stored: store.model.into(), given: model.clone().into() })
                }
                None => Ok(catalog.create(Role::Serving, model, Secret(random().map_err(StoreError::from)?))?),
            }
        })
    }

    /// Closes the store to every daemon, and gives it with the one to fill, which has what an earlier run did.
    ///
    /// If the store has this model's vectors, it calls off any such run instead, and gives `None`.
    pub fn begin_reembedding(&self, model: &ModelIdentity) -> Result<Option<[PostgresStore; 2]>, DatabaseError> {
        Catalog::edit(self, |catalog| {
            let old = catalog.current()?.ok_or(DatabaseError::NoStore)?;
            let fits = |store: &PostgresStore| store.model.fingerprint == model.fingerprint;
            let begun = catalog.get(Role::Reembedding)?.filter(fits);
            if begun.is_none() {
                catalog.discard(Role::Reembedding)?;
            }
            if fits(&old) {
                catalog.get(Role::Outdated)?.map(|old| catalog.take_over(&old, Role::Serving)).transpose()?;
                return Ok(None);
            }
            let new = match begun {
                Some(begun) => catalog.take_over(&begun, Role::Reembedding)?,
                None => catalog.create(Role::Reembedding, model, old.secret)?,
            };
            Ok(Some([catalog.take_over(&old, Role::Outdated)?, new]))
        })
    }

    /// Makes the one that was filled the store, and drops the old one.
    pub fn finish_reembedding(&self, new: &PostgresStore) -> Result<(), DatabaseError> {
        Catalog::edit(self, |catalog| publish(catalog, new, Role::Reembedding))
    }

    /// An empty store to fill from a backup. The present one is not touched.
    pub fn begin_restore(&self, model: &ModelIdentity, secret: Secret) -> Result<PostgresStore, DatabaseError> {
        Catalog::edit(self, |catalog| {
            catalog.discard(Role::Restoring)?;
            Ok(catalog.create(Role::Restoring, model, secret)?)
        })
    }

    /// Makes the one that was filled the store, unless the log has gained an entry that is not among `replayed`.
    pub fn finish_restore(&self, new: &PostgresStore, replayed: &Forgets, replace: bool) -> Result<(), DatabaseError> {
        let (tag, entries) = (tag(&new.secret), replayed.entries());
        Catalog::edit(self, |catalog| {
            if let Some(old) = catalog.current()? {
                replace.then_some(()).ok_or(DatabaseError::HasStore)?;
                // A Forget is logged before it is committed, so each one that is ever acknowledged is counted below.
                catalog.seize(&old)?;
            }
            for entries in entries.chunks(1024) {
                let users = Vec::from_iter(entries.iter().map(|entry| column(entry.user)));
                let columns = entries.iter().zip(&users).map(|(it, user)| (&user[..], &it.checksum[..], it.frame));
                let (users, checksums, frames): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
                let insert = "INSERT INTO recalld.forgets (store, owner, checksum, entry)
                    SELECT $1, * FROM unnest($2, $3, $4) ON CONFLICT DO NOTHING";
                catalog.query(insert, &[&tag.as_str(), &users, &checksums, &frames])?;
            }
            let logged = catalog.query("SELECT count(*) FROM recalld.forgets WHERE store = $1", &[&tag.as_str()])?;
            if logged[0].get::<_, i64>(0) as usize > entries.len() {
                return Err(DatabaseError::ForgotMeanwhile);
            }
            publish(catalog, new, Role::Restoring)
        })
    }

    /// Drops what a restore has filled, unless another has begun since.
    pub fn abandon_restore(&self, new: &PostgresStore) -> Result<(), DatabaseError> {
        Catalog::edit(self, |catalog| {
            catalog.seize(new)?;
            Ok(catalog.discard(Role::Restoring)?)
        })
    }
}

fn publish(catalog: &Catalog, new: &PostgresStore, role: Role) -> Result<(), DatabaseError> {
    catalog.seize(new)?;
    Role::ALL.into_iter().filter(|other| *other != role).try_for_each(|other| catalog.discard(other))?;
    catalog.take_over(new, Role::Serving)?;
    Ok(())
}
