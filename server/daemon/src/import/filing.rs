//! Gives what the records hold a user, a session and an id, checks it as the daemon would, and passes it on.
//!
//! Where a file names no session or id, one is made from the content. It does not depend on the file's name or on a
//! record's place in it, so a second run, or a longer export, repeats nothing.

use std::{collections::HashMap, hash::Hash};

use recalld_core::{
    id::{MessageId, ProjectId, SessionId},
    invalid::Invalid,
    limits,
    memory::Memory,
    message::Role,
};

use super::{Body, Entry, Found, Item, Options, Parsed, Position, Stop, Survey, Turn, times::Times};
use crate::{
    proto::{NewMessage, export_record::Record},
    wire,
};

/// A conversation with no id is named by its turns up to the first reply, or by this many.
const LONGEST_OPENING: usize = 8;
const USERS_NOTED: usize = 6;
/// A table of what was seen starts again past this many entries, which bounds the memory.
const REMEMBERED: usize = 200_000;
/// A file that begins with this many bad records is not read further.
const MOST_BAD_AT_THE_START: u64 = 1000;

pub(super) struct Filing<'a> {
    pub options: &'a Options,
    pub times: Times,
    sink: &'a mut dyn FnMut(Found) -> anyhow::Result<()>,
    at: Position,
    survey: Survey,
    bad: u64,
    /// The name of the conversation under way, and until it has one, its turns.
    unnamed: Result<String, Vec<(Entry, Turn)>>,
    /// How often each turn that has no id was seen.
    repeats: HashMap<u64, u64>,
    /// Whose each session is, for the turns of the other side.
    owners: HashMap<u64, String>,
    /// The header of an export whose end has not come.
    open_export: Option<Position>,
}

impl<'a> Filing<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn FnMut(Found) -> anyhow::Result<()>) -> Self {
        Self {
            options,
            times: Times::new(options.zone.clone(), options.date_order),
            sink,
            at: Position { file: "".into(), line: 0, record: None, part: String::new() },
            survey: Survey::default(),
            bad: 0,
            unnamed: Err(Vec::new()),
            repeats: HashMap::new(),
            owners: HashMap::new(),
            open_export: None,
        }
    }

    /// Reads one file or member with `read`. Whatever stops that is reported as a bad record is.
    pub fn file(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Result<(), Stop>) -> anyhow::Result<()> {
        let whole = Position { file: name.into(), line: 0, record: None, part: String::new() };
        self.at = whole.clone();
        self.repeats.clear();
        for outcome in [read(self), self.end_conversation()] {
            match outcome {
                Err(Stop::Sink(error)) => return Err(error),
                Err(Stop::File(problem)) => (self.sink)(Found::Bad(whole.clone(), problem))?,
                Ok(()) => {}
            }
        }
        let cut_short = |header| Found::Bad(header, "begins an export that has no end; the file is cut short".into());
        self.open_export.take().map(cut_short).map_or(Ok(()), &mut *self.sink)
    }

    pub fn finish(mut self) -> Survey {
        if self.times.lacked_offset {
            let zone = self.options.zone.iana_name().unwrap_or("the given zone");
            self.note(format!("times with no offset are read in {zone}; --time-zone changes that"));
        }
        Survey { date_order: self.times.order_shown(), ..self.survey }
    }

    pub fn move_to(&mut self, line: u64, record: Option<u64>) {
        (self.at.line, self.at.record) = (line, record);
    }

    pub fn note(&mut self, note: String) {
        if self.survey.notes.last() != Some(&note) {
            self.survey.notes.push(note);
        }
    }

    pub fn bad(&mut self, problem: String) -> Result<(), Stop> {
        self.bad += 1;
        (self.sink)(Found::Bad(self.at.clone(), problem)).map_err(Stop::Sink)?;
        if self.bad >= MOST_BAD_AT_THE_START && self.survey.formats.is_empty() {
            return Err(Stop::File(format!(
                "begins with {MOST_BAD_AT_THE_START} bad records, so the rest is not read"
            )));
        }
        Ok(())
    }

    pub fn take(&mut self, parsed: Result<Parsed, String>) -> Result<(), Stop> {
        let Parsed { format, user, project, session, is_whole, items, passed_over } = match parsed {
            Ok(parsed) => parsed,
            Err(problem) => return self.bad(problem),
        };
        if self.survey.ambiguous_date.is_none() {
            self.survey.ambiguous_date = self.times.ambiguous.clone().map(|date| (self.at.clone(), date));
        }
        self.survey.formats.insert(format);
        self.survey.passed_over += passed_over as u64;
        let project = if self.options.project.is_empty() { project } else { self.options.project.clone() };
        let session = if session.is_empty() { self.options.session.clone() } else { session };
        let blank = Body::Message(NewMessage::default(), None);
        let entry = Entry { at: self.at.clone(), user, project, session, body: blank };
        if is_whole {
            self.end_conversation()?;
        }
        let mut so_far = 0;
        for (number, item) in (1..).zip(items) {
            let mut entry = entry.clone();
            match item {
                Err(problem) => self.bad(problem)?,
                Ok(Item::Exported(record)) => self.pass_on(Entry { body: Body::Exported(record), ..entry })?,
                Ok(Item::Memory(mut memory)) => {
                    // The daemon knows a memory again by its id and its words together, so any id will do.
                    memory.id = if memory.id.is_empty() { "import".into() } else { memory.id };
                    memory.metadata.entry("source".into()).or_insert_with(|| format.into());
                    self.pass_on(Entry { body: Body::Memory(memory), ..entry })?;
                }
                Ok(Item::Turn(mut turn)) => {
                    if is_whole {
                        let name = if turn.id.is_empty() { number.to_string() } else { turn.id.clone() };
                        entry.at.part = format!("message {}", &name[..name.floor_char_boundary(64)]);
                        // A log of requests repeats the history on each line, and those turns get the same ids.
                        so_far = hash([so_far, fingerprint(&turn)].map(u64::to_le_bytes));
                        turn.id = if turn.id.is_empty() { format!("{so_far:016x}") } else { turn.id };
                    }
                    turn.labels.entry("source".into()).or_insert_with(|| format.into());
                    self.find_session(entry, turn, is_whole)?;
                }
            }
        }
        if is_whole { self.end_conversation() } else { Ok(()) }
    }

    /// A log has no conversations, and may be in any order, so its turns are filed by day.
    fn find_session(&mut self, mut entry: Entry, turn: Turn, is_whole: bool) -> Result<(), Stop> {
        let is_named = !entry.session.is_empty();
        match (&mut self.unnamed, &turn.time) {
            _ if is_named => {}
            (_, Some(time)) if !is_whole => entry.session = format!("import-{}", time.stable.date()),
            (Ok(name), _) => entry.session.clone_from(name),
            (Err(opening), _) => {
                let is_last = turn.role == Role::Assistant && opening.iter().any(|(_, it)| it.role == Role::User);
                opening.push((entry, turn));
                return if is_last || opening.len() == LONGEST_OPENING { self.name_conversation() } else { Ok(()) };
            }
        }
        self.turn(entry, turn, is_named)
    }

    fn name_conversation(&mut self) -> Result<(), Stop> {
        let Err(opening) = &mut self.unnamed else { return Ok(()) };
        let opening = std::mem::take(opening);
        let name = format!("import-{:016x}", hash(opening.iter().map(|(_, turn)| fingerprint(turn).to_le_bytes())));
        self.unnamed = Ok(name.clone());
        opening
            .into_iter()
            .try_for_each(|(entry, turn)| self.turn(Entry { session: name.clone(), ..entry }, turn, false))
    }

    pub fn end_conversation(&mut self) -> Result<(), Stop> {
        self.name_conversation()?;
        self.unnamed = Err(Vec::new());
        Ok(())
    }

    fn turn(&mut self, mut entry: Entry, turn: Turn, is_session_named: bool) -> Result<(), Stop> {
        let session = hash([&entry.session]);
        // On the other side's rows, a column of users is blank or names the agent.
        if turn.role == Role::User && !entry.user.is_empty() {
            remembered(&mut self.owners, session).clone_from(&entry.user);
        } else if let Some(owner) = self.owners.get(&session).filter(|_| is_session_named || entry.user.is_empty()) {
            entry.user.clone_from(owner);
        }
        let mut id = turn.id.clone();
        if id.is_empty() {
            let content = fingerprint(&turn);
            let repeats =
                remembered(&mut self.repeats, hash([session, hash([&entry.user]), content].map(u64::to_le_bytes)));
            id = format!("{:016x}", content.wrapping_add(std::mem::replace(repeats, *repeats + 1)));
        }
        let (is_said, has_results) = (!turn.content.trim().is_empty(), !turn.tool_results.trim().is_empty());
        self.survey.passed_over += u64::from(!is_said && !has_results);
        let (instant, time) = turn.time.map(|time| (time.instant, time.text)).unzip();
        let base = NewMessage { time: time.unwrap_or_default(), metadata: turn.labels, ..NewMessage::default() };
        if has_results {
            let id = if is_said { format!("{id}#tool") } else { id.clone() };
            let results = NewMessage { id, role: "tool".into(), content: turn.tool_results, ..base.clone() };
            self.pass_on(Entry { body: Body::Message(results, instant), ..entry.clone() })?;
        }
        let said = NewMessage { id, role: turn.role.as_str().into(), name: turn.name, content: turn.content, ..base };
        if is_said { self.pass_on(Entry { body: Body::Message(said, instant), ..entry }) } else { Ok(()) }
    }

    fn pass_on(&mut self, entry: Entry) -> Result<(), Stop> {
        if let Err(invalid) = check(&entry) {
            return (self.sink)(Found::Bad(entry.at, invalid.to_string())).map_err(Stop::Sink);
        }
        let is_own = !matches!(&entry.body, Body::Message(message, _) if message.role != "user");
        if is_own && !entry.user.is_empty() && self.survey.users.len() < USERS_NOTED {
            self.survey.users.insert(entry.user.clone());
        }
        if let Body::Exported(record) = &entry.body {
            match &record.record {
                Some(Record::Header(_)) => self.open_export = Some(entry.at.clone()),
                Some(Record::End(_)) => self.open_export = None,
                _ => {}
            }
        }
        self.survey.entries += 1;
        (self.sink)(Found::Entry(Box::new(entry))).map_err(Stop::Sink)
    }
}

/// One entry that the daemon refuses would cost all the others in its request.
fn check(entry: &Entry) -> Result<(), Invalid> {
    ProjectId::optional(&entry.project)?;
    SessionId::optional(&entry.session)?;
    limits::NAME.check("user_id", entry.user.len())?;
    let check_labels = |labels: &HashMap<String, String>| {
        limits::METADATA_ENTRIES.check("metadata", labels.len())?;
        limits::METADATA.check("metadata", labels.iter().map(|(key, value)| key.len() + value.len()).sum())
    };
    match &entry.body {
        Body::Message(message, _) => {
            MessageId::new(&message.id)?;
            wire::read::moment(&message.time, "time")?;
            limits::MESSAGE.check("content", message.content.len())?;
            limits::NAME.check("name", message.name.len()).and(check_labels(&message.metadata))
        }
        Body::Memory(memory) => {
            Memory::check_content(&memory.content)?;
            limits::NAME.check("speaker", memory.speaker.len())?;
            wire::read::memory(memory.clone()).map(drop)
        }
        Body::Exported(record) => wire::import::record(record.as_ref().clone()).map(drop),
    }
}

fn remembered<K: Hash + Eq, V: Default>(table: &mut HashMap<K, V>, key: K) -> &mut V {
    if table.len() == REMEMBERED {
        table.clear();
    }
    table.entry(key).or_default()
}

/// Stored ids depend on this and on [`fingerprint`], so a change would make a second run repeat everything.
fn hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0])
}

fn fingerprint(turn: &Turn) -> u64 {
    let time = turn.time.as_ref().map(|time| time.stable.to_string()).unwrap_or_default();
    hash([&time, turn.role.as_str(), &turn.name, &turn.content, &turn.tool_results])
}
