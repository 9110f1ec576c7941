//! Which source gave which part of a memory, so that Forget can take one source's part out and leave the rest.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Memory, Status};
use crate::{
    id::{ItemId, SessionId},
    message::Metadata,
};

/// Past this many, the earliest session's witness is dropped.
const MOST_WITNESSES: usize = 64;

/// Where a memory's words came from, so that forgetting that message or session can take them back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The session of the request that brought them.
    pub session: Option<SessionId>,
    /// The message, unless a caller gave them outright.
    pub message: Option<ItemId>,
    /// When they were said.
    pub time: Timestamp,
}

/// A memory's words and status after one change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The words.
    pub content: String,
    /// Where they came from.
    pub origin: Origin,
    /// Whether it held.
    pub status: Status,
    /// The change.
    pub action: Action,
    /// The memory's revision after the change.
    pub revision: u32,
    /// When the change was made.
    pub recorded_at: Timestamp,
}

/// A memory as one source worded it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The words.
    pub content: String,
    /// The source.
    pub origin: Origin,
}

impl Memory {
    /// Notes a source that has no stored sentence. A session's later words stand for its earlier ones.
    pub fn vouch(&mut self, witness: Witness) {
        let Origin { session, message, .. } = &witness.origin;
        self.witnesses.retain(|known| known.origin.session != *session || known.origin.message != *message);
        self.witnesses.push(witness);
        if self.witnesses.len() > MOST_WITNESSES {
            let earliest = self.witnesses.iter().position(|known| known.origin.session.is_some());
            self.witnesses.remove(earliest.unwrap_or(0));
        }
    }

    /// Takes `labels` over its own, if all fit within the limits. `origin` says where each key came from.
    pub fn label<'a>(&mut self, labels: &Metadata, origin: impl Fn(&str) -> Option<&'a Origin>) {
        for key in self.metadata.update(labels) {
            self.labelled_by.remove(&key);
            self.labelled_by.extend(origin(&key).map(|origin| (key, origin.clone())));
        }
    }

    /// Every source that some part of it came from, with repeats.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        let worded = self.versions().map(|version| &version.origin);
        let witnessed = self.witnesses.iter().map(|witness| &witness.origin);
        worded.chain(witnessed).chain(self.labelled_by.values()).chain(&self.slotted_by)
    }

    /// Drops the earlier versions, witnesses, slot and labels that came from erased sources. Gives the labels' keys.
    pub fn disown(&mut self, is_erased: impl Fn(&Origin) -> bool) -> Vec<String> {
        self.history.retain(|version| !is_erased(&version.origin));
        self.witnesses.retain(|witness| !is_erased(&witness.origin));
        if self.slotted_by.take_if(|origin| is_erased(origin)).is_some() {
            (self.slot, self.slot_given) = (None, false);
        }
        let keys: Vec<_> = self.labelled_by.extract_if(.., |_, origin| is_erased(origin)).map(|(key, _)| key).collect();
        self.metadata = self.metadata.only(|key| !keys.iter().any(|dropped| dropped == key));
        keys
    }
}
