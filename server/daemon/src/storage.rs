//! Where the memories are kept: in the data directory, or with `--store` in PostgreSQL.

use std::{
    fmt,
    num::{NonZeroU32, NonZeroUsize},
    path::Path,
    time::Duration,
};

use clap::Args;
use recalld_core::model::ModelIdentity;
use recalld_store::{DataDir, Database, DatabaseError, Limits, PostgresStore};

use crate::serve::options::FileFlags;

const CONNECTIONS: NonZeroUsize = NonZeroUsize::new(16).unwrap();
/// A command that goes through a whole store has no caller waiting, and should outlast a slow moment.
const LONG_JOBS_TIMEOUT: NonZeroU32 = NonZeroU32::new(60).unwrap();

/// A `postgres://` URL. It is taken as it comes and read later, since clap would quote one that it refused.
#[derive(Clone)]
pub(crate) struct StoreUrl(String);

impl From<String> for StoreUrl {
    fn from(url: String) -> Self {
        Self(url)
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a URL that may have a password")
    }
}

impl StoreUrl {
    fn open(&self, connections: NonZeroUsize, timeout: NonZeroU32) -> Result<Database, DatabaseError> {
        Database::open(&self.0, Limits { connections, patience: Duration::from_secs(timeout.get().into()) })
    }

    /// Opens it for a command that only reads or mends what is there.
    pub fn existing_store(&self) -> Result<(Database, PostgresStore), DatabaseError> {
        let database = self.open(CONNECTIONS, LONG_JOBS_TIMEOUT)?;
        let store = database.existing_store()?.ok_or(DatabaseError::NoStore)?;
        Ok((database, store))
    }
}

#[derive(Debug, Args)]
pub(crate) struct StoreFlags {
    /// Keep the memories in this PostgreSQL database, which many daemons can share, and not in the data directory
    #[arg(long, env = "RECALLD_STORE", value_name = "postgres://…", hide_env_values = true, hide_default_value = true)]
    store: Option<StoreUrl>,
    /// The most connections to PostgreSQL
    #[arg(long, env = "RECALLD_STORE_CONNECTIONS", value_name = "N", default_value_t = CONNECTIONS)]
    store_connections: NonZeroUsize,
    /// The seconds that PostgreSQL may be silent before a call fails
    #[arg(long, env = "RECALLD_STORE_TIMEOUT_SECONDS", value_name = "SECONDS", default_value = "5")]
    store_timeout_seconds: NonZeroU32,
}

impl StoreFlags {
    /// Connects to the database, if one is named. It blocks, and so does every call on it.
    pub fn database(&self) -> Result<Option<Database>, DatabaseError> {
        self.store.as_ref().map(|url| url.open(self.store_connections, self.store_timeout_seconds)).transpose()
    }

    pub fn allow_for_a_long_job(&mut self) {
        self.store_timeout_seconds = self.store_timeout_seconds.max(LONG_JOBS_TIMEOUT);
    }
}

/// A place for a store that this process has claimed or reached, before any model is loaded.
pub(crate) enum Storage {
    Folder(DataDir),
    Database(Database),
}

impl Storage {
    /// `database` is the one that `flags` name, if any.
    pub fn claim(flags: &FileFlags, database: Option<Database>) -> anyhow::Result<Self> {
        Ok(match database {
            Some(database) => Self::Database(database),
            None => Self::Folder(DataDir::lock(&flags.data_dir()?)?),
        })
    }

    /// The model whose vectors its store holds, if it has a store.
    pub fn model(&self) -> anyhow::Result<Option<ModelIdentity>> {
        Ok(match self {
            Self::Folder(dir) => dir.model().cloned(),
            Self::Database(database) => database.existing_store()?.map(|store| store.model().clone()),
        })
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(dir) => Some(dir.path()),
            Self::Database(_) => None,
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(dir) => dir.path().display().fmt(f),
            Self::Database(database) => database.fmt(f),
        }
    }
}
