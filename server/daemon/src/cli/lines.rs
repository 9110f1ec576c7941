//! How memories, messages, hits and changes look on a terminal: a line of text, and under it a dim line of facts.

use std::io::{self, Write};

use jiff::{Timestamp, tz::TimeZone};
use recalld_core::text::excerpt;

use super::terminal::{BOLD, DIM, line};
use crate::proto::{Action, Band, Change, Hit, Kind, Memory, Message, ReviewItem, Status};

/// Longer text is cut. `--json` has all of it.
const LONGEST_TEXT: usize = 600;
/// Smaller parts of a score would be shown as zero.
const SMALLEST_PART: f32 = 0.005;

/// An enum value as plain words: "long term" for `TIER_LONG_TERM`, and nothing for an unspecified one.
pub(crate) fn words(name: &str) -> String {
    let value = name.split_once('_').map(|(_, value)| value).filter(|&value| value != "UNSPECIFIED");
    value.unwrap_or_default().to_lowercase().replace('_', " ")
}

/// "1 memory" or "2 memories".
pub(crate) fn count(n: u32, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
}

pub(super) fn memory(out: &mut impl Write, memory: &Memory) -> io::Result<()> {
    let facts = [
        status(memory.status()),
        when(memory.pinned, "pinned"),
        words(memory.category().as_str_name()),
        words(memory.tier().as_str_name()),
        day(&memory.time),
        named("by", &memory.speaker),
        named("project", &memory.project),
        named("replaced by", &memory.superseded_by),
    ];
    entry(out, "", &memory.id, &memory.content, &facts)
}

/// A memory in the review queue, and under it the later one that puts it in doubt.
pub(super) fn due(out: &mut impl Write, item: &ReviewItem) -> io::Result<()> {
    for (lead, memory) in [(words(item.concern().as_str_name()), &item.memory), ("  later".into(), &item.later)] {
        let Some(memory) = memory else { continue };
        let facts = [named("last said", &day(&memory.confirmed_at)), named("project", &memory.project)];
        entry(out, &format!("{lead:<12}"), &memory.id, &memory.content, &facts)?;
    }
    Ok(())
}

pub(super) fn message(out: &mut impl Write, message: &Message) -> io::Result<()> {
    let facts = [
        message.role.clone(),
        day(&message.time),
        named("by", &message.name),
        named("project", &message.project),
        named("session", &message.session_id),
    ];
    entry(out, "", &message.id, &message.content, &facts)
}

/// A hit, and why it is left out if it is.
pub(super) fn hit(out: &mut impl Write, hit: &Hit, cut: &str) -> io::Result<()> {
    let facts = [
        cut.to_owned(),
        when(cut.is_empty() && hit.band() == Band::PossiblyRelevant, "possibly relevant"),
        status(hit.status()),
        if hit.kind() == Kind::Memory { words(hit.category().as_str_name()) } else { format!("{} message", hit.role) },
        day(&hit.time),
        named("by", &hit.speaker),
        named("project", &hit.project),
        named("session", &hit.session_id),
        named("replaced by", &hit.superseded_by),
    ];
    entry(out, &format!("{:.2}  ", hit.relevance), &hit.id, &hit.content, &facts)
}

/// What each signal added to the score of the hit that was just written.
pub(super) fn score(out: &mut impl Write, hit: &Hit) -> io::Result<()> {
    let parts = hit.score_parts.iter().filter(|part| part.contribution.abs() >= SMALLEST_PART);
    let parts: Vec<_> = parts.map(|part| format!("{} {:+.2}", line(&part.signal), part.contribution)).collect();
    let indent = "0.00  ".len() + hit.id.len() + 2;
    parts.chunks(4).try_for_each(|parts| writeln!(out, "{:indent$}{DIM}{}{DIM:#}", "", parts.join("  ")))
}

pub(super) fn change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    led_change(out, &words(change.action().as_str_name()), change)
}

/// A change that a Forget has not made yet.
pub(super) fn erasure(out: &mut impl Write, change: &Change) -> io::Result<()> {
    led_change(out, if change.action() == Action::Erased { "to erase" } else { "to edit" }, change)
}

fn led_change(out: &mut impl Write, lead: &str, change: &Change) -> io::Result<()> {
    let whole = format!("({})", words(change.kind().as_str_name()));
    let text = if change.content.is_empty() { &whole } else { &change.content };
    entry(out, &format!("{lead:<12}"), &change.id, text, &[change.reason.clone(), named("see", &change.other_id)])
}

fn entry(out: &mut impl Write, lead: &str, id: &str, text: &str, facts: &[String]) -> io::Result<()> {
    writeln!(out, "{lead}{BOLD}{}{BOLD:#}  {}", line(id), line(&excerpt(text, 0..0, LONGEST_TEXT)))?;
    let facts: Vec<_> = facts.iter().filter(|fact| !fact.is_empty()).map(|fact| line(fact)).collect();
    if facts.is_empty() {
        return Ok(());
    }
    writeln!(out, "{:indent$}{DIM}{}{DIM:#}", "", facts.join(", "), indent = lead.len() + id.len() + 2)
}

fn when(holds: bool, fact: &str) -> String {
    if holds { fact.to_owned() } else { String::new() }
}

fn named(label: &str, name: &str) -> String {
    when(!name.is_empty(), &format!("{label} {name}"))
}

fn status(status: Status) -> String {
    when(status != Status::Active, &words(status.as_str_name()))
}

fn day(time: &str) -> String {
    time.parse::<Timestamp>()
        .map(|time| time.to_zoned_datetime(TimeZone::system()).date().to_string())
        .unwrap_or_default()
}
