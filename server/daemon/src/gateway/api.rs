//! Which API a request speaks, and how that API words an error.

use axum::{
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::json;

/// The calls that get memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
}

impl Api {
    pub fn of(request: &Parts) -> Option<Self> {
        match request.uri.path() {
            _ if request.method != Method::POST => None,
            "/v1/chat/completions" => Some(Self::Chat),
            "/v1/responses" => Some(Self::Responses),
            "/v1/messages" => Some(Self::Messages),
            _ => None,
        }
    }

    /// Its label in the metrics.
    pub fn label(api: Option<Self>) -> &'static str {
        match api {
            Some(Self::Chat) => "chat",
            Some(Self::Responses) => "responses",
            Some(Self::Messages) => "messages",
            None => "other",
        }
    }
}

/// Why the gateway answers a request itself.
#[derive(Debug)]
pub(super) enum Failure {
    BadRequest(String),
    Unreachable(String),
}

impl Failure {
    /// In the shape that the caller's SDK reads.
    pub fn response(self, request: &Parts) -> Response {
        let (status, kind, message) = match self {
            Self::BadRequest(problem) => {
                (StatusCode::BAD_REQUEST, "invalid_request_error", format!("recalld: {problem}"))
            }
            Self::Unreachable(cause) => {
                (StatusCode::BAD_GATEWAY, "api_error", format!("recalld got no answer from its upstream: {cause}"))
            }
        };
        let body =
            if request.uri.path().starts_with("/v1/messages") || request.headers.contains_key("anthropic-version") {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            } else {
                json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
            };
        (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
    }
}
