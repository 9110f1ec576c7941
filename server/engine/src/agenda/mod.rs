//! A user's records besides their items: work that waits, work that failed, and what an LLM has written.
//!
//! Each is a record of its own, committed with the write that caused it. So it survives a crash, is done once, and
//! costs an Ingest no second sync. `tasks` queues work for the LLM, and `notes` ties its words to their sources.

mod notes;
mod tasks;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

pub use notes::{Aspect, Ground, Line, Note, Subject};
pub(crate) use notes::{Standing, is_open};
use recalld_core::id::ItemId;
use recalld_store::RecordKey;
use serde::{Deserialize, Serialize};
pub use tasks::{Failed, Pending, Refine, Work};
pub(crate) use tasks::{Task, allows_llm, end_session, enqueue};

use crate::ingest::Deferred;

/// The names of its variants, and of their fields, are part of the data format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Paper {
    Deferred(Arc<Deferred>),
    Task(Task),
    /// A task that was given up, and why. Its `since` is when.
    Failure(Task, String),
    Note(Note),
}

/// Each map is in the order of filing.
#[derive(Default)]
pub(crate) struct Agenda {
    pub deferred: BTreeMap<RecordKey, Arc<Deferred>>,
    pub tasks: BTreeMap<RecordKey, Task>,
    pub failures: BTreeMap<RecordKey, (Task, String)>,
    pub notes: BTreeMap<RecordKey, Note>,
    /// The summary of each session, and the profile of each project.
    by_subject: HashMap<Subject, RecordKey>,
    citing: BTreeSet<(ItemId, RecordKey)>,
    pub bytes: usize,
}

impl Paper {
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Deferred(_) | Self::Task(_))
    }
}

impl Agenda {
    /// Puts `paper` in the place of whatever is under `key`.
    pub fn set(&mut self, key: RecordKey, paper: Option<Paper>) {
        self.bytes -= self.deferred.remove(&key).map_or(0, |request| request.bytes());
        self.bytes -= self.tasks.remove(&key).map_or(0, |_| Task::BYTES);
        self.failures.remove(&key);
        if let Some(note) = self.notes.remove(&key) {
            self.bytes -= note.bytes();
            self.by_subject.remove(&note.subject);
            note.cited().for_each(|id| _ = self.citing.remove(&(id, key)));
        }
        match paper {
            None => {}
            Some(Paper::Deferred(request)) => {
                self.bytes += request.bytes();
                self.deferred.insert(key, request);
            }
            Some(Paper::Task(task)) => {
                self.bytes += Task::BYTES;
                self.tasks.insert(key, task);
            }
            Some(Paper::Failure(task, reason)) => _ = self.failures.insert(key, (task, reason)),
            Some(Paper::Note(note)) => {
                self.bytes += note.bytes();
                if !matches!(note.subject, Subject::Wording(_)) {
                    self.by_subject.insert(note.subject.clone(), key);
                }
                self.citing.extend(note.cited().map(|id| (id, key)));
                self.notes.insert(key, note);
            }
        }
    }

    /// The number of deferred requests and tasks.
    pub fn work(&self) -> usize {
        self.deferred.len() + self.tasks.len()
    }

    pub fn is_work(&self, key: RecordKey) -> bool {
        self.deferred.contains_key(&key) || self.tasks.contains_key(&key)
    }

    pub fn has(&self, key: RecordKey) -> bool {
        self.is_work(key) || self.failures.contains_key(&key) || self.notes.contains_key(&key)
    }

    pub fn note_on(&self, subject: &Subject) -> Option<(RecordKey, &Note)> {
        self.by_subject.get(subject).map(|key| (*key, &self.notes[key]))
    }

    /// The notes that rest on an item.
    pub fn citing(&self, id: ItemId) -> impl Iterator<Item = RecordKey> {
        self.citing.range((id, RecordKey::MIN)..=(id, RecordKey::MAX)).map(|&(_, key)| key)
    }
}
