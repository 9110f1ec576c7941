//! The list of a database's stores, and the migrations. One process at a time has it, within one transaction.

use std::time::Duration;

use recalld_core::model::ModelIdentity;
use tokio_postgres::Row;

use super::{
    Database, DatabaseError, PostgresStore,
    connection::{Connection, Param},
    pool::DURABLY,
};
use crate::{Secret, StoreError, embedded::random};

/// A database at version N has had the first N. One that changes `tables.sql` must also alter each listed store.
const MIGRATIONS: &[&str] = &[include_str!("catalog.sql")];
/// The key of the advisory lock: "recalld" in ASCII.
const LOCK: i64 = 0x72_6563_616c_6c64;
/// An edit may wait for another's, or for a long statement on a table that it drops.
const PATIENCE: Duration = Duration::from_secs(120);

/// What a store is for. No two have the same role.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Serving,
    /// It was serving, and is now closed to daemons while it is embedded anew.
    Outdated,
    Reembedding,
    Restoring,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Serving, Self::Outdated, Self::Reembedding, Self::Restoring];

    fn name(self) -> &'static str {
        ["serving", "outdated", "reembedding", "restoring"][self as usize]
    }
}

pub struct Catalog<'a> {
    database: &'a Database,
    connection: Connection,
}

impl<'a> Catalog<'a> {
    /// Commits all that `edit` does, or on an error nothing.
    pub fn edit<T>(
        database: &'a Database,
        edit: impl FnOnce(&Self) -> Result<T, DatabaseError>,
    ) -> Result<T, DatabaseError> {
        let mut connection = database.pool.connect()?;
        // The timeout frees the lock of a process that has frozen.
        connection.execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
             SELECT {DURABLY}"
        ))?;
        connection.patience = connection.patience.max(PATIENCE);
        // While it waits for a table, every daemon's statements queue behind it, even if this process has left.
        connection.execute(&format!("SELECT pg_advisory_xact_lock({LOCK}); SET LOCAL lock_timeout = '30s'"))?;
        let catalog = Self { database, connection };
        let outcome = edit(&catalog)?;
        catalog.connection.execute("COMMIT")?;
        Ok(outcome)
    }

    pub fn query(&self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>, StoreError> {
        Ok(self.connection.query(sql, params)?)
    }

    pub fn migrate(&self) -> Result<(), DatabaseError> {
        let is_new = self.query("SELECT FROM pg_tables WHERE (schemaname, tablename) = ('recalld', 'version')", &[])?;
        let found: i64 = match is_new.is_empty() {
            true => 0,
            false => self.query("SELECT coalesce(max(version), 0) FROM recalld.version", &[])?[0].get(0),
        };
        let known = MIGRATIONS.len() as i64;
        if found > known {
            return Err(DatabaseError::NewerSchema { found, known });
        }
        for (version, migration) in (1..).zip(MIGRATIONS).skip(found as usize) {
            self.connection.execute(&format!("{migration}; UPDATE recalld.version SET version = {version}"))?;
        }
        Ok(())
    }

    pub fn get(&self, role: Role) -> Result<Option<PostgresStore>, StoreError> {
        let rows = self.query("SELECT schema, model, secret FROM recalld.stores WHERE role = $1", &[&role.name()])?;
        let read = |row: &Row| {
            let (model, secret) = (serde_json::from_slice(row.get(1)).ok()?, row.get::<_, &[u8]>(2).try_into().ok()?);
            Some(PostgresStore { database: self.database.clone(), schema: row.get(0), model, secret: Secret(secret) })
        };
        let damaged = || StoreError::Damaged("a row of recalld.stores cannot be read".into());
        rows.first().map(|row| read(row).ok_or_else(damaged)).transpose()
    }

    /// The store that has the users' data, whether or not daemons may use it.
    pub fn current(&self) -> Result<Option<PostgresStore>, StoreError> {
        Ok(self.get(Role::Serving)?.or(self.get(Role::Outdated)?))
    }

    pub fn create(&self, role: Role, model: &ModelIdentity, secret: Secret) -> Result<PostgresStore, StoreError> {
        let (schema, json) = (new_name()?, serde_json::to_vec(model).expect("it is text and a number"));
        self.connection.execute(&include_str!("tables.sql").replace("{schema}", &schema))?;
        let row: [&dyn Param; _] = [&role.name(), &schema.as_str(), &json.as_slice(), &secret.0.as_slice()];
        self.query("INSERT INTO recalld.stores VALUES ($1, $2, $3, $4)", &row)?;
        Ok(PostgresStore { database: self.database.clone(), schema, model: model.clone(), secret })
    }

    /// Waits for the statements that are under way on a store, and holds back all others. It fails if the store is gone.
    ///
    /// Each statement on users' data names `users` first, so none holds another table while it waits here.
    pub fn seize(&self, store: &PostgresStore) -> Result<(), StoreError> {
        self.connection.execute(&format!("LOCK TABLE {}.users", store.schema))
    }

    /// Gives a store a role and a new name, so that no other process can use it any longer.
    pub fn take_over(&self, store: &PostgresStore, role: Role) -> Result<PostgresStore, StoreError> {
        let (old, new) = (store.schema.as_str(), new_name()?);
        self.seize(store)?;
        self.connection.execute(&format!("ALTER SCHEMA {old} RENAME TO {new}"))?;
        let update = "UPDATE recalld.stores SET role = $1, schema = $2 WHERE schema = $3";
        self.query(update, &[&role.name(), &new.as_str(), &old])?;
        Ok(PostgresStore { schema: new, ..store.clone() })
    }

    /// Drops the store in this role, if there is one.
    pub fn discard(&self, role: Role) -> Result<(), StoreError> {
        let Some(store) = self.get(role)? else { return Ok(()) };
        self.seize(&store)?;
        self.query("DELETE FROM recalld.stores WHERE role = $1", &[&role.name()])?;
        self.connection.execute(&format!("DROP SCHEMA {} CASCADE", store.schema))
    }
}

fn new_name() -> Result<String, StoreError> {
    Ok(format!("recalld_{:016x}", u64::from_be_bytes(random()?)))
}
