//! Tells a JSON record's format by its content, and reads it.

use std::{borrow::Cow, collections::HashMap, path::Path, sync::LazyLock};

use recalld_core::message::Role;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    Item, Parsed, Stop, Turn, chats,
    filing::Filing,
    memories, messages,
    split::{Piece, WRAPPERS},
    times::Times,
};
use crate::{
    proto::{ExportRecord, export_record::Record},
    repository, transcript, wire,
};

pub(super) const NOT_UTF_8: &str =
    "is not text in UTF-8; save the file as UTF-8, or give its --encoding, such as gbk or windows-1252";
pub(super) const OWN_EXPORT: &str = "recalld";
const UNKNOWN: &str = "is in no format that recalld imports; a message has a role and a content";
const EXPORT_RECORDS: [&str; 8] = ["header", "account", "digests", "memory", "message", "summary", "profile", "end"];
const TRANSCRIPT_FIELDS: [&str; 4] = ["sessionId", "parentUuid", "leafUuid", "snapshot"];
/// Between records, a line that starts so is a comment, or the fence of a pasted block.
pub(super) const REMARKS: [&str; 3] = ["//", "# ", "```"];
const MOST_SESSIONS: usize = 10_000;

/// An escaped backslash, a surrogate pair, or in the group, half of one.
static SURROGATE: LazyLock<Regex> = LazyLock::new(|| {
    let half = "[0-9a-f]{2}";
    let pattern = format!(r"(?i)\\\\|\\ud[89ab]{half}\\ud[c-f]{half}|(\\ud[89a-f]{half})");
    Regex::new(&pattern).expect("it is valid")
});

/// A string, a comma before a closing bracket, or a number that JSON lacks.
static LAPSE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*"?|,\s*[}\]]|NaN|-?Infinity"#).expect("it is valid"));

/// What a file's earlier records say of its later ones.
#[derive(Default)]
pub(super) struct Records {
    /// The user in the latest header of an export.
    exported_user: String,
    is_transcript: bool,
    /// Of each Claude Code session, by the folder that it began in.
    projects: HashMap<String, String>,
}

impl Records {
    pub fn read(&mut self, piece: Piece, filing: &mut Filing) -> Result<(), Stop> {
        let Piece::Record(line, number, text) = piece else { return filing.end_conversation() };
        if text.as_ref().is_ok_and(|text| REMARKS.iter().any(|mark| text.starts_with(mark.as_bytes()))) {
            return Ok(());
        }
        filing.move_to(line, number);
        let text = text.and_then(|text| str::from_utf8(text).map_err(|_| NOT_UTF_8.into()));
        match text.and_then(|text| parse(text, line)) {
            Err(problem) => filing.bad(problem),
            Ok((json, text)) if is_exported(&json) => self.exported(&text, filing),
            Ok((json, text)) if self.is_transcript_line(&json) => {
                let parsed = self.transcript_line(&text, &mut filing.times);
                filing.take(parsed)
            }
            Ok((json, _)) => foreign(&json, "", filing),
        }
    }

    fn exported(&mut self, text: &str, filing: &mut Filing) -> Result<(), Stop> {
        let record: ExportRecord = match wire::json::request(text.as_bytes()) {
            Ok(record) => record,
            Err(invalid) => return filing.bad(invalid.to_string()),
        };
        if let Some(Record::Header(header)) = &record.record {
            wire::import::check_version(header).map_err(|invalid| Stop::File(invalid.to_string()))?;
            self.exported_user.clone_from(&header.user_id);
        }
        let items = vec![Ok(Item::Exported(Box::new(record)))];
        filing.take(Ok(Parsed { format: OWN_EXPORT, user: self.exported_user.clone(), items, ..Parsed::default() }))
    }

    /// Claude Code adds kinds of line with each release, and not all of them name their session.
    fn is_transcript_line(&mut self, json: &Value) -> bool {
        let is_typed = json["type"].is_string() && json["role"].is_null();
        self.is_transcript |= is_typed && TRANSCRIPT_FIELDS.iter().any(|field| json.get(field).is_some());
        is_typed && self.is_transcript
    }

    /// Sessions, ids and projects are the hook's, so that a turn is stored once if both send it.
    fn transcript_line(&mut self, text: &str, times: &mut Times) -> Result<Parsed, String> {
        let line = transcript::read(text.as_bytes()).map_err(|_| UNKNOWN)?;
        if self.projects.len() == MOST_SESSIONS {
            self.projects.clear();
        }
        if !line.cwd.is_empty() {
            let project = || repository::project(Path::new(&line.cwd)).unwrap_or_default();
            self.projects.entry(line.session_id.clone()).or_insert_with(project);
        }
        let turns = line.messages.into_iter().map(|message| {
            let role = Role::parse(&message.role).map_err(|invalid| invalid.to_string())?;
            Ok(Item::Turn(Turn::new(message.id, role, message.content, times.read(&message.time)?)))
        });
        Ok(Parsed {
            format: "claude-code",
            project: self.projects.get(&line.session_id).cloned().unwrap_or_default(),
            session: line.session_id,
            items: turns.collect(),
            ..Parsed::default()
        })
    }
}

/// Half of an emoji, as JavaScript leaves it, or Python's `NaN` must not cost a whole conversation.
fn parse(text: &str, first_line: u64) -> Result<(Value, Cow<'_, str>), String> {
    if let Ok(json) = serde_json::from_str(text) {
        return Ok((json, text.into()));
    }
    let whole = |found: &Captures| if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() };
    let text = LAPSE.replace_all(text, |found: &Captures| match found[0].as_bytes()[0] {
        b'"' => SURROGATE.replace_all(&found[0], whole).into_owned(),
        b',' => found[0][1..].to_owned(),
        _ => "null".to_owned(),
    });
    let json = serde_json::from_str(text.trim_end()).map_err(|error| {
        let (problem, line) = (error.to_string(), first_line + error.line().saturating_sub(1) as u64);
        format!("is not JSON: {} on line {line}", problem.split(" at line ").next().unwrap_or_default())
    })?;
    Ok((json, text))
}

fn is_exported(json: &Value) -> bool {
    json.as_object().is_some_and(|fields| fields.len() == 1) && EXPORT_RECORDS.iter().any(|it| json[it].is_object())
}

/// `user` is that of the object around it.
fn foreign(json: &Value, user: &str, filing: &mut Filing) -> Result<(), Stop> {
    let (has, times) = (|field| json.get(field).is_some(), &mut filing.times);
    let parsed = match () {
        () if has("mapping") => chats::chatgpt(json, times),
        () if has("chat_messages") => chats::claude(json, times),
        () if has("memory") || (has("content") && has("state") && !has("role")) => memories::mem0(json, times),
        () if has("messages") || json.is_array() => messages::conversation(json, times),
        () if messages::is_message(json) => Ok(messages::lone(json, times)),
        () if memories::is_graph(json) => memories::graph(json),
        () if WRAPPERS.iter().any(|field| json[field].is_array()) => {
            let lists = json.as_object().into_iter().flatten().filter(|(field, _)| WRAPPERS.contains(&field.as_str()));
            let mut wrapped = lists.filter_map(|(_, list)| list.as_array()).flatten();
            return wrapped.try_for_each(|inner| foreign(inner, &first(json, &["user_id"]), filing));
        }
        () => Err(UNKNOWN.into()),
    };
    filing.take(parsed.map(|it| if it.user.is_empty() { Parsed { user: user.into(), ..it } } else { it }))
}

/// A string as it is, nothing for null, and anything else as JSON.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}

/// The first of these fields that is a number, or a string that is not blank.
pub(super) fn first(json: &Value, fields: &[&str]) -> String {
    let values = fields.iter().map(|field| &json[field]).filter(|value| value.is_string() || value.is_number());
    values.map(|value| text(value).trim().to_owned()).find(|text| !text.is_empty()).unwrap_or_default()
}

/// The record's `metadata`, as labels.
pub(super) fn labels(json: &Value) -> HashMap<String, String> {
    let entries = json["metadata"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    entries.map(|(key, value)| (key.clone(), text(value))).collect()
}
