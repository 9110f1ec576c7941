//! The JSON door: proto3 JSON in and out, around the same calls that gRPC reaches.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::MethodRouter,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tonic::{Code, Status};

use super::body;
use crate::{
    calls::Service,
    proto::ErrorReason,
    wire::{self, status},
};

pub(crate) fn post<In, Out, Answer>(call: fn(Service, In) -> Answer) -> MethodRouter
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
    Answer: Future<Output = Result<Out, Status>> + Send + 'static,
{
    axum::routing::post(async move |mut request: Request| {
        let answer = async {
            let service = Service::of(request.extensions_mut())?;
            let request = wire::json::request(&body::bytes(request).await?).map_err(status::invalid)?;
            call(service, request).await
        };
        answer.await.map_or_else(|status| error(&status), |response| reply(StatusCode::OK, &response))
    })
    .fallback(async || (StatusCode::METHOD_NOT_ALLOWED, error(&Status::unimplemented("send this call as a POST"))))
}

fn reply(status: StatusCode, body: &impl Serialize) -> Response {
    match serde_json::to_vec(body) {
        Ok(body) => {
            (status, [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], body)
                .into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// The mapping is that of `google.rpc.Code`, but for a full disk, which no prompt retry helps.
pub(crate) fn error(status: &Status) -> Response {
    let (reason, field) = status::reason_and_field(status);
    let is_full = reason == ErrorReason::StoreFull.as_str_name();
    let http = match status.code() {
        Code::InvalidArgument => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted if is_full => StatusCode::INSUFFICIENT_STORAGE,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    let advice = match status.code() {
        Code::Unauthenticated => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
        Code::ResourceExhausted if !is_full => Some([(header::RETRY_AFTER, "1")]),
        _ => None,
    };
    let body = json!({"code": status.code() as i32, "message": status.message(), "reason": reason, "field": field});
    (advice, reply(http, &body)).into_response()
}

/// Answers a request that will not be read, in its own protocol.
pub(crate) fn refuse(request: Request, status: Status) -> Response {
    if is_grpc(request.headers()) {
        return status.into_http::<Body>();
    }
    body::discard(request);
    error(&status)
}

fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

pub(crate) const NO_SUCH_CALL: &str = "there is no such call; in JSON they are POST /v1/ingest, /v1/recall and so on. \
    The gateway needs --upstream, and has its paths under /v1 too";

pub(super) async fn unknown_path(request: Request) -> Response {
    let code = if is_grpc(request.headers()) { Code::Unimplemented } else { Code::NotFound };
    refuse(request, Status::new(code, NO_SUCH_CALL))
}
