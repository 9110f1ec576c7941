//! Reads other products' files, and recalld's own export, as entries to send to a daemon.
//!
//! `source` opens a file or a zip's members as text. `split` or `table` cuts that into records, one at a time, so
//! memory does not grow with the file. `record` tells each one's format by its content, and `filing` gives what it
//! holds a session and an id that are the same at every run.

mod chats;
mod columns;
mod filing;
mod memories;
mod messages;
mod record;
mod source;
mod split;
mod table;
#[cfg(test)]
mod tests;
mod times;

use std::{
    collections::{BTreeSet, HashMap},
    fmt, io,
    sync::Arc,
};

pub(crate) use columns::{Field, named_column};
use encoding_rs::Encoding;
use jiff::{Timestamp, tz::TimeZone};
use recalld_core::message::Role;
pub(crate) use source::Source;
pub(crate) use times::DateOrder;
use times::Time;

use crate::proto::{ExportRecord, NewMemory, NewMessage};

/// What a file cannot say of itself.
#[derive(Clone)]
pub(crate) struct Options {
    /// Of a file with no byte-order mark. The default is UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// Of times with no offset.
    pub zone: TimeZone,
    pub date_order: Option<DateOrder>,
    /// A table's headers, where they are not among the known ones.
    pub columns: Vec<(Field, String)>,
    /// For every entry.
    pub project: String,
    /// For the entries that name no session.
    pub session: String,
}

/// Where in a file something is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Position {
    file: Arc<str>,
    /// From 1, or 0 for the whole file.
    line: u64,
    /// Its place in a JSON list, from 1.
    record: Option<u64>,
    /// Which part of the record.
    part: String,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = (self.line > 0).then(|| format!("line {}", self.line));
        let record = self.record.map(|record| format!("record {record}"));
        let part = (!self.part.is_empty()).then(|| self.part.clone());
        f.write_str(&self.file)?;
        [line, record, part].into_iter().flatten().try_for_each(|it| write!(f, ", {it}"))
    }
}

/// One thing to store, which has passed the daemon's own checks.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub at: Position,
    /// Whose it is by the file's account. Empty if that does not say.
    pub user: String,
    pub project: String,
    pub session: String,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Body {
    Message(NewMessage, Option<Timestamp>),
    Memory(NewMemory),
    Exported(Box<ExportRecord>),
}

/// What reading gives, in the file's order.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Found {
    Entry(Box<Entry>),
    /// What cannot be read, and why.
    Bad(Position, String),
}

/// What a reading has learnt of the whole file.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub formats: BTreeSet<&'static str>,
    pub entries: u64,
    /// Messages and memories that are hidden, empty, withdrawn, or on a branch that was left.
    pub passed_over: u64,
    /// The first few users that it names.
    pub users: BTreeSet<String>,
    /// The order that its dates show, unless they show none or both.
    pub date_order: Option<DateOrder>,
    /// The first date that reads both ways.
    pub ambiguous_date: Option<(Position, String)>,
    /// For whoever imports it.
    pub notes: Vec<String>,
}

/// Why a file is not read to its end.
enum Stop {
    File(String),
    Sink(anyhow::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::File(format!("cannot be read to its end: {error}"))
    }
}

/// What one record holds, in the file's own terms.
#[derive(Default)]
struct Parsed {
    format: &'static str,
    user: String,
    project: String,
    session: String,
    /// Whether it is a whole conversation, and not a turn among others.
    is_whole: bool,
    items: Vec<Result<Item, String>>,
    passed_over: usize,
}

enum Item {
    Turn(Turn),
    Memory(NewMemory),
    Exported(Box<ExportRecord>),
}

#[derive(Clone)]
struct Turn {
    id: String,
    role: Role,
    name: String,
    content: String,
    tool_results: String,
    time: Option<Time>,
    labels: HashMap<String, String>,
}

impl Turn {
    fn new(id: String, role: Role, content: String, time: Option<Time>) -> Self {
        Self { id, role, name: String::new(), content, tool_results: String::new(), time, labels: HashMap::new() }
    }
}
