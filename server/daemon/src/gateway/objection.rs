//! The upstream's refusals that the gateway may have caused. They have no codes in common, so they are known by words.

use axum::http::{Response, StatusCode};

use super::api::Failure;

const UNBOUND_THINKING: &str = "bound to a different conversation";
/// As Anthropic, OpenAI, vLLM, LiteLLM and llama.cpp say it.
const TOO_LONG: [&str; 6] = [
    "prompt is too long",
    "exceed context limit",
    "context_length_exceeded",
    "maximum context length",
    "ContextWindowExceeded",
    "exceeds the available context size",
];

pub(super) enum Objection {
    /// Anthropic binds a thinking block to the messages before it, and those had a context then.
    UnboundThinking,
    /// It may fit the model without the context.
    TooLong,
}

impl Objection {
    /// Gives `answer` back as it came.
    pub async fn read(answer: reqwest::Response) -> Result<(reqwest::Response, Option<Self>), Failure> {
        if answer.status() != StatusCode::BAD_REQUEST {
            return Ok((answer, None));
        }
        let headers = answer.headers().clone();
        let body = answer.bytes().await.map_err(|_| Failure::Unreachable("its error was cut off".into()))?;
        let text = String::from_utf8_lossy(&body);
        let objection = if text.contains(UNBOUND_THINKING) {
            Some(Self::UnboundThinking)
        } else {
            TOO_LONG.iter().any(|words| text.contains(words)).then_some(Self::TooLong)
        };
        let mut answer = Response::new(body);
        (*answer.status_mut(), *answer.headers_mut()) = (StatusCode::BAD_REQUEST, headers);
        Ok((answer.into(), objection))
    }
}
