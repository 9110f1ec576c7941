//! BulkIngest: later requests are embedded while earlier ones are stored, and all are stored in the order they came.

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tonic::{Status, Streaming};

use super::{Service, ingest};
use crate::proto::{BulkIngestRequest, BulkIngestResponse, Refusal, bulk_ingest_response::Outcome};

/// So many requests are embedded ahead, and no more are read, which bounds a stream's memory.
const AHEAD: usize = 4;

pub(super) type Responses = BoxStream<'static, Result<BulkIngestResponse, Status>>;

pub(super) fn bulk_ingest(service: Service, requests: Streaming<BulkIngestRequest>) -> Responses {
    let preparer = service.clone();
    let prepared = requests.map(move |request| {
        let service = preparer.clone();
        async move {
            let request = request?.ingest.unwrap_or_default();
            Ok(service.run("bulk_ingest", |service| ingest::prepare(service, request)).await)
        }
    });
    let responses = stream::unfold((service, prepared.buffered(AHEAD)), |(service, mut prepared)| async move {
        let response = match prepared.next().await? {
            Err(broken_stream) => Err(broken_stream),
            Ok(Err(refusal)) => Ok(refused(&refusal)),
            Ok(Ok(ready)) => Ok(service
                .run("bulk_ingest", |service| ingest::store(service, ready))
                .await
                .map_or_else(|refusal| refused(&refusal), Outcome::Ingested)),
        };
        Some((response.map(|outcome| BulkIngestResponse { outcome: Some(outcome) }), (service, prepared)))
    });
    responses.boxed()
}

fn refused(status: &Status) -> Outcome {
    Outcome::Refused(Refusal { code: status.code().into(), message: status.message().into() })
}
