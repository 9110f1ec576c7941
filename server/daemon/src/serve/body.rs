//! Reads the body of an HTTP request, up to the limit.

use std::time::Duration;

use axum::{extract::Request, http::header};
use futures_util::StreamExt;
use recalld_core::{invalid::Invalid, limits};
use tonic::{Code, Status};

use crate::wire::status;

/// Most clients read no answer until they have sent it all, so this much of a refused body is read and dropped.
const MOST_DRAINED: usize = 8 * limits::REQUEST.max;
const LONGEST_DRAIN: Duration = Duration::from_secs(10);

/// Reads and drops a body in the background. Left unread, it would close the connection under a client that is still
/// sending, or that has just put it back in its pool.
pub(super) fn discard(request: Request) {
    let mut chunks = request.into_body().into_data_stream();
    tokio::spawn(tokio::time::timeout(LONGEST_DRAIN, async move { while let Some(Ok(_)) = chunks.next().await {} }));
}

pub(crate) async fn bytes(request: Request) -> Result<Vec<u8>, Status> {
    let check = |size| limits::REQUEST.check("body", size).map_err(status::invalid);
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    let declared = declared.unwrap_or(0);
    if declared > MOST_DRAINED || request.headers().contains_key(header::EXPECT) {
        check(declared)?;
    }
    let (mut chunks, mut body, mut size) = (request.into_body().into_data_stream(), Vec::new(), 0);
    while size <= MOST_DRAINED
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|error| match Status::from_error(error.into()) {
            overloaded if overloaded.code() == Code::ResourceExhausted => overloaded,
            _ => status::invalid(Invalid::new("body", "was cut off; send it again")),
        })?;
        size += chunk.len();
        if size.max(declared) <= limits::REQUEST.max {
            body.extend_from_slice(&chunk);
        }
    }
    check(size).map(|()| body)
}
