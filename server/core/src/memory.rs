//! One self-contained statement that is worth knowing later.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    id::{ItemId, SessionId},
    invalid::Invalid,
    limits,
    message::{Metadata, Passage},
    scope::Place,
};

/// What kind of thing a memory says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// A taste or a habit.
    Preference,
    /// Something true of the user, their people or their work.
    Fact,
    /// Something that must or must not happen: an allergy, a budget, a requirement.
    Constraint,
    /// A choice that was made.
    Decision,
    /// A promise, a plan or a to-do.
    Commitment,
    /// How the assistant should always behave.
    Instruction,
}

/// How long a memory is meant to last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// For one session's task only.
    Working,
    /// Inferred, and heard in one session.
    Provisional,
    /// Asked for, or heard in two sessions.
    LongTerm,
}

/// The part of a session's board that a working memory stands in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// What the session is for.
    Task,
    /// What the result must satisfy.
    Constraint,
    /// What was chosen.
    Decision,
    /// What is still to be done.
    Todo,
    /// What was turned down.
    Rejected,
}

/// What a memory is about, such as where the user's sister lives.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    /// Whose attribute it is: `self`, `sister`, `backend`.
    pub subject: String,
    /// Which attribute: `residence`, `allergy`, `language`.
    pub attribute: String,
    /// Whether it holds many values at once. If not, a new value replaces the old.
    pub many: bool,
}

impl Slot {
    /// A caller's slot. Case and outer spaces make no difference, and an empty subject is the user.
    pub fn given(subject: &str, attribute: &str, many: bool) -> Result<Self, Invalid> {
        limits::NAME.check("slot.subject", subject.len())?;
        limits::NAME.check("slot.attribute", attribute.len())?;
        let (subject, attribute) = (subject.trim().to_lowercase(), attribute.trim().to_lowercase());
        if attribute.is_empty() {
            return Err(Invalid::new("slot.attribute", "is blank; name what the memory is about, such as residence"));
        }
        Ok(Self { subject: if subject.is_empty() { "self".into() } else { subject }, attribute, many })
    }
}

/// Whether a memory holds now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It holds.
    Active,
    /// It awaits the user's yes.
    Pending,
    /// Something newer replaced it.
    Superseded,
    /// It is recalled only on request.
    Archived,
}

/// What can happen to an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// It was stored.
    Added,
    /// Nothing was stored.
    Skipped,
    /// It was said again.
    Reinforced,
    /// It took another wording from the conversation.
    Revised,
    /// Something newer replaced it.
    Superseded,
    /// A caller changed it.
    Edited,
    /// It was made active.
    Restored,
    /// The user or a caller withdrew it.
    Retracted,
    /// Its date passed.
    Expired,
    /// The to-do was done, or its session ended.
    Finished,
    /// It was unimportant and unused, or over the cap.
    AgedOut,
    /// It said the same as another memory.
    Merged,
    /// It is gone for good.
    Erased,
    /// A sentence of the message is gone for good.
    Redacted,
}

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
    /// How long it is meant to last.
    pub tier: Tier,
    /// Its part of the board.
    pub section: Option<Section>,
    /// Whether it is exempt from ageing.
    pub pinned: bool,
    /// The caller's labels.
    pub metadata: Metadata,
    /// The sessions that vouch for it with no stored message: it was given outright, or the message was not kept.
    pub given_in: BTreeSet<Option<SessionId>>,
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

/// Past this many, a memory no longer tracks which session vouches for it, and outlives them all.
const MOST_SESSIONS: usize = 64;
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

    /// Takes in all that `same`, which says the same, adds to it, apart from its words.
    pub fn absorb(&mut self, same: &Self) {
        let heard_again = same.place.session != self.place.session && self.tier.min(same.tier) == Tier::Provisional;
        self.tier = if heard_again { Tier::LongTerm } else { self.tier.max(same.tier) };
        self.section = same.section.or(self.section).filter(|_| self.tier == Tier::Working);
        if same.time < self.time {
            (self.time, self.utc_offset) = (same.time, same.utc_offset);
        }
        if same.slot_given {
            (self.slot, self.slot_given) = (same.slot.clone(), true);
        }
        same.given_in.iter().for_each(|session| self.vouch(session.clone()));
        self.metadata.update(&same.metadata);
        self.confirmed_at = self.confirmed_at.max(same.confirmed_at);
        self.confidence = self.confidence.max(same.confidence);
        self.importance = self.importance.max(same.importance);
        self.pinned |= same.pinned;
        self.expires_at = same.expires_at.or(self.expires_at);
        self.revision += 1;
    }

    /// Notes that `session` vouches for it with no stored message.
    pub fn vouch(&mut self, session: Option<SessionId>) {
        self.given_in.insert(session.filter(|_| self.given_in.len() < MOST_SESSIONS));
    }
}
