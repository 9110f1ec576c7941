//! BulkIngest: later requests are embedded while earlier ones are stored, and all are stored in the order they came.

use std::{pin::pin, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tonic::{Status, Streaming};

use super::{Responses, Service, ingest};
use crate::{
    access::Right,
    proto::{BulkIngestRequest, BulkIngestResponse, Change, ErrorReason, Refusal, bulk_ingest_response::Outcome},
    wire::status,
};

/// So many requests are embedded ahead, and no more are read.
const AHEAD: usize = 4;
/// The bytes of one stream's responses that may wait to be read.
const MOST_UNREAD: usize = 64 << 20;

type Response = Result<BulkIngestResponse, Status>;

/// The responses that the client has yet to read. They are counted, and never waited for: a client that sends
/// everything before it reads would wait for the daemon while that waits for it.
struct Unread {
    responses: mpsc::UnboundedSender<(Response, Option<[OwnedSemaphorePermit; 2]>)>,
    room: Arc<Semaphore>,
}

pub(super) fn bulk_ingest(
    service: Service,
    mut requests: Streaming<BulkIngestRequest>,
) -> Responses<BulkIngestResponse> {
    let (responses, mut received) = mpsc::unbounded_channel();
    let unread = Unread { responses, room: Arc::new(Semaphore::new(MOST_UNREAD)) };
    let mut under_way = service.daemon.shutdown.hold();
    tokio::spawn(async move {
        if let Err(failure) = store_all(&service, &mut requests, &unread).await {
            drop(unread.responses.send((Err(failure), None)));
            // Such a client comes to the failure only once the rest of its requests are taken off it.
            let discard = requests.try_for_each(async |_| {
                service.release_bytes();
                Ok(())
            });
            tokio::select! { _ = discard => {} () = unread.responses.closed() => {} () = under_way.stopping() => {} }
        }
    });
    stream::poll_fn(move |context| received.poll_recv(context)).map(|(response, _counted)| response).boxed()
}

/// Goes on until the requests end, the client leaves or falls too far behind, or the daemon stops.
async fn store_all(service: &Service, requests: &mut Streaming<BulkIngestRequest>, to: &Unread) -> Result<(), Status> {
    let prepare = |request: Result<BulkIngestRequest, Status>| async move {
        let request = request?.ingest.unwrap_or_default();
        Ok::<_, Status>(service.run("bulk_ingest", Right::Write, |service| ingest::prepare(service, request)).await)
    };
    let mut under_way = service.daemon.shutdown.hold();
    let mut prepared = pin!(requests.take_until(under_way.stopping()).map(prepare).buffered(AHEAD));
    while let Some(next) = prepared.next().await {
        let stored = match next? {
            Ok(ready) => service.run("bulk_ingest", Right::Write, |service| ingest::store(service, ready)).await,
            Err(refusal) => Err(refusal),
        };
        to.add(service, stored.map_or_else(|refusal| refused(&refusal), Outcome::Ingested))?;
    }
    if service.daemon.shutdown.has_begun() {
        return Err(Status::unavailable("the daemon is stopping; send again the requests that have no response"));
    }
    Ok(())
}

impl Unread {
    /// Fails if there was no room for `outcome`. It is kept even then, since its request has been stored.
    fn add(&self, service: &Service, outcome: Outcome) -> Result<(), Status> {
        let changes = if let Outcome::Ingested(ingested) = &outcome { ingested.changes.len() } else { 0 };
        let bytes = size_of::<Response>() + changes * size_of::<Change>() + outcome.encoded_len();
        let own = Arc::clone(&self.room).try_acquire_many_owned(bytes as u32).ok();
        let counted = own.and_then(|own| Some([own, service.daemon.load.park(bytes).ok()?]));
        let has_room = counted.is_some();
        let response = Ok(BulkIngestResponse { outcome: Some(outcome) });
        self.responses.send((response, counted)).map_err(|_| Status::cancelled("the client has left"))?;
        has_room.then_some(()).ok_or_else(|| {
            let problem = format!(
                "too many responses are unread (a stream may leave {} MiB, and less on a busy daemon); read them \
                 while sending, and send again the requests that have no response",
                MOST_UNREAD >> 20
            );
            status::because(ErrorReason::Overloaded, problem)
        })
    }
}

fn refused(status: &Status) -> Outcome {
    let (reason, field) = status::reason_and_field(status);
    Outcome::Refused(Refusal { code: status.code().into(), message: status.message().into(), reason, field })
}
