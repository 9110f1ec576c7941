//! Reads a request's body where there is room for it, and otherwise lets it flow through.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use futures_util::{StreamExt, stream};
use recalld_core::limits;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The bytes of the requests and replies that are being read, or wait to be stored.
const MOST_BYTES: usize = 8 * limits::REQUEST.max;

pub(super) struct Room(Arc<Semaphore>);

/// One exchange's share of the [`Room`], which is given back when it is dropped.
pub(super) struct Share(OwnedSemaphorePermit);

pub(super) enum Read {
    Whole(Bytes),
    /// All of a body that was too large to hold.
    Flowing(Body),
}

impl Room {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(MOST_BYTES)))
    }

    pub fn share(&self) -> Share {
        Share(Arc::clone(&self.0).try_acquire_many_owned(0).expect("there is always room for nothing"))
    }
}

impl Share {
    /// Whether there was room for `bytes` more.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let more = Arc::clone(self.0.semaphore()).try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        more.map(|more| self.0.merge(more)).is_ok()
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        drop(self.0.split(self.0.num_permits().saturating_sub(bytes)));
    }

    pub async fn read(&mut self, body: Body) -> Result<Read, axum::Error> {
        if body.size_hint().lower() > limits::REQUEST.max as u64 {
            return Ok(Read::Flowing(body));
        }
        let (mut chunks, mut read) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await.transpose()? {
            if read.len() + chunk.len() > limits::REQUEST.max || !self.grow(chunk.len()) {
                return Ok(Read::Flowing(Body::from_stream(stream::iter([Ok(read.into()), Ok(chunk)]).chain(chunks))));
            }
            read.extend_from_slice(&chunk);
        }
        Ok(Read::Whole(read.into()))
    }
}
