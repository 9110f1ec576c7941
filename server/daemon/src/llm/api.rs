//! The two providers' formats for a structured answer, as their Python SDKs define them.

use clap::ValueEnum;
use recalld_engine::Job;
use serde_json::Value;

use super::fault::Fault;

pub(super) const ANTHROPIC_VERSION: &str = "2026-10-21";

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Api {
    /// Anthropic's Messages API
    Anthropic,
    /// OpenAI's Chat Completions API, which most local servers speak
    Openai,
}

/// What a response of status 200 held.
pub(super) struct Reply {
    pub text: Result<String, Fault>,
    /// Input and output, if the server counted them.
    pub tokens: Option<[u64; 2]>,
}

impl Api {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai => "https://api.openai.com/v1",
        }
    }

    /// What the SDK puts after its base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1/messages",
            Self::Openai => "/chat/completions",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Openai => "OPENAI_API_KEY",
        }
    }

    /// The schema goes in as text, since a `Value` would sort its properties.
    pub fn body(self, model: &str, max_tokens: u32, job: &Job) -> String {
        let [model, name, system, input] =
            [model, job.work.name(), job.work.instructions(), &job.input].map(Value::from);
        let (schema, user) = (job.work.schema(), format!(r#"{{"role": "user", "content": {input}}}"#));
        match self {
            Self::Anthropic => format!(
                r#"{{"model": {model}, "max_tokens": {max_tokens}, "system": {system}, "messages": [{user}],
                "output_config": {{"format": {{"type": "json_schema", "schema": {schema}}}}}}}"#
            ),
            Self::Openai => format!(
                r#"{{"model": {model}, "max_completion_tokens": {max_tokens},
                "messages": [{{"role": "system", "content": {system}}}, {user}],
                "response_format": {{"type": "json_schema",
                "json_schema": {{"name": {name}, "strict": true, "schema": {schema}}}}}}}"#
            ),
        }
    }

    pub fn read(self, body: &[u8]) -> Reply {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let count = |field: &str| body["usage"][field].as_u64();
        let (stop, text, tokens) = match self {
            Self::Anthropic => {
                let blocks = body["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
                let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].into_iter().filter_map(count);
                let input = count("input_tokens").map(|fresh| cached.fold(fresh, u64::saturating_add));
                let text = blocks.filter_map(|block| block["text"].as_str()).collect();
                (body["stop_reason"].as_str(), text, input.zip(count("output_tokens")))
            }
            Self::Openai => {
                let (choice, message) = (&body["choices"][0], &body["choices"][0]["message"]);
                let refusal = message["refusal"].as_str().filter(|words| !words.is_empty()).and(Some("refusal"));
                let text = message["content"].as_str().unwrap_or_default().to_owned();
                (
                    refusal.or(choice["finish_reason"].as_str()),
                    text,
                    count("prompt_tokens").zip(count("completion_tokens")),
                )
            }
        };
        let text = match stop {
            Some("length" | "max_tokens" | "model_context_window_exceeded") => Err(Fault::Truncated),
            Some("refusal" | "content_filter") => Err(Fault::Refused),
            Some("schema_enforcement_failed") => Err(Fault::Malformed),
            _ => Ok(text),
        };
        Reply { text, tokens: tokens.map(Into::into) }
    }
}
