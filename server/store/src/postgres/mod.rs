//! The store that several daemons share: rows in PostgreSQL.
//!
//! A `Database` has a `catalog`, which says which schema holds the users. Every call on them is one statement
//! (`reading`, `writing`) that leaves nothing in its session, so any connection of the `pool` can run it, also through
//! PgBouncer. A schema is renamed or dropped when its store is replaced (`successor`), so a daemon that still holds the
//! old store fails from then on, with no check in any statement. `docs/postgres.md` gives the tables.

mod address;
mod audit;
mod catalog;
mod connection;
mod database;
mod error;
mod pool;
mod reading;
mod successor;
mod tls;
mod writing;

use std::time::Duration;

use recalld_core::{
    id::{Owner, TenantId},
    model::ModelIdentity,
};

pub use self::{database::Database, error::DatabaseError, pool::Limits};
use crate::{
    Commit, Holder, Pseudonym, RecordKey, Revision, Secret, Shared, Since, Snapshot, Store, StoreError, Usage, UserPage,
};

/// One store in a [`Database`].
#[derive(Clone)]
pub struct PostgresStore {
    database: Database,
    /// Holds its tables. The name is never used again.
    schema: String,
    model: ModelIdentity,
    secret: Secret,
}

impl PostgresStore {
    /// The model whose vectors it holds.
    pub fn model(&self) -> &ModelIdentity {
        &self.model
    }
}

/// An expression that differs each time that the server starts, and is mixed into the epoch of every revision. A standby
/// or a snapshot may lack the last commits, whose numbers are then used again, so no daemon may trust its cache.
const SERVER_RUN: &str = "(date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint";

/// The first column of every table of users' data. It sorts as the pseudonym does.
fn column(user: Pseudonym) -> Vec<u8> {
    user.0.to_be_bytes().into()
}

impl Store for PostgresStore {
    fn load(&self, owner: &Owner) -> Result<Snapshot, StoreError> {
        self.load_holder(self.secret.pseudonym(owner))
    }

    fn commit(&self, owner: &Owner, commit: Commit) -> Result<Revision, StoreError> {
        writing::commit(self, self.secret.pseudonym(owner), commit.listed.then_some(owner), commit)
    }

    fn add_usage(&self, owner: &Owner, usage: Vec<(RecordKey, Usage)>) -> Result<(), StoreError> {
        writing::add_usage(self, self.secret.pseudonym(owner), &usage)
    }

    fn secret(&self) -> Secret {
        self.secret
    }

    fn holders(&self, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError> {
        reading::holders(self, from, limit)
    }

    fn load_holder(&self, user: Pseudonym) -> Result<Snapshot, StoreError> {
        reading::load(self, user)
    }

    fn adopt(&self, holder: &Holder, part: Snapshot) -> Result<(), StoreError> {
        writing::adopt(self, holder, &part)
    }

    fn users(&self, tenant: &TenantId, after: Option<u128>, limit: usize) -> Result<UserPage, StoreError> {
        reading::users(self, tenant, after, limit)
    }

    fn busy(&self) -> Result<Vec<Owner>, StoreError> {
        reading::busy(self)
    }

    fn shared(&self) -> Option<&dyn Shared> {
        Some(self)
    }
}

impl Shared for PostgresStore {
    fn changes(&self, owner: &Owner, since: Revision) -> Result<Since, StoreError> {
        reading::changes(self, self.secret.pseudonym(owner), since)
    }

    fn revisions(&self, owners: &[Owner]) -> Result<Vec<Revision>, StoreError> {
        reading::revisions(self, owners)
    }

    fn lease(&self, user: Pseudonym, name: &str, holder: u64, term: Duration) -> Result<bool, StoreError> {
        writing::lease(self, user, name, holder, term)
    }

    fn value(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        // Naming one of its tables makes this fail once the store is replaced, so that the daemon is no longer ready.
        self.database.value_if(name, &format!("NOT EXISTS (SELECT FROM {}.leases WHERE false)", self.schema))
    }

    fn swap_value(&self, name: &str, expected: Option<&[u8]>, new: &[u8]) -> Result<(), StoreError> {
        self.database.swap_value(name, expected, new)
    }
}
