//! Writes an export for people to read. Whatever a user or a caller wrote stays text: it is escaped, or fenced.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Debug,
    io::{self, Write},
};

use heck::ToTitleCase;

use super::terminal;
use crate::proto::{
    ExportedLine, ExportedMemory, ExportedMessage, ExportedVersion, Section, Settings, Status, Tier,
    export_record::Record,
};

#[derive(Default)]
struct Project<'a> {
    profile: &'a [ExportedLine],
    memories: Vec<&'a ExportedMemory>,
    sessions: BTreeMap<&'a str, Session<'a>>,
}

#[derive(Default)]
struct Session<'a> {
    summary: &'a [ExportedLine],
    board: Vec<&'a ExportedMemory>,
    messages: Vec<&'a ExportedMessage>,
}

/// For each memory's id, the messages that state it, each with the sentence.
type Sources<'a> = HashMap<&'a str, Vec<(&'a ExportedMessage, &'a str)>>;

pub(super) fn write(out: &mut impl Write, records: &[Record]) -> io::Result<()> {
    let (mut projects, mut sources) = (BTreeMap::<&str, Project>::new(), Sources::new());
    for record in records {
        match record {
            Record::Header(header) => writeln!(out, "# What recalld holds on {}", inline(&header.user_id))?,
            Record::Account(account) => account.settings.iter().try_for_each(|it| settings(out, it))?,
            Record::Memory(memory) if memory.tier() == Tier::Working => {
                let project = projects.entry(&memory.project).or_default();
                project.sessions.entry(&memory.session_id).or_default().board.push(memory);
            }
            Record::Memory(memory) => projects.entry(&memory.project).or_default().memories.push(memory),
            Record::Message(message) => {
                let project = projects.entry(&message.project).or_default();
                project.sessions.entry(&message.session_id).or_default().messages.push(message);
                for passage in &message.passages {
                    let sentence =
                        message.content.get(passage.start as usize..passage.end as usize).unwrap_or_default();
                    passage.states.iter().for_each(|id| sources.entry(id).or_default().push((message, sentence)));
                }
            }
            Record::Summary(summary) => {
                let project = projects.entry(&summary.project).or_default();
                project.sessions.entry(&summary.session_id).or_default().summary = &summary.lines;
            }
            Record::Profile(profile) => projects.entry(&profile.project).or_default().profile = &profile.lines,
            Record::Digests(_) | Record::End(_) => {}
        }
    }
    for (name, project) in projects {
        writeln!(out, "\n## {}", heading("Project", name))?;
        lines(out, "### Profile, by an LLM", project.profile)?;
        for status in [Status::Active, Status::Pending, Status::Superseded, Status::Archived] {
            let has_status = |memory: &&ExportedMemory| memory.versions.last().is_some_and(|it| it.status() == status);
            let memories: Vec<_> = project.memories.iter().copied().filter(has_status).collect();
            list(out, &format!("### {status:?} memories"), &memories, &sources)?;
        }
        let mut sessions = Vec::from_iter(project.sessions);
        sessions
            .sort_by_cached_key(|(_, it)| it.messages.first().and_then(|it| it.time.parse::<jiff::Timestamp>().ok()));
        for (id, session) in sessions {
            writeln!(out, "\n### {}", heading("Session", id))?;
            session.messages.into_iter().try_for_each(|it| message(out, it))?;
            lines(out, "#### Summary, by an LLM", session.summary)?;
            list(out, "#### Board", &session.board, &sources)?;
        }
    }
    Ok(())
}

fn heading(kind: &str, name: &str) -> String {
    if name.is_empty() { format!("No {}", kind.to_lowercase()) } else { format!("{kind} {}", inline(name)) }
}

/// An enum's value, such as `long term`.
fn word(value: impl Debug) -> String {
    format!("{value:?}").to_title_case().to_lowercase()
}

fn settings(out: &mut impl Write, settings: &Settings) -> io::Result<()> {
    let unless_zero = |number: u32| if number == 0 { "no limit".into() } else { number.to_string() };
    let or_none = |text: String| if text.is_empty() { "none".into() } else { text };
    let confirmed = settings.confirm_categories().map(word).collect::<Vec<_>>().join(", ");
    writeln!(out, "\n## Settings\n\n- Strength: {}", word(settings.strength()))?;
    writeln!(out, "- Messages are kept: {}", if settings.keep_messages() { "yes" } else { "no" })?;
    writeln!(out, "- Days that a message is kept: {}", unless_zero(settings.message_retention_days()))?;
    writeln!(out, "- Most memories: {}", unless_zero(settings.max_memories()))?;
    writeln!(out, "- Categories that need a yes: {}", or_none(confirmed))?;
    writeln!(out, "- Time zone: {}", or_none(inline(&settings.time_zone)))
}

fn lines(out: &mut impl Write, title: &str, lines: &[ExportedLine]) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{title}\n")?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "- {}", inline(&line.content)))
}

fn list(out: &mut impl Write, title: &str, memories: &[&ExportedMemory], sources: &Sources) -> io::Result<()> {
    if !memories.is_empty() {
        writeln!(out, "\n{title}\n")?;
    }
    memories.iter().try_for_each(|it| memory(out, it, sources))
}

fn memory(out: &mut impl Write, memory: &ExportedMemory, sources: &Sources) -> io::Result<()> {
    let Some((current, earlier)) = memory.versions.split_last() else { return Ok(()) };
    let section = (memory.section() != Section::Unspecified).then(|| word(memory.section()));
    let kinds = [word(current.status()), word(memory.category()), word(memory.tier())].into_iter().chain(section);
    let kinds: Vec<_> = kinds.chain(memory.pinned.then(|| "pinned".into())).collect();
    writeln!(out, "- {}", inline(&current.content))?;
    writeln!(out, "  - `{}`: {}, importance {}", inline(&memory.id), kinds.join(", "), memory.importance)?;
    let uses = if memory.use_count > 0 {
        format!("{}, the last on {}", memory.use_count, memory.last_used_at)
    } else {
        String::new()
    };
    let slot = memory.slot.as_ref().map(|slot| format!("{}, {}", slot.subject, slot.attribute)).unwrap_or_default();
    for (name, value) in [
        ("Said", &memory.time),
        ("Speaker", &memory.speaker),
        ("Kept because", &memory.reason),
        ("About", &slot),
        ("Held until", &memory.valid_until),
        ("Expires", &memory.expires_at),
        ("Replaced by", &memory.superseded_by),
        ("May replace", &memory.doubts),
        ("Recalls", &uses),
        ("Labels", &labels(&memory.metadata)),
    ] {
        if !value.is_empty() {
            writeln!(out, "  - {name}: {}", inline(value))?;
        }
    }
    let source = |session: &str, time: &str, words: &str| {
        format!("  - Source ({}, {}): {}", heading("session", session), inline(time), inline(words))
    };
    for (message, sentence) in sources.get(memory.id.as_str()).into_iter().flatten() {
        writeln!(out, "{}", source(&message.session_id, &message.time, sentence))?;
    }
    for (witness, origin) in memory.witnesses.iter().filter_map(|it| Some((it, it.origin.as_ref()?))) {
        writeln!(out, "{}", source(&origin.session_id, &origin.time, &witness.content))?;
    }
    let history = earlier.iter().chain([current]).filter(|_| !earlier.is_empty());
    history.into_iter().try_for_each(|version @ ExportedVersion { recorded_at, content, .. }| {
        writeln!(out, "  - History ({}, {}): {}", word(version.action()), inline(recorded_at), inline(content))
    })
}

fn labels(metadata: &BTreeMap<String, String>) -> String {
    metadata.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join("; ")
}

fn message(out: &mut impl Write, message: &ExportedMessage) -> io::Result<()> {
    let about = [&message.name, &message.time, &labels(&message.metadata)].map(|it| inline(it));
    let about: Vec<_> = about.into_iter().filter(|it| !it.is_empty()).collect();
    writeln!(out, "\n**{}** ({})\n", inline(&message.role), about.join(", "))?;
    let text = message.content.trim().replace("\r\n", "\n");
    if !text.contains('\n') {
        return writeln!(out, "> {}", inline(&text));
    }
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    writeln!(out, "{fence}text\n{}\n{fence}", terminal::paragraphs(&text.replace('\t', "    ")))
}

/// `text` as one line in which nothing is markup, wherever on a line it stands.
fn inline(text: &str) -> String {
    let (line, mut escaped) = (terminal::line(text), String::new());
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    for (at, c) in line.char_indices() {
        let opens_block = (at == 0 && "-+=".contains(c)) || (at == digits && ".)".contains(c));
        // Renderers make links of bare addresses too.
        let makes_link = line[at..].starts_with("://") || (c == '.' && line[..at].ends_with("www"));
        if opens_block || makes_link || r"\`*_[]<>&#|~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
