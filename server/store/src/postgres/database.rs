//! A database, and what it holds apart from any store: shared values, and the log of Forgets.

use std::{fmt, num::NonZeroUsize, ops::RangeInclusive, sync::Arc};

use super::{
    DatabaseError, Limits,
    address::Address,
    catalog::Catalog,
    column,
    pool::{DURABLY, Pool},
};
use crate::{Pseudonym, Secret, StoreError, backup::tag};

/// A PostgreSQL database that has recalld's catalog. Clones share their connections. It is displayed with no password.
#[derive(Clone)]
pub struct Database {
    pub(super) pool: Arc<Pool>,
    /// One connection for reading values, so that a busy pool neither delays a revocation nor passes for an outage.
    aside: Arc<Pool>,
}

impl Database {
    /// Connects, and creates or migrates the catalog. Any number of processes may do so at once.
    pub fn open(url: &str, limits: Limits) -> Result<Self, DatabaseError> {
        let address = Address::parse(url)?;
        let aside = Pool::new(address.clone(), Limits { connections: NonZeroUsize::MIN, ..limits }).into();
        let database = Self { pool: Pool::new(address, limits).into(), aside };
        Catalog::edit(&database, |catalog| catalog.migrate())?;
        if !database.pool.query("SELECT WHERE current_setting('fsync') = 'off'", &[])?.is_empty() {
            tracing::warn!("PostgreSQL runs with fsync off, so a power cut may lose writes that were acknowledged");
        }
        Ok(database)
    }

    /// As [`Shared::value`](crate::Shared::value), with no need of a store.
    pub fn value(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.value_if(name, "true")
    }

    pub(super) fn value_if(&self, name: &str, condition: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let sql = format!("SELECT value FROM recalld.shared_values WHERE name = $1 AND {condition}");
        Ok(self.aside.query(&sql, &[&name])?.first().map(|row| row.get(0)))
    }

    /// As [`Shared::swap_value`](crate::Shared::swap_value), with no need of a store.
    pub fn swap_value(&self, name: &str, expected: Option<&[u8]>, new: &[u8]) -> Result<(), StoreError> {
        let write = match expected {
            None => "INSERT INTO recalld.shared_values VALUES ($1, $2) ON CONFLICT DO NOTHING",
            Some(_) => "UPDATE recalld.shared_values SET value = $2 WHERE name = $1 AND value = $3",
        };
        self.pool.swap(&format!("{write} RETURNING {DURABLY}"), &[&name, &new, &expected])
    }

    /// Adds an entry to the log of the store with this secret, unless it is there.
    pub(crate) fn log_forget(
        &self,
        secret: &Secret,
        user: Pseudonym,
        checksum: &[u8],
        entry: &[u8],
    ) -> Result<(), StoreError> {
        let sql =
            format!("INSERT INTO recalld.forgets VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING {DURABLY}");
        self.pool.query(&sql, &[&column(user), &checksum, &tag(secret).as_str(), &entry]).map(drop)
    }

    /// The entries of one store's log of Forgets, one after another in no order.
    pub fn forgets(&self, secret: &Secret) -> Result<Vec<u8>, StoreError> {
        self.forgets_among(secret, Pseudonym(0)..=Pseudonym(u128::MAX))
    }

    pub(crate) fn forgets_among(
        &self,
        secret: &Secret,
        users: RangeInclusive<Pseudonym>,
    ) -> Result<Vec<u8>, StoreError> {
        let sql = "SELECT entry FROM recalld.forgets WHERE store = $1 AND owner BETWEEN $2 AND $3";
        let rows = self.pool.query(sql, &[&tag(secret).as_str(), &column(*users.start()), &column(*users.end())])?;
        Ok(Vec::from_iter(rows.iter().map(|row| row.get::<_, &[u8]>(0))).concat())
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pool.address.fmt(f)
    }
}
