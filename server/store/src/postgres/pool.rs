//! A daemon's connections. None is tested before use: a statement that finds its own dead is sent again on a new one.

use std::{num::NonZeroUsize, time::Duration};

use parking_lot::{Condvar, Mutex};
use tokio_postgres::Row;

use super::{
    address::Address,
    connection::{Connection, Fault, Param},
};
use crate::StoreError;

/// An expression that makes its transaction wait for the disk, whatever the server's default is.
/// Every setting but `off` does that already, and is left to say which standbys are waited for.
pub const DURABLY: &str = "CASE current_setting('synchronous_commit') \
     WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";
/// An expression that spares its transaction that wait.
pub const LAZILY: &str = "set_config('synchronous_commit', 'off', true)";

/// What one process may ask of the database.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most connections that it keeps.
    pub connections: NonZeroUsize,
    /// The longest wait for a connection, or for the next part of an answer.
    pub patience: Duration,
}

pub struct Pool {
    pub address: Address,
    limits: Limits,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    /// The last one back is the first one out, so that few of the server's processes are kept warm.
    idle: Vec<Connection>,
    in_use: usize,
}

/// The right to one connection, and the connection if it is open and sound.
struct Turn<'a>(&'a Pool, Option<Connection>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.in_use -= 1;
        state.idle.extend(self.1.take());
        self.0.freed.notify_one();
    }
}

impl Pool {
    pub fn new(address: Address, limits: Limits) -> Self {
        Self { address, limits, state: Mutex::default(), freed: Condvar::new() }
    }

    /// A connection outside the pool.
    pub fn connect(&self) -> Result<Connection, StoreError> {
        Connection::open(&self.address, self.limits.patience)
    }

    /// Runs a statement that does no harm if it is run twice.
    pub fn query(&self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>, StoreError> {
        Ok(self.send(sql, params)?.0)
    }

    /// Runs a write that gives a row if its condition held, and that makes the condition false.
    pub fn swap(&self, sql: &str, params: &[&dyn Param]) -> Result<(), StoreError> {
        match self.send(sql, params)? {
            (rows, _) if !rows.is_empty() => Ok(()),
            // It may have lost to its own first attempt, and a conflict promises that nothing was written.
            (_, Some(fault)) => Err(fault.into()),
            (_, None) => Err(StoreError::Conflict),
        }
    }

    /// Gives the rows, and the fault of a first attempt if there were two.
    fn send(&self, sql: &str, params: &[&dyn Param]) -> Result<(Vec<Row>, Option<Fault>), StoreError> {
        let (mut turn, mut first_fault) = (self.turn()?, None);
        loop {
            let was_idle = turn.1.is_some();
            let connection = turn.1.take().map_or_else(|| self.connect(), Ok)?;
            match connection.query(sql, params) {
                Ok(rows) => {
                    turn.1 = Some(connection);
                    return Ok((rows, first_fault));
                }
                Err(fault @ Fault::Error(_)) if !fault.is_stale() => {
                    turn.1 = Some(connection);
                    return Err(first_fault.unwrap_or(fault).into());
                }
                Err(fault) => {
                    // Whatever ended this one has most likely ended the others.
                    self.state.lock().idle.clear();
                    if !(was_idle && fault.is_stale()) {
                        return Err(fault.into());
                    }
                    first_fault = Some(fault);
                }
            }
        }
    }

    fn turn(&self) -> Result<Turn<'_>, StoreError> {
        let Limits { connections, patience } = self.limits;
        let mut state = self.state.lock();
        let is_full = |state: &mut State| state.in_use == connections.get();
        self.freed.wait_while_for(&mut state, is_full, patience);
        if is_full(&mut state) {
            let problem = format!("all {connections} connections to PostgreSQL were busy for {patience:.0?}");
            return Err(StoreError::Unavailable(problem));
        }
        state.in_use += 1;
        Ok(Turn(self, state.idle.pop()))
    }
}
