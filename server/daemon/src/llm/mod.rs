//! The optional LLM: its flags, and one request to it. `background` decides what is asked, and when.

mod api;
mod fault;

use std::{
    env,
    num::{NonZeroU16, NonZeroU32, NonZeroU64},
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use api::{ANTHROPIC_VERSION, Api, Reply};
use clap::Args;
pub(crate) use fault::Fault;
use prometheus::IntCounterVec;
use recalld_core::context::tokens;
use recalld_engine::Job;
use reqwest::{
    Client, Url,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};

use crate::{outbound, telemetry::metrics::counter};

const KEY_VARIABLE: &str = "RECALLD_LLM_KEY";
const LARGEST_RESPONSE: usize = 1 << 20;

static TOKENS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_llm_tokens_total", "The LLM's tokens, by job.", &["job", "direction"]));

#[derive(Debug, Args)]
#[command(next_help_heading = "LLM")]
pub(crate) struct LlmFlags {
    /// Has an LLM refine memories in the background, through this API. Its key is read from RECALLD_LLM_KEY
    #[arg(long, env = "RECALLD_LLM_API", value_name = "API")]
    llm_api: Option<Api>,
    /// The base URL, as the provider's SDK takes it [default: the provider's own]
    #[arg(long, env = "RECALLD_LLM_URL", value_name = "URL", hide_env_values = true)]
    llm_url: Option<String>,
    /// The model's name
    #[arg(long, env = "RECALLD_LLM_MODEL", value_name = "NAME")]
    llm_model: Option<String>,
    /// The tokens in a day (UTC), input and output together, after which work waits for the next [default: no cap]
    #[arg(long, env = "RECALLD_LLM_DAILY_TOKENS", value_name = "N")]
    llm_daily_tokens: Option<NonZeroU64>,
    /// The most tokens in one answer, reasoning included
    #[arg(long, env = "RECALLD_LLM_MAX_TOKENS", value_name = "N", default_value = "4096")]
    llm_max_tokens: NonZeroU32,
    /// The longest that one request may take
    #[arg(long, env = "RECALLD_LLM_TIMEOUT_SECONDS", value_name = "SECONDS", default_value = "120")]
    llm_timeout_seconds: NonZeroU32,
    /// The silence after which a session's turns are sent, though they are fewer than five
    #[arg(long, env = "RECALLD_LLM_IDLE_SECONDS", value_name = "SECONDS", default_value_t = 300)]
    llm_idle_seconds: u32,
    /// The most requests at once
    #[arg(long, env = "RECALLD_LLM_CONCURRENCY", value_name = "N", default_value = "4")]
    llm_concurrency: NonZeroU16,
}

pub(crate) struct Llm {
    api: Api,
    url: Url,
    headers: HeaderMap,
    model: String,
    max_tokens: u32,
    timeout: Duration,
    client: Client,
    pub idle: Duration,
    pub daily_tokens: Option<NonZeroU64>,
    /// One for each request that may be under way.
    pub turns: Semaphore,
    /// When the pause ends that the server last asked for. It holds for every user.
    pub resting_until: parking_lot::Mutex<Instant>,
    pub is_capped: watch::Sender<bool>,
}

impl LlmFlags {
    pub fn llm(&self) -> anyhow::Result<Option<Llm>> {
        let [url, model] = [&self.llm_url, &self.llm_model].map(|flag| flag.as_deref().filter(|it| !it.is_empty()));
        let Some(api) = self.llm_api else {
            ensure!(url.or(model).is_none(), "--llm-url and --llm-model need --llm-api, which is anthropic or openai");
            return Ok(None);
        };
        let model = model.context("--llm-api needs --llm-model, the name of the model to ask")?.to_owned();
        let url = endpoint(api, url.unwrap_or(api.default_url()))?;
        Ok(Some(Llm {
            headers: headers(api, &url)?,
            client: outbound::client(&url).context("cannot set up the client for --llm-url")?,
            api,
            url,
            model,
            max_tokens: self.llm_max_tokens.get(),
            timeout: Duration::from_secs(self.llm_timeout_seconds.get().into()),
            idle: Duration::from_secs(self.llm_idle_seconds.into()),
            daily_tokens: self.llm_daily_tokens,
            turns: Semaphore::new(self.llm_concurrency.get().into()),
            resting_until: Instant::now().into(),
            is_capped: watch::Sender::new(false),
        }))
    }
}

fn endpoint(api: Api, base: &str) -> anyhow::Result<Url> {
    let example = api.default_url();
    let url = Url::parse(base).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.with_context(|| format!("--llm-url is no http or https URL, such as {example}"))?;
    let path = url.path().trim_end_matches('/').to_owned();
    if !url.username().is_empty() || url.password().is_some() {
        bail!("--llm-url must hold no name or password; put the key in {KEY_VARIABLE}");
    }
    if path.ends_with(api.path()) || (api == Api::Anthropic && path.ends_with("/v1")) {
        bail!("--llm-url is the base to which {} is added, such as {example}", api.path());
    }
    url.set_path(&(path + api.path()));
    Ok(url)
}

/// The provider's own variable is used only for the provider's own host, so that its key goes nowhere else by accident.
fn headers(api: Api, url: &Url) -> anyhow::Result<HeaderMap> {
    let is_provider = Url::parse(api.default_url())?.origin() == url.origin();
    let set = |name: &str| env::var(name).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    match set(KEY_VARIABLE).or_else(|| set(api.key_variable()).filter(|_| is_provider)) {
        Some(key) => {
            let value = HeaderValue::try_from(format!("Bearer {key}"));
            let mut value = value.context("the LLM's key has a character that no header can hold")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        None => ensure!(!is_provider, "this LLM needs a key; set {KEY_VARIABLE} or {}", api.key_variable()),
    }
    if api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
    }
    Ok(headers)
}

/// More than the tokens of a job's request, in any usual vocabulary.
pub(crate) fn estimate(job: &Job) -> u64 {
    [job.work.instructions(), &job.input].map(tokens).iter().sum::<usize>() as u64 + job.work.schema().len() as u64 / 3
}

impl Llm {
    /// The answer, and the tokens that were spent. Dropping the future ends the request.
    pub async fn ask(&self, job: &Job) -> (Result<String, Fault>, u64) {
        let Reply { text, tokens: counted } = match self.send(job).await {
            Ok(body) => self.api.read(&body),
            // A server that is slow or says too much has still read the request.
            Err(fault @ (Fault::Timeout | Fault::TooLarge)) => Reply { text: Err(fault), tokens: None },
            Err(fault) => return (Err(fault), 0),
        };
        let [input, output] = counted.unwrap_or_else(|| [estimate(job), text.as_deref().map_or(0, tokens) as u64]);
        for (direction, count) in [("input", input), ("output", output)] {
            TOKENS.with_label_values(&[job.work.name(), direction]).inc_by(count);
        }
        (text, input.saturating_add(output))
    }

    async fn send(&self, job: &Job) -> Result<Vec<u8>, Fault> {
        let failed = |error: reqwest::Error| {
            if error.is_timeout() && !error.is_connect() {
                Fault::Timeout
            } else {
                Fault::Unreachable(outbound::cause(error))
            }
        };
        let request = self.client.post(self.url.clone()).headers(self.headers.clone()).timeout(self.timeout);
        let mut response =
            request.body(self.api.body(&self.model, self.max_tokens, job)).send().await.map_err(failed)?;
        if !response.status().is_success() {
            // The body is not read, since it may quote the user's text or the key.
            return Err(Fault::of_status(response.status(), response.headers()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend(chunk);
            if body.len() > LARGEST_RESPONSE {
                return Err(Fault::TooLarge);
            }
        }
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_read_as_its_sdk_would() {
        for (api, base, expected) in [
            (Api::Openai, "http://llm.test:8080/v1/", "http://llm.test:8080/v1/chat/completions"),
            (
                Api::Openai,
                "https://llm.test/openai?api-version=2",
                "https://llm.test/openai/chat/completions?api-version=2",
            ),
            (Api::Anthropic, "https://llm.test", "https://llm.test/v1/messages"),
            (Api::Anthropic, "https://llm.test/anthropic/", "https://llm.test/anthropic/v1/messages"),
        ] {
            assert_eq!(endpoint(api, base).unwrap().as_str(), expected);
        }
        for bad in ["llm.test:80", "https://me:pw@llm.test", "https://llm.test/v1", "https://llm.test/v1/messages"] {
            let refusal = endpoint(Api::Anthropic, bad).unwrap_err().to_string();
            assert!(refusal.starts_with("--llm-url") && !refusal.contains("llm.test"), "{refusal}");
        }
    }
}
