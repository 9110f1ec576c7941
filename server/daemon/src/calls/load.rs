//! Bounds what is under way, so that overload is refused at once and the daemon does not grow.
//!
//! Four things are counted: open requests, the bytes read of them, the bytes that streams keep, and the calls that run
//! or wait for a thread. Reads and writes have separate lanes, so that an import cannot starve a recall.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use axum::body::Body;
use futures_util::StreamExt;
use recalld_core::limits;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

use crate::{access::Right, proto::ErrorReason, wire::status};

/// Requests and streams that are open at once.
pub(crate) const MOST_OPEN: usize = 8192;
/// The bytes of requests that are being read or served.
const MOST_BYTES: usize = 8 * limits::REQUEST.max;
/// The bytes that streams keep between calls, such as unread responses. Apart, so that they cannot starve requests.
const MOST_PARKED: usize = 256 << 20;
/// The threads of one lane. Most wait for the encoder or the disk, and both work faster on many calls at once.
const THREADS: usize = 64;

pub(crate) struct Load {
    open: Pool,
    bytes: Pool,
    parked: Pool,
    reads: Lane,
    writes: Lane,
    used: AtomicBool,
}

struct Lane {
    places: Pool,
    threads: Pool,
}

#[derive(Clone)]
struct Pool {
    free: Arc<Semaphore>,
    size: usize,
    what: &'static str,
}

/// One request's share of the load, which is given back when the last of its work ends.
pub(crate) struct Ticket {
    _open: OwnedSemaphorePermit,
    bytes: Pool,
    bytes_held: AtomicUsize,
}

/// The right to run one call on a thread.
pub(super) struct Turn {
    _place: OwnedSemaphorePermit,
    _thread: OwnedSemaphorePermit,
}

impl Pool {
    fn new(size: usize, what: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(size)), size, what }
    }

    fn take(&self, count: usize) -> Result<OwnedSemaphorePermit, Status> {
        Arc::clone(&self.free).try_acquire_many_owned(count.try_into().unwrap_or(u32::MAX)).map_err(|_| {
            let Self { size, what, .. } = self;
            status::because(ErrorReason::Overloaded, format!("the daemon is at its limit of {size} {what}; retry soon"))
        })
    }

    fn used(&self) -> usize {
        self.size - self.free.available_permits()
    }
}

impl Load {
    /// Each lane holds `most_calls`, running and waiting together.
    pub fn new(most_calls: u32) -> Self {
        let lane = |what| Lane { places: Pool::new(most_calls as usize, what), threads: Pool::new(THREADS, what) };
        Self {
            open: Pool::new(MOST_OPEN, "open requests"),
            bytes: Pool::new(MOST_BYTES, "bytes of requests"),
            parked: Pool::new(MOST_PARKED, "bytes kept for streams"),
            reads: lane("reads under way"),
            writes: lane("writes under way"),
            used: false.into(),
        }
    }

    pub fn admit(&self) -> Result<Arc<Ticket>, Status> {
        self.used.store(true, Relaxed);
        Ok(Arc::new(Ticket { _open: self.open.take(1)?, bytes: self.bytes.clone(), bytes_held: 0.into() }))
    }

    /// Counts bytes that a stream keeps, for as long as the permit is held.
    pub(super) fn park(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Status> {
        self.parked.take(bytes)
    }

    /// Waits for a thread. A caller who leaves meanwhile gives up their place.
    pub(super) async fn turn(&self, right: Right) -> Result<Turn, Status> {
        let lane = if right == Right::Write { &self.writes } else { &self.reads };
        let place = lane.places.take(1)?;
        let thread = Arc::clone(&lane.threads.free).acquire_owned().await.expect("it is never closed");
        Ok(Turn { _place: place, _thread: thread })
    }

    /// Whether any request has been open since this was last asked.
    pub fn was_used(&self) -> bool {
        let is_open = self.open.used() > 0;
        self.used.swap(is_open, Relaxed) || is_open
    }

    /// How full each queue is.
    pub fn depths(&self) -> [(&'static str, usize); 5] {
        [
            ("reads", self.reads.places.used()),
            ("writes", self.writes.places.used()),
            ("open_requests", self.open.used()),
            ("request_bytes", self.bytes.used()),
            ("stream_bytes", self.parked.used()),
        ]
    }
}

impl Ticket {
    /// Counts `body` as it is read. Past the daemon's limit, it fails with a [`Status`].
    pub fn metered(self: &Arc<Self>, body: Body) -> Body {
        let ticket = Arc::clone(self);
        Body::from_stream(body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            // Past a request's own limit the rest is refused or dropped, and that is the error to give.
            if ticket.bytes_held.load(Relaxed) <= limits::REQUEST.max {
                ticket.bytes.take(chunk.len())?.forget();
                ticket.bytes_held.fetch_add(chunk.len(), Relaxed);
            }
            Ok::<_, axum::BoxError>(chunk)
        }))
    }

    /// Says that what was read so far is done with. A stream calls this as it goes.
    pub fn release_bytes(&self) {
        self.bytes.free.add_permits(self.bytes_held.swap(0, Relaxed));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.release_bytes();
    }
}
