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
use tonic_types::StatusExt;

use super::body;
use crate::{calls::Service, wire::status};

pub(crate) fn post<In, Out, Answer>(service: Service, call: fn(Service, tonic::Request<In>) -> Answer) -> MethodRouter
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
    Answer: Future<Output = Result<tonic::Response<Out>, Status>> + Send + 'static,
{
    axum::routing::post(async move |request: Request| {
        let answer = match body::read(request).await {
            Ok(request) => call(service, tonic::Request::new(request)).await,
            Err(invalid) => Err(status::of(invalid.into())),
        };
        answer.map_or_else(|status| error(&status), |response| reply(StatusCode::OK, response.get_ref()))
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

/// The mapping is that of `google.rpc.Code`.
fn error(status: &Status) -> Response {
    let http = match status.code() {
        Code::InvalidArgument => StatusCode::BAD_REQUEST,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    let (reason, mut details) =
        status.get_details_error_info().map(|info| (info.reason, info.metadata)).unwrap_or_default();
    let field = details.remove("field").unwrap_or_default();
    reply(http, &json!({"code": status.code() as i32, "message": status.message(), "reason": reason, "field": field}))
}

fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

/// A status in the protocol of the request that has these headers.
pub(super) fn refusal(headers: &HeaderMap, status: Status) -> Response {
    if is_grpc(headers) { status.into_http::<Body>() } else { error(&status) }
}

pub(super) async fn unknown_path(headers: HeaderMap) -> Response {
    let code = if is_grpc(&headers) { Code::Unimplemented } else { Code::NotFound };
    refusal(
        &headers,
        Status::new(code, "there is no such call; in JSON they are POST /v1/ingest, /v1/recall and so on"),
    )
}
