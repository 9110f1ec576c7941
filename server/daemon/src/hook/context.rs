//! What Claude Code is told: who the user is when a session starts, and what bears on each prompt.

use std::fs;

use jiff::Timestamp;
use recalld_core::{limits, text::excerpt};

use super::{
    Event,
    session::{Session, failure},
};
use crate::{
    proto::{GetContextRequest, Hit, RecallRequest, RecallResponse},
    transcript,
};

/// Claude Code puts context of over 10,000 characters in a file, and shows the model only its start.
const TOKENS_AT_START: u32 = 1500;
const TOKENS_FOR_PROMPT: u32 = 1000;
const HITS: usize = 5;
/// More are asked for than are shown, since the session's own turns are often the nearest.
const CANDIDATES: u32 = 15;
/// It exists while the briefing is owed, as when the daemon was still starting.
const UNBRIEFED: &str = "unbriefed";
/// It holds the time of the latest compaction.
const COMPACTED: &str = "compacted";

pub(super) async fn at_start(session: &Session, event: &Event) -> anyhow::Result<String> {
    if event.source.as_deref() == Some("compact") {
        fs::write(session.file(COMPACTED), Timestamp::now().to_string())?;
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
            limit: CANDIDATES,
            token_budget: Some(TOKENS_FOR_PROMPT / HITS as u32 * CANDIDATES),
            ..Default::default()
        };
        async move { stub.recall(request).await }
    });
    let RecallResponse { hits, context, .. } = recalled.await.map_err(failure)?;

    let time = |text: &str| text.parse::<Timestamp>().ok();
    let compacted = fs::read_to_string(session.file(COMPACTED)).ok().and_then(|text| time(&text));
    let is_in_view = |hit: &Hit| hit.session_id == session.scope.session_id && time(&hit.time) > compacted;
    let news: Vec<_> = hits.iter().filter(|hit| !is_in_view(hit)).take(HITS).map(|hit| hit.id.as_str()).collect();
    Ok(narrowed(&context, &news))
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

/// A context block with only the entries of `ids`, and their headings. Stored text cannot start a line of one.
fn narrowed(block: &str, ids: &[&str]) -> String {
    let id = |line: &str| Some(line.strip_prefix("- [")?.split_once(']')?.0.to_owned());
    let lines: Vec<_> = block.lines().filter(|line| id(line).is_none_or(|id| ids.contains(&id.as_str()))).collect();
    let [open, preamble, body @ .., close] = lines.as_slice() else { return String::new() };
    let is_entry = |n: usize| body.get(n).is_some_and(|line| id(line).is_some());
    let body: Vec<_> = (0..body.len()).filter(|&n| is_entry(n) || is_entry(n + 1)).map(|n| body[n]).collect();
    if body.is_empty() { String::new() } else { format!("{open}\n{preamble}\n{}\n{close}", body.join("\n")) }
}
