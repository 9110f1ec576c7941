//! What Claude Code is told: who the user is when a session starts, and what bears on each prompt.

use std::fs;

use recalld_core::{limits, text::excerpt};

use super::{
    Event,
    session::{IN_VIEW, Session, failure},
};
use crate::{
    proto::{GetContextRequest, RecallRequest},
    transcript,
};

/// Claude Code puts context of over 10,000 characters in a file, and shows the model only its start.
const TOKENS_AT_START: u32 = 1500;
const TOKENS_FOR_PROMPT: u32 = 1000;
/// It exists while the briefing is owed, as when the daemon was still starting.
const UNBRIEFED: &str = "unbriefed";

pub(super) async fn at_start(session: &Session, event: &Event) -> anyhow::Result<String> {
    if event.source.as_deref() == Some("compact") {
        fs::write(session.file(IN_VIEW), "")?;
    }
    fs::write(session.file(UNBRIEFED), "")?;
    briefing(session, "").await
}

pub(super) async fn for_prompt(session: &Session, event: &Event) -> anyhow::Result<String> {
    let typed = transcript::typed(event.prompt.as_deref().unwrap_or_default());
    let query = excerpt(&typed, 0..0, limits::QUERY.max / 2);
    if session.file(UNBRIEFED).exists() {
        return briefing(session, &query).await;
    }
    if query.is_empty() {
        return Ok(String::new());
    }
    let recalled = session.daemon.call(|mut stub| {
        let request = RecallRequest {
            scope: Some(session.scope.clone()),
            query: query.to_string(),
            token_budget: Some(TOKENS_FOR_PROMPT),
            exclude_ids: session.in_view(),
            ..Default::default()
        };
        async move { stub.recall(request).await }
    });
    Ok(recalled.await.map_err(failure)?.context)
}

async fn briefing(session: &Session, query: &str) -> anyhow::Result<String> {
    let briefing = session.daemon.call(|mut stub| {
        let request = GetContextRequest {
            scope: Some(session.scope.clone()),
            query: query.into(),
            token_budget: Some(TOKENS_AT_START),
            omit_recent_turns: true,
            ..Default::default()
        };
        async move { stub.get_context(request).await }
    });
    let context = briefing.await.map_err(failure)?.context;
    let _ = fs::remove_file(session.file(UNBRIEFED));
    Ok(context)
}
