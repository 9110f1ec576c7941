//! What the tools say. Stored text is kept to one line, so that it cannot pass for another entry.

use recalld_core::text::excerpt;
use tonic::Code;

use crate::{
    cli::{
        lines::{count, words},
        terminal::line,
    },
    proto::{
        Change, ForgetResponse, IngestResponse, Kind, ListResponse, Memory, RecallResponse, ReviewResponse, Status,
    },
};

const LONGEST_TEXT: usize = 600;

fn entry(id: &str, text: &str) -> String {
    let text = line(&excerpt(text, 0..0, LONGEST_TEXT)).replace('<', "&lt;");
    if id.is_empty() { text } else { format!("[{id}] {text}") }
}

fn joined(lines: impl Iterator<Item = String>, if_none: &str) -> String {
    lines.reduce(|text, line| text + "\n" + &line).unwrap_or_else(|| if_none.into())
}

pub(super) fn memory(memory: &Memory) -> String {
    let status = Some(memory.status()).filter(|&status| status != Status::Active);
    let status = status.map(|status| format!(", {}", words(status.as_str_name()))).unwrap_or_default();
    let day = memory.time.split('T').next().unwrap_or_default();
    format!("{} ({day}{status})", entry(&memory.id, &memory.content))
}

pub(super) fn changes(changes: &[Change]) -> String {
    let change = |change: &Change| {
        let reason = if change.id.is_empty() { line(&change.reason) } else { String::new() };
        format!("{}: {}{reason}", words(change.action().as_str_name()), entry(&change.id, &change.content))
    };
    joined(changes.iter().map(change), "Nothing changed.")
}

pub(super) fn remembered(response: &IngestResponse) -> String {
    let questions = response.questions.iter().map(|question| {
        format!("\nAsk the user, and pass the answer to `confirm`: {}", entry(&question.id, &question.text))
    });
    changes(&response.changes) + &questions.collect::<String>()
}

pub(super) fn recalled(response: RecallResponse) -> String {
    let shown = response.hits.iter().filter(|hit| response.context.contains(&format!("- [{}]", hit.id)));
    let holders = shown.filter(|hit| hit.kind() == Kind::Message && !hit.memory_ids.is_empty());
    let notes = holders.map(|hit| format!("[{}] is a message. Its memories: [{}]", hit.id, hit.memory_ids.join("] [")));
    let block = Some(response.context.clone()).filter(|block| !block.is_empty());
    joined(block.into_iter().chain(notes), "Nothing relevant is remembered.")
}

pub(super) fn listed(response: &ListResponse) -> String {
    let token = &response.next_page_token;
    let more = (!token.is_empty()).then(|| format!("There are more. Call `list` with page_token \"{token}\"."));
    joined(response.memories.iter().map(memory).chain(more), "Nothing is remembered.")
}

pub(super) fn due(response: &ReviewResponse) -> String {
    let token = &response.next_page_token;
    let more = (!token.is_empty()).then(|| format!("There are more. Call `review` with page_token \"{token}\"."));
    let lead = (!response.items.is_empty()).then(|| "Ask the user, and pass each answer to `answer_review`:".into());
    let questions = response.items.iter().filter_map(|item| Some(entry(&item.memory.as_ref()?.id, &item.question)));
    joined(lead.into_iter().chain(questions).chain(more), "Nothing needs a review.")
}

pub(super) fn forgotten(response: &ForgetResponse) -> String {
    format!(
        "Erased {}, {} and {} of other messages.",
        count(response.memories, "memory", "memories"),
        count(response.messages, "message", "messages"),
        count(response.sentences, "sentence", "sentences")
    )
}

/// The service names a field by its path in the request, and the model knows it as an argument.
pub(super) fn error(status: &tonic::Status) -> String {
    let problem = status.message().trim_start_matches("memories[0].");
    match status.code() {
        Code::NotFound => {
            let cause = problem.split(';').next().unwrap_or_default();
            format!("{cause}, so nothing was changed. Take the id from `recall` or `list`.")
        }
        _ => problem.into(),
    }
}
