//! A turn of a conversation, as it was said.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    credentials,
    id::{ItemId, MessageId},
    invalid::Invalid,
    limits,
    memory::Origin,
    scope::Place,
    vector::Vector,
};

/// Who produced a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A person. Only these turns are mined for memories.
    User,
    /// The model.
    Assistant,
    /// The application's instructions to the model.
    System,
    /// The result of a tool call.
    Tool,
}

impl Role {
    /// Reads a role as chat APIs and agent frameworks spell it.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        match text.trim().to_ascii_lowercase().as_str() {
            "user" | "human" => Ok(Self::User),
            "assistant" | "ai" | "model" => Ok(Self::Assistant),
            "system" | "developer" => Ok(Self::System),
            "tool" | "function" => Ok(Self::Tool),
            _ => Err(Invalid::new("role", "must be one of user, assistant, system and tool")),
        }
    }

    /// The usual spelling.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
            Self::Tool => "tool",
        }
    }
}

/// The caller's own labels on an item.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Metadata(BTreeMap<String, String>);

impl Metadata {
    /// Takes labels within the limits, and masks the credentials in them.
    pub fn new(entries: impl IntoIterator<Item = (String, String)>) -> Result<Self, Invalid> {
        let given = Self(BTreeMap::from_iter(entries));
        given.check()?;
        Ok(Self(given.0.iter().map(|(key, value)| masked(key, value)).collect()))
    }

    fn check(&self) -> Result<(), Invalid> {
        limits::METADATA_ENTRIES.check("metadata", self.0.len())?;
        limits::METADATA.check("metadata", self.bytes())
    }

    /// Whether every entry of `wanted` is here.
    pub fn includes(&self, wanted: &Self) -> bool {
        wanted.0.iter().all(|(key, value)| self.0.get(key) == Some(value))
    }

    /// Takes the entries of `newer` over its own, if all fit within the limits, and gives the keys that changed.
    pub fn update(&mut self, newer: &Self) -> Vec<String> {
        let both = Self(self.entries().chain(newer.entries()).collect());
        if both.check().is_err() {
            return Vec::new();
        }
        let before = std::mem::replace(self, both);
        newer.entries().filter(|(key, value)| before.0.get(key) != Some(value)).map(|(key, _)| key).collect()
    }

    /// The entries whose keys are `wanted`.
    #[must_use]
    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        Self(self.entries().filter(|(key, _)| wanted(key)).collect())
    }

    /// The entries, in key order.
    pub fn entries(&self) -> impl Iterator<Item = (String, String)> + '_ {
        self.0.iter().map(|(key, value)| (key.clone(), value.clone()))
    }

    /// The size of the keys and values together.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(key, value)| key.len() + value.len()).sum()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The value is read after its key, since a key such as `password` may be all that gives it away.
fn masked(key: &str, value: &str) -> (String, String) {
    let (key, value) = (credentials::mask(key), credentials::mask(value));
    let label = format!("{key}: ");
    let value = credentials::mask(&format!("{label}{value}")).strip_prefix(&label).unwrap_or(&value).to_owned();
    (key.into_owned(), value)
}

/// A stretch of an item's text that is searched as one: a sentence, or a few.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    /// Its bytes in the item's content.
    pub span: Range<usize>,
    /// Its embedding.
    pub vector: Vector,
    /// The memories that it is a source of. It shares their fate: outdated, hidden or erased.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<ItemId>,
    /// The withdrawn or outdated memories that it repeats, as an echo or a request to forget. It shares their fate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<ItemId>,
}

impl Passage {
    /// A passage that is tied to no memory.
    pub fn new(span: Range<usize>, vector: Vector) -> Self {
        Self { span, vector, states: Vec::new(), mentions: Vec::new() }
    }

    /// The memories that it states or mentions.
    pub fn links(&self) -> impl Iterator<Item = ItemId> + '_ {
        self.states.iter().chain(&self.mentions).copied()
    }
}

/// A stored turn. The names of its fields are part of the data format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The daemon's id.
    pub id: ItemId,
    /// The caller's id.
    pub message_id: MessageId,
    /// Where it was said.
    pub place: Place,
    /// Who produced it.
    pub role: Role,
    /// The speaker's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// The text, with credentials masked and forgotten sentences taken out.
    pub content: String,
    /// When it was said.
    pub time: Timestamp,
    /// The speaker's offset from UTC then, in seconds. It decides which day "yesterday" was.
    pub utc_offset: i32,
    /// When it was stored.
    pub recorded_at: Timestamp,
    /// The caller's labels.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// A keyed hash of its place, id and content as they were sent, by which a replay is known.
    pub digest: u128,
    /// Its searchable stretches, in order.
    pub passages: Vec<Passage>,
}

impl Message {
    /// Itself, as the source of a memory.
    pub fn origin(&self) -> Origin {
        Origin { session: self.place.session.clone(), message: Some(self.id), time: self.time }
    }

    /// The passages that are a source of `memory`.
    pub fn stating(&self, memory: ItemId) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(move |passage| passage.states.contains(&memory))
    }

    /// Adds `memory` to one of the lists of each passage that overlaps `span`.
    pub fn link(&mut self, span: &Range<usize>, memory: ItemId, list: fn(&mut Passage) -> &mut Vec<ItemId>) {
        let overlapping =
            self.passages.iter_mut().filter(|passage| passage.span.start < span.end && span.start < passage.span.end);
        overlapping.map(list).filter(|list| !list.contains(&memory)).for_each(|list| list.push(memory));
    }
}
