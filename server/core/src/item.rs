//! A message or a memory, and the filters that choose among them.

use jiff::{Timestamp, civil::Date, tz::Offset};

use crate::{
    id::ItemId,
    memory::{Category, Memory, Tier},
    message::{Message, Metadata, Passage, Role},
    scope::Place,
};

/// The two kinds of item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A statement.
    Memory,
    /// A turn.
    Message,
}

/// Anything that can be recalled.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// A turn.
    Message(Box<Message>),
    /// A statement.
    Memory(Box<Memory>),
}

macro_rules! either {
    ($item:expr, $it:ident => $value:expr) => {
        match $item {
            Item::Message($it) => $value,
            Item::Memory($it) => $value,
        }
    };
}

impl Item {
    /// The daemon's id.
    pub fn id(&self) -> ItemId {
        either!(self, it => it.id)
    }

    /// Its project and session.
    pub fn place(&self) -> &Place {
        either!(self, it => &it.place)
    }

    /// When it was first said.
    pub fn time(&self) -> Timestamp {
        either!(self, it => it.time)
    }

    /// The speaker's offset from UTC then, in seconds.
    pub fn utc_offset(&self) -> i32 {
        either!(self, it => it.utc_offset)
    }

    /// The day on which it was said, where it was said.
    pub fn day(&self) -> Date {
        offset(self.utc_offset()).to_datetime(self.time()).date()
    }

    /// The speaker's name.
    pub fn speaker(&self) -> Option<&str> {
        either!(self, it => it.speaker.as_deref())
    }

    /// The caller's labels.
    pub fn metadata(&self) -> &Metadata {
        either!(self, it => &it.metadata)
    }

    /// Its searchable stretches.
    pub fn passages(&self) -> &[Passage] {
        either!(self, it => &it.passages)
    }

    /// Its text.
    pub fn content(&self) -> &str {
        match self {
            Self::Message(message) => &message.content,
            Self::Memory(memory) => memory.content(),
        }
    }

    /// Who produced it. A memory is always the user's.
    pub fn role(&self) -> Role {
        self.message().map_or(Role::User, |message| message.role)
    }

    /// Which kind it is.
    pub fn kind(&self) -> Kind {
        if self.memory().is_some() { Kind::Memory } else { Kind::Message }
    }

    /// The message, if it is one.
    pub fn message(&self) -> Option<&Message> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }

    /// The memory, if it is one.
    pub fn memory(&self) -> Option<&Memory> {
        if let Self::Memory(memory) = self { Some(memory) } else { None }
    }
}

/// A stored offset from UTC.
pub fn offset(seconds: i32) -> Offset {
    Offset::from_seconds(seconds).unwrap_or(Offset::UTC)
}

/// Narrows a recall or a listing. The default passes all that the request's place sees.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    /// Only this kind.
    pub kind: Option<Kind>,
    /// Only memories in one of these categories, unless it is empty.
    pub categories: Vec<Category>,
    /// Only items with all of these labels.
    pub metadata: Metadata,
    /// Only items said at or after this time.
    pub since: Option<Timestamp>,
    /// Only items said before this time.
    pub until: Option<Timestamp>,
    /// Items of every project.
    pub all_projects: bool,
}

impl Filter {
    /// Whether a request made at `place` may be given `item`. Only its own session sees a working memory.
    pub fn passes(&self, place: &Place, item: &Item) -> bool {
        let memory = item.memory();
        (self.all_projects || place.sees(item.place()))
            && memory.is_none_or(|memory| memory.tier != Tier::Working || memory.place == *place)
            && self.kind.is_none_or(|kind| kind == item.kind())
            && (self.categories.is_empty() || memory.is_some_and(|memory| self.categories.contains(&memory.category)))
            && self.since.is_none_or(|since| memory.map_or(item.time(), |memory| memory.confirmed_at) >= since)
            && self.until.is_none_or(|until| item.time() < until)
            && item.metadata().includes(&self.metadata)
    }
}
