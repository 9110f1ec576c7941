//! The gateway: passes an app's calls on to its LLM provider, and gives the three chat APIs memory on the way.
//!
//! `request` finds the user and the `turns`, `memory` gets the context, and `insertion` splices it into the bytes as
//! they were sent. `upstream` makes the call. As the answer flows back, `reply` reads along and `memory` stores it.
//! Nothing that goes wrong with memory fails a request.

mod api;
mod body;
mod exchange;
mod insertion;
mod memory;
mod objection;
mod pending;
mod reply;
mod request;
mod sse;
#[cfg(test)]
mod tests;
mod tool_loops;
mod turns;
mod upstream;

use std::{sync::Arc, time::Duration};

use axum::{Extension, Router, extract::Request, routing::any};
use clap::Args;

use crate::{
    access::gate::{Bearer, guard},
    calls::{Admitted, Daemon},
};

/// The parts of the providers' APIs that are passed on. They are listed, so that a mistyped call to recalld, which holds
/// a user's text, is not.
const PASSED_ON: [&str; 21] = [
    "assistants",
    "audio",
    "batches",
    "chat",
    "completions",
    "containers",
    "conversations",
    "embeddings",
    "files",
    "fine_tuning",
    "images",
    "messages",
    "models",
    "moderations",
    "rerank",
    "responses",
    "skills",
    "threads",
    "uploads",
    "vector_stores",
    "videos",
];

#[derive(Debug, Args)]
#[command(next_help_heading = "Gateway")]
pub(crate) struct GatewayFlags {
    /// The base URL of an LLM gateway or provider. With it, the OpenAI and Anthropic APIs are served, with memory
    #[arg(long, env = "RECALLD_UPSTREAM", value_name = "URL", hide_env_values = true)]
    upstream: Option<String>,
    /// The longest that a request waits for its context. After that it goes upstream without
    #[arg(long, env = "RECALLD_CONTEXT_TIMEOUT_MS", value_name = "MS", default_value_t = 1000)]
    context_timeout_ms: u32,
    /// The most tokens of context that are added to a request
    #[arg(long, env = "RECALLD_CONTEXT_TOKENS", value_name = "N", default_value_t = 1500)]
    context_tokens: usize,
}

struct Gateway {
    daemon: Arc<Daemon>,
    upstream: upstream::Upstream,
    memory: memory::Memory,
    room: body::Room,
}

impl GatewayFlags {
    /// The gateway's paths, behind the gate. With no upstream there are none.
    pub fn door(&self, daemon: &Arc<Daemon>) -> anyhow::Result<Router> {
        let Some(url) = self.upstream.as_deref().filter(|url| !url.is_empty()) else { return Ok(Router::new()) };
        let patience = Duration::from_millis(self.context_timeout_ms.into());
        let gateway = Arc::new(Gateway {
            daemon: Arc::clone(daemon),
            upstream: upstream::Upstream::new(url)?,
            memory: memory::Memory::new(Arc::clone(daemon), patience, self.context_tokens),
            room: body::Room::new(),
        });
        let pass = any(async move |Extension(admitted): Extension<Admitted>, request: Request| {
            gateway.exchange(admitted, request).await
        });
        let paths = PASSED_ON.iter().flat_map(|part| [format!("/v1/{part}"), format!("/v1/{part}/{{*rest}}")]);
        let routes = paths.fold(Router::new(), |routes, path| routes.route(&path, pass.clone()));
        Ok(guard(routes, daemon, Bearer::Providers))
    }
}
