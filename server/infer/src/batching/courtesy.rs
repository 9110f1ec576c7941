//! Has long work offer its core to other threads, while queries are coming in.
//!
//! A recall wakes several threads in turn, the caller's among them. When every core is busy, Linux leaves each of them
//! waiting for its next timer tick, which is up to 4 ms away.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The least work between two offers.
const STRETCH: Duration = Duration::from_micros(400);
/// For so long after a query, another is expected.
const EXPECTANT: Duration = Duration::from_secs(1);

thread_local! {
    static NEXT_OFFER: Cell<Instant> = Cell::new(Instant::now() + STRETCH);
}

#[derive(Default)]
pub(super) struct Courtesy {
    last_query: Mutex<Option<Instant>>,
}

impl Courtesy {
    pub fn expect_queries(&self) {
        *self.last_query.lock() = Some(Instant::now());
    }

    /// To be called between steps of work. It returns at once unless a thread is waiting for this core.
    pub fn offer_core(&self) {
        let now = Instant::now();
        if now >= NEXT_OFFER.get() && self.last_query.lock().is_some_and(|last| now - last < EXPECTANT) {
            thread::yield_now();
            // A busy neighbour takes every offer for a whole tick. This keeps a third of the core even so.
            NEXT_OFFER.set(Instant::now() + STRETCH.max(now.elapsed() / 2));
        }
    }
}
