//! The JSON door: proto3 JSON in and out, around the same calls that gRPC reaches.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::MethodRouter,
};
use recalld_core::{invalid::Invalid, limits};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::{calls::Service, wire::status};

/// Fields of the providers' messages that hold nothing to remember. Any other unknown field is refused, as a typo.
const PASSED_OVER: [&str; 17] = [
    "annotations",
    "audio",
    "cache_control",
    "container",
    "function_call",
    "model",
    "phase",
    "provider_specific_fields",
    "reasoning",
    "reasoning_content",
    "refusal",
    "status",
    "stop_reason",
    "stop_sequence",
    "tool_call_id",
    "type",
    "usage",
];

pub(crate) fn post<In, Out, Answer>(service: Service, call: fn(Service, tonic::Request<In>) -> Answer) -> MethodRouter
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
    Answer: Future<Output = Result<tonic::Response<Out>, Status>> + Send + 'static,
{
    axum::routing::post(async move |request: Request| {
        let answer = match read(request).await {
            Ok(request) => call(service, tonic::Request::new(request)).await,
            Err(invalid) => Err(status::of(invalid.into())),
        };
        answer.map_or_else(|status| error(&status), |response| reply(StatusCode::OK, response.get_ref()))
    })
}

async fn read<In: DeserializeOwned>(request: Request) -> Result<In, Invalid> {
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    limits::REQUEST.check("body", declared.unwrap_or(0))?;
    let cut_off =
        |_| Invalid::new("body", format!("was cut off, or is over the limit of {} bytes", limits::REQUEST.max));
    let body = axum::body::to_bytes(request.into_body(), limits::REQUEST.max).await.map_err(cut_off)?;
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&body);
    let mut json: Value = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| Invalid::new("body", format!("is not JSON in UTF-8: {error}")))?;
    drop_nulls(&mut json);
    let messages = json.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    for message in messages.filter_map(Value::as_object_mut) {
        message.retain(|field, _| !PASSED_OVER.contains(&field.as_str()));
        if message.get("content").is_some_and(Value::is_array) && !message.contains_key("blocks") {
            let blocks = message.remove("content").unwrap_or_default();
            message.insert("blocks".into(), blocks);
        }
    }
    serde_path_to_error::deserialize(json).map_err(|error| {
        let field = Some(error.path().to_string()).filter(|path| path != ".");
        Invalid::new(field.unwrap_or_else(|| "body".into()), error.into_inner().to_string())
    })
}

/// In proto3 JSON a null field is an absent one.
fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(entries) => entries.iter_mut().for_each(drop_nulls),
        _ => {}
    }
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
