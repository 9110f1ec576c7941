//! One connection, driven by the thread that calls it. Every wait has a limit, which the blocking client cannot give.

use std::{error::Error as _, pin::pin, time::Duration};

use futures_util::TryStreamExt;
use tokio::runtime::{self, Runtime};
use tokio_postgres::{
    Client, Error, Row,
    error::{Severity, SqlState},
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::StoreError;

/// A statement is given this much longer for each byte that it carries, as if the server took in 2 MB a second.
const PER_BYTE: Duration = Duration::from_nanos(500);
/// What an element of an array counts as beyond its bytes, since each one is a row to write or to find.
const PER_ROW: usize = 256;
/// The time for telling the server to give up on a statement.
const CANCELLING: Duration = Duration::from_millis(200);

/// A value whose type is sent with it, so that a statement need not be prepared first.
pub trait Param: ToSql + Sync {
    fn kind(&self) -> Type;
    fn weight(&self) -> usize;
}

macro_rules! params {
    ($($rust:ty => $kind:ident, $weight:expr;)*) => {$(
        impl Param for $rust {
            fn kind(&self) -> Type {
                Type::$kind
            }

            fn weight(&self) -> usize {
                ($weight)(self)
            }
        }
    )*};
}

params! {
    bool => BOOL, |_| 0;
    i64 => INT8, |_| 0;
    &str => TEXT, |_| 0;
    Vec<u8> => BYTEA, |_| 0;
    &[u8] => BYTEA, |bytes: &Self| bytes.len();
    Option<&[u8]> => BYTEA, |_| 0;
    Vec<i64> => INT8_ARRAY, |all: &Self| all.len() * PER_ROW;
    Vec<Option<i64>> => INT8_ARRAY, |_| 0;
    Vec<&[u8]> => BYTEA_ARRAY, |all: &Self| all.iter().map(|bytes| bytes.len()).sum();
}

/// Why a statement failed.
#[derive(Debug)]
pub enum Fault {
    Silence(Duration),
    Error(Error),
}

impl Fault {
    /// Whether the session has ended, or its server has become a standby, so that a new one may do better.
    pub fn is_stale(&self) -> bool {
        let Self::Error(error) = self else { return false };
        error.as_db_error().is_none_or(|error| {
            // PgBouncer gives no parsed severity, and ends the session with each error of its own.
            error.parsed_severity() != Some(Severity::Error) || *error.code() == SqlState::READ_ONLY_SQL_TRANSACTION
        })
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        let error = match fault {
            Fault::Silence(time) => return Self::Unavailable(format!("PostgreSQL did not answer within {time:.0?}")),
            Fault::Error(error) => error,
        };
        let Some(refusal) = error.as_db_error() else {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            return Self::Unavailable(format!("PostgreSQL cannot be reached: {error}{cause}"));
        };
        // The detail is left out, as it may quote a row.
        let message = format!("PostgreSQL says: {}", refusal.message());
        match *refusal.code() {
            SqlState::T_R_SERIALIZATION_FAILURE => Self::Conflict,
            SqlState::DATA_CORRUPTED | SqlState::INDEX_CORRUPTED => Self::Damaged(message),
            SqlState::UNDEFINED_TABLE | SqlState::INVALID_SCHEMA_NAME => Self::Replaced,
            _ => Self::Unavailable(message),
        }
    }
}

pub struct Connection {
    client: Client,
    driver: Driver,
    tls: MakeRustlsConnect,
    /// The longest that the server may be silent.
    pub patience: Duration,
}

impl Connection {
    pub fn open(address: &Address, patience: Duration) -> Result<Self, StoreError> {
        let driver = Driver(Some(runtime::Builder::new_current_thread().enable_all().build()?));
        let mut config = address.config.clone();
        let for_each_host = config.get_connect_timeout().copied().unwrap_or(patience);
        let for_all = for_each_host * config.connect_timeout(for_each_host).get_hosts().len() as u32;
        let connect = async {
            let mut first_error = None;
            for mode in address.ssl_modes {
                match config.ssl_mode(*mode).connect(address.tls.clone()).await {
                    Ok((client, traffic)) => {
                        drop(tokio::spawn(traffic));
                        return Ok(client);
                    }
                    Err(error) => first_error.get_or_insert(error),
                };
            }
            Err(first_error.expect("there is a mode to try"))
        };
        let client = driver.run(within(for_all, connect))?;
        Ok(Self { client, driver, tls: address.tls.clone(), patience })
    }

    /// Runs one statement in one round trip. It returns only once the statement's transaction, if its own, has ended.
    pub fn query(&self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>, Fault> {
        let weight = params.iter().map(|param| param.weight()).sum::<usize>();
        let patience = self.patience + PER_BYTE * weight.try_into().unwrap_or(u32::MAX);
        let params = params.iter().map(|&param| (param as &(dyn ToSql + Sync), param.kind()));
        self.driver.run(async {
            let rows = async {
                let mut stream = pin!(within(patience, self.client.query_typed_raw(sql, params)).await?);
                let mut rows = Vec::new();
                while let Some(row) = within(patience, stream.try_next()).await? {
                    rows.push(row);
                }
                Ok(rows)
            };
            let rows = rows.await;
            if matches!(rows, Err(Fault::Silence(_))) {
                // A server does not notice that its client has left while it waits for a lock.
                drop(within(CANCELLING, self.client.cancel_token().cancel_query(self.tls.clone())).await);
            }
            rows
        })
    }

    /// Runs statements that have no parameters.
    pub fn execute(&self, sql: &str) -> Result<(), StoreError> {
        Ok(self.driver.run(within(self.patience, self.client.batch_execute(sql)))?)
    }
}

async fn within<T>(time: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Fault> {
    tokio::time::timeout(time, work).await.map_err(|_| Fault::Silence(time))?.map_err(Fault::Error)
}

/// A runtime that may be dropped within another, and does not wait then for a name to be resolved.
struct Driver(Option<Runtime>);

impl Driver {
    fn run<T>(&self, work: impl Future<Output = T>) -> T {
        // A caller on another runtime must leave that first.
        tokio::task::block_in_place(|| self.0.as_ref().expect("it is taken only when dropped").block_on(work))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
