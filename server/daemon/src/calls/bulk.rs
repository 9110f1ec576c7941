//! BulkIngest: later requests are embedded while earlier ones are stored, and all are stored in the order they came.

use std::pin::pin;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tonic::{Status, Streaming};

use super::{Responses, Service, ingest};
use crate::{
    access::Right,
    proto::{BulkIngestRequest, BulkIngestResponse, Refusal, bulk_ingest_response::Outcome},
};

/// So many requests are embedded ahead, and no more are read.
const AHEAD: usize = 4;

type Response = Result<BulkIngestResponse, Status>;

pub(super) fn bulk_ingest(service: Service, requests: Streaming<BulkIngestRequest>) -> Responses<BulkIngestResponse> {
    // Unbounded, or a client that sends everything before it reads would wait for the daemon while that waits for it.
    let (responses, mut unread) = mpsc::unbounded_channel();
    let under_way = service.daemon.shutdown.hold();
    tokio::spawn(async move {
        store_all(&service, requests, &responses).await;
        drop(under_way);
    });
    stream::poll_fn(move |context| unread.poll_recv(context)).boxed()
}

/// Goes on until the requests end, the client leaves or the daemon stops.
async fn store_all(service: &Service, requests: Streaming<BulkIngestRequest>, to: &mpsc::UnboundedSender<Response>) {
    let prepare = |request: Result<BulkIngestRequest, Status>| async move {
        let request = request?.ingest.unwrap_or_default();
        Ok(service.run("bulk_ingest", Right::Write, |service| ingest::prepare(service, request)).await)
    };
    let mut under_way = service.daemon.shutdown.hold();
    let mut prepared = pin!(requests.take_until(under_way.stopping()).map(prepare).buffered(AHEAD));
    while let Some(next) = prepared.next().await {
        let outcome = match next {
            Err(broken_stream) => return drop(to.send(Err(broken_stream))),
            Ok(Err(refusal)) => refused(&refusal),
            Ok(Ok(ready)) => {
                let stored = service.run("bulk_ingest", Right::Write, |service| ingest::store(service, ready)).await;
                stored.map_or_else(|refusal| refused(&refusal), Outcome::Ingested)
            }
        };
        if to.send(Ok(BulkIngestResponse { outcome: Some(outcome) })).is_err() {
            return;
        }
    }
    if service.daemon.shutdown.has_begun() {
        drop(
            to.send(Err(Status::unavailable("the daemon is stopping; send again the requests that have no response"))),
        );
    }
}

fn refused(status: &Status) -> Outcome {
    Outcome::Refused(Refusal { code: status.code().into(), message: status.message().into() })
}
