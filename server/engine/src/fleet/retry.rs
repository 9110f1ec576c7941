//! Runs a write again when another daemon's commit has come first.
//!
//! A long write would lose every race against a run of short ones. So one that has lost twice takes a lease on the
//! user, and no other write begins while that is held.

use std::{
    thread,
    time::{Duration, Instant},
};

use recalld_core::id::Owner;
use recalld_store::StoreError;

use crate::{
    Engine,
    error::{Error, Result},
};

const TRIES_WITHOUT_LEASE: usize = 2;
/// The lease is for this long and twice the time of the last try. A daemon that dies holds up the user for as long.
const SHORTEST_TERM: Duration = Duration::from_secs(1);
/// The first and the longest pause between looks at a lease that another write holds.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(50)];
/// Past this, the caller gets the conflict.
const PATIENCE: Duration = Duration::from_secs(60);

impl Engine {
    /// Calls `write` until it meets no conflict.
    pub(crate) fn retried<T>(&self, owner: &Owner, mut write: impl FnMut() -> Result<T>) -> Result<T> {
        if !self.is_shared() {
            return write();
        }
        let (lease, deadline) = (self.lease("write", Some(owner)), Instant::now() + PATIENCE);
        let (mut tries, mut term, mut pause) = (0, Duration::ZERO, PAUSES[0]);
        while Instant::now() < deadline {
            if !lease.hold(term)? {
                thread::sleep(pause.mul_f32(0.5 + fastrand::f32()));
                pause = PAUSES[1].min(pause * 2);
                continue;
            }
            let (began, outcome) = (Instant::now(), write());
            if !matches!(outcome, Err(Error::Store(StoreError::Conflict))) {
                if !term.is_zero() {
                    lease.release();
                }
                return outcome;
            }
            tries += 1;
            if tries >= TRIES_WITHOUT_LEASE {
                term = SHORTEST_TERM + began.elapsed() * 2;
            }
        }
        Err(StoreError::Conflict.into())
    }

    /// What one try at a write may use up of `input`. That is a copy only if there can be another try.
    pub(crate) fn for_one_try<T: Clone + Default>(&self, input: &mut T) -> T {
        if self.is_shared() { input.clone() } else { std::mem::take(input) }
    }
}
