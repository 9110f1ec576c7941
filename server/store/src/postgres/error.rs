//! Why a database cannot be used.

use recalld_core::model::ModelIdentity;

use crate::StoreError;

/// Why a database cannot be used. Each message gives the way out, and none holds the password.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    /// The URL, or a file that it names, is at fault.
    #[error("--store {0}")]
    Address(String),
    /// The server failed or refused.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A later version of recalld has migrated it.
    #[error("the database has schema version {found}, newer than this recalld's version {known}; upgrade recalld")]
    NewerSchema {
        /// The database's.
        found: i64,
        /// The newest that this program can use.
        known: i64,
    },
    /// The stored vectors cannot be compared with this model's.
    #[error(
        "the database holds vectors of the model {} (fingerprint {}), not of {} (fingerprint {}); \
         start with the model that it has, or change that for all daemons with `recalld reembed`",
        stored.name, stored.fingerprint, given.name, given.fingerprint
    )]
    OtherModel {
        /// The model that the store was created for.
        stored: Box<ModelIdentity>,
        /// The model that was asked for.
        given: Box<ModelIdentity>,
    },
    /// Its store is closed to daemons until the new one is whole.
    #[error(
        "the database is being embedded anew; wait for `recalld reembed` to end, run it again if it was cut off, \
         or call it off with `recalld reembed --model {0}`"
    )]
    Reembedding(String),
    /// It was expected to hold a store.
    #[error("there is no store in the database; give the --store that the daemons were started with")]
    NoStore,
    /// It was expected to hold none.
    #[error("the database holds a store already; give --replace to overwrite it, or choose another --store")]
    HasStore,
    /// The restored store would bring back what was just erased.
    #[error("a daemon carried out a Forget during the restore; stop the daemons, and restore again")]
    ForgotMeanwhile,
}
