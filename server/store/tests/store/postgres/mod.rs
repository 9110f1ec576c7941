//! What the store in PostgreSQL adds to the promises of every store.

mod outages;
mod replacing;
mod rows;
mod tls;

use std::time::Duration;

use recalld_store::{Database, DatabaseError, Limits, PostgresStore};

use crate::fixture::model;

/// Runs each check on a new database, directly and through PgBouncer.
macro_rules! on_postgres {
    ($($check:ident,)*) => {
        mod postgres {
            $(#[test]
            fn $check() {
                let url = crate::cluster::Cluster::shared().database();
                super::$check(&|| Box::new(crate::postgres::open(&url)));
            })*
        }

        mod postgres_through_pgbouncer {
            $(#[test]
            fn $check() {
                let cluster = crate::cluster::Cluster::shared();
                let url = cluster.through_pgbouncer(&cluster.database());
                super::$check(&|| Box::new(crate::postgres::open(&url)));
            })*
        }
    };
}
pub(crate) use on_postgres;

fn connect(url: &str) -> Result<Database, DatabaseError> {
    Database::open(url, Limits { connections: 8.try_into().unwrap(), patience: Duration::from_secs(120) })
}

pub fn open(url: &str) -> PostgresStore {
    connect(url).unwrap().store(&model()).unwrap()
}

/// Why a database cannot be opened.
fn refusal(url: &str) -> String {
    connect(url).err().expect("it is refused").to_string()
}
