//! One self-contained statement that is worth knowing later.

mod kinds;
mod provenance;

use std::collections::BTreeMap;

use jiff::Timestamp;
pub use kinds::{Action, Category, Section, Slot, Status, Tier};
pub use provenance::{Origin, Version, Witness};
use serde::{Deserialize, Serialize};

use crate::{
    id::ItemId,
    invalid::Invalid,
    limits,
    message::{Metadata, Passage},
    scope::Place,
};

/// A stored memory. The names of its fields are part of the data format.
///
/// The messages that said it point to it (see [`Passage::states`]), so it does not grow when it is repeated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The daemon's id.
    pub id: ItemId,
    /// Its project, and the session in which it was first heard.
    pub place: Place,
    /// Who said it, if they were named.
    pub speaker: Option<String>,
    /// Its words and status.
    pub current: Version,
    /// Its earlier words and statuses, oldest first.
    pub history: Vec<Version>,
    /// The searchable stretches of its words.
    pub passages: Vec<Passage>,
    /// Grows with each change, also those that add no version.
    pub revision: u32,
    /// What kind of thing it says.
    pub category: Category,
    /// From 1 to 5.
    pub importance: u8,
    /// From 0 to 1.
    pub confidence: f32,
    /// Why it was kept.
    pub reason: String,
    /// What it is about, if that is known.
    pub slot: Option<Slot>,
    /// Whether a caller set the slot, which then overrides every guess.
    pub slot_given: bool,
    /// The source that gave the slot, unless it is a guess or an update set it.
    pub slotted_by: Option<Origin>,
    /// How long it is meant to last.
    pub tier: Tier,
    /// Its part of the board.
    pub section: Option<Section>,
    /// Whether it is exempt from ageing.
    pub pinned: bool,
    /// The caller's labels.
    pub metadata: Metadata,
    /// Where each label came from, unless an update set it.
    pub labelled_by: BTreeMap<String, Origin>,
    /// Its sources that have no stored sentence: it was given outright, or the message is no longer kept.
    pub witnesses: Vec<Witness>,
    /// The digests of the requests that gave it under an id. A Forget logs them, since a backup may not have them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given_as: Vec<u128>,
    /// When it was first said.
    pub time: Timestamp,
    /// The speaker's offset from UTC then, in seconds.
    pub utc_offset: i32,
    /// When it was last said or confirmed.
    pub confirmed_at: Timestamp,
    /// When a caller last changed its words. What was said before then is outdated.
    pub edited_at: Option<Timestamp>,
    /// When it stopped being true.
    pub valid_until: Option<Timestamp>,
    /// The memory that replaced it.
    pub superseded_by: Option<ItemId>,
    /// An earlier memory that it may replace. The user has not yet been asked, or has not answered.
    pub doubts: Option<ItemId>,
    /// When it is to be archived.
    pub expires_at: Option<Timestamp>,
    /// When it was stored.
    pub recorded_at: Timestamp,
}

/// Past this many, the oldest versions after the first are dropped.
const MOST_VERSIONS: usize = 200;

impl Memory {
    /// Checks a caller's importance.
    pub fn importance(given: u32) -> Result<u8, Invalid> {
        u8::try_from(given)
            .ok()
            .filter(|n| (1..=5).contains(n))
            .ok_or_else(|| Invalid::new("importance", "must be from 1 to 5"))
    }

    /// Checks a caller's words.
    pub fn check_content(content: &str) -> Result<(), Invalid> {
        if content.trim().is_empty() {
            return Err(Invalid::new("content", "is blank; give the statement to remember"));
        }
        limits::MEMORY.check("content", content.len())
    }

    /// Its words.
    pub fn content(&self) -> &str {
        &self.current.content
    }

    /// Every version, oldest first.
    pub fn versions(&self) -> impl DoubleEndedIterator<Item = &Version> {
        self.history.iter().chain([&self.current])
    }

    /// The memory that replaced it, the one that replaced that, and so on. `find` looks one up.
    pub fn successors<'a>(&self, find: impl Fn(ItemId) -> Option<&'a Self>) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(self.superseded_by.and_then(&find), move |later| later.superseded_by.and_then(&find))
    }

    /// Its status at `now`. An expiry date counts at once, before upkeep records it.
    pub fn status(&self, now: Timestamp) -> Status {
        if self.has_expired(now) { Status::Archived } else { self.current.status }
    }

    /// Whether it is recorded as active although its date has passed.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.current.status == Status::Active && self.expires_at.is_some_and(|expiry| expiry <= now)
    }

    /// Its status at a past time. What was withdrawn was never true.
    pub fn status_as_of(&self, then: Timestamp) -> Status {
        let withdrawn = matches!(self.current.action, Action::Retracted | Action::Merged);
        match self.valid_until {
            Some(end) if then < end && !withdrawn => Status::Active,
            _ => self.status(then),
        }
    }

    /// Its words at a past time.
    pub fn content_as_of(&self, then: Timestamp) -> &str {
        let first = self.history.first().unwrap_or(&self.current);
        &self.versions().rfind(|version| version.origin.time <= then).unwrap_or(first).content
    }

    /// Whether the words that it came from are kept out of recall along with it.
    pub fn hides_sources(&self, now: Timestamp) -> bool {
        match self.current.status {
            Status::Pending => true,
            Status::Archived => matches!(self.current.action, Action::Retracted | Action::Expired),
            Status::Active | Status::Superseded => self.has_expired(now),
        }
    }

    /// Starts a new version with the given status.
    pub fn record(&mut self, action: Action, status: Status, now: Timestamp) {
        self.revision += 1;
        let next = Version { status, action, revision: self.revision, recorded_at: now, ..self.current.clone() };
        self.history.push(std::mem::replace(&mut self.current, next));
        if self.history.len() > MOST_VERSIONS {
            self.history.remove(1);
        }
    }

    /// Starts a new version with other words.
    pub fn reword(&mut self, action: Action, words: (String, Vec<Passage>), origin: Origin, now: Timestamp) {
        self.record(action, self.current.status, now);
        (self.current.content, self.passages) = words;
        self.current.origin = origin;
    }

    /// Marks it as replaced by `successor` from `time` on.
    pub fn supersede(&mut self, successor: ItemId, time: Timestamp, now: Timestamp) {
        self.record(Action::Superseded, Status::Superseded, now);
        (self.superseded_by, self.valid_until, self.doubts) = (Some(successor), Some(time), None);
    }

    /// Archives it for the given cause.
    pub fn archive(&mut self, cause: Action, now: Timestamp) {
        self.record(cause, Status::Archived, now);
        self.valid_until = if cause == Action::Expired { self.expires_at } else { self.valid_until.or(Some(now)) };
        self.doubts = None;
    }

    /// Makes it active, whatever it was.
    pub fn restore(&mut self, now: Timestamp) {
        self.record(Action::Restored, Status::Active, now);
        (self.superseded_by, self.valid_until, self.confirmed_at) = (None, None, now);
        self.expires_at = self.expires_at.filter(|expiry| *expiry > now);
    }

    /// Makes a pending memory active and long-term. It still dates from when it was said.
    pub fn approve(&mut self, now: Timestamp) {
        self.record(Action::Restored, Status::Active, now);
        self.tier = Tier::LongTerm;
    }

    /// Takes in all that `same`, which says the same, adds to it, apart from its words.
    pub fn absorb(&mut self, same: &Self) {
        let heard_again = same.place.session != self.place.session && self.tier.min(same.tier) == Tier::Provisional;
        self.tier = if heard_again { Tier::LongTerm } else { self.tier.max(same.tier) };
        self.section = same.section.or(self.section).filter(|_| self.tier == Tier::Working);
        if same.time < self.time {
            (self.time, self.utc_offset) = (same.time, same.utc_offset);
        }
        if same.slot_given && !(self.slot_given && self.slot == same.slot) {
            (self.slot, self.slot_given, self.slotted_by) = (same.slot.clone(), true, same.slotted_by.clone());
        }
        same.witnesses.iter().for_each(|witness| self.vouch(witness.clone()));
        self.label(&same.metadata, |key| same.labelled_by.get(key));
        self.confirmed_at = self.confirmed_at.max(same.confirmed_at);
        self.confidence = self.confidence.max(same.confidence);
        self.importance = self.importance.max(same.importance);
        self.pinned |= same.pinned;
        self.expires_at = same.expires_at.or(self.expires_at);
        self.revision += 1;
    }
}
