//! What an LLM has written, each line with the sentences and memories that it rests on.

use jiff::Timestamp;
use recalld_core::{
    id::{ItemId, ProjectId},
    item::Item,
    memory::{Memory, Status, Tier},
    message::{Message, Passage},
    scope::Place,
};
use serde::{Deserialize, Serialize};

use crate::draft::Draft;

/// What a note is about.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// One version of a memory, which is the note's only line.
    Wording(ItemId),
    /// A session, which it sums up.
    Session(Place),
    /// The user, as seen from a project or from none.
    Profile(Option<ProjectId>),
}

/// The parts of the profile that an LLM writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// How the user likes to be answered.
    Communication,
    /// Who they are.
    Background,
    /// How they choose.
    Decisions,
    /// What they have had to put right.
    Misunderstandings,
}

/// What an LLM has written on one subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// What it is about.
    pub subject: Subject,
    /// Those that are outdated too.
    pub lines: Vec<Line>,
    /// `None` for a session with turns that no summary covers.
    pub written_at: Option<Timestamp>,
    /// The session's latest turns that were queued for the LLM. A summary is made of these alone.
    pub turns: Vec<ItemId>,
}

/// One statement of a note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The words.
    pub text: String,
    /// Its part, if it is of a profile.
    pub aspect: Option<Aspect>,
    /// What it rests on.
    pub grounds: Vec<Ground>,
}

/// A passage of a message, or a wording of a memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ground {
    /// The message or the memory.
    pub id: ItemId,
    /// Of the words.
    pub hash: u64,
    /// Whether what rests on it shares its status anyway, so that only erasure or an edit matters.
    pub is_own: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Holds,
    /// It is still stored, and is outdated, hidden or corrected.
    Changed,
    Erased,
}

fn hash(text: &str) -> u64 {
    u64::from_le_bytes(blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0])
}

impl Ground {
    pub(crate) fn on_passage(message: &Message, passage: &Passage) -> Self {
        Self { id: message.id, hash: hash(&message.content[passage.span.clone()]), is_own: false }
    }

    pub(crate) fn on_memory(memory: &Memory) -> Self {
        Self { id: memory.id, hash: hash(memory.content()), is_own: false }
    }

    pub(crate) fn own(self) -> Self {
        Self { is_own: true, ..self }
    }

    pub(crate) fn passage<'a>(&self, message: &'a Message) -> Option<&'a Passage> {
        message.passages.iter().find(|passage| hash(&message.content[passage.span.clone()]) == self.hash)
    }

    pub(crate) fn standing(&self, draft: &Draft) -> Standing {
        let holds = draft.get(self.id).and_then(|item| match item {
            Item::Message(message) => self.passage(message).map(|it| self.is_own || is_open(draft, message, it)),
            Item::Memory(memory) => memory.versions().rfind(|version| hash(&version.content) == self.hash).map(|it| {
                let is_corrected = it.content != memory.content() && memory.edited_at.is_some();
                let lasts = memory.status(draft.now) == Status::Active && memory.tier != Tier::Working;
                !is_corrected && (self.is_own || lasts)
            }),
        });
        holds.map_or(Standing::Erased, |holds| if holds { Standing::Holds } else { Standing::Changed })
    }
}

/// Whether a passage may be shown to an LLM, and built on: it is not hidden, replaced or corrected.
pub(crate) fn is_open(draft: &Draft, message: &Message, passage: &Passage) -> bool {
    passage.links().filter_map(|id| draft.memory(id)).all(|memory| {
        !memory.hides_sources(draft.now)
            && memory.current.status != Status::Superseded
            && memory.edited_at < Some(message.recorded_at)
    })
}

impl Note {
    pub(crate) fn new(subject: Subject, lines: Vec<Line>, now: Timestamp) -> Self {
        Self { subject, lines, written_at: Some(now), turns: Vec::new() }
    }

    /// The lines whose every ground holds now.
    pub(crate) fn current(&self, draft: &Draft) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.grounds.iter().all(|ground| ground.standing(draft) == Standing::Holds))
    }

    /// Drops the lines that rest on anything erased, and says whether there were any.
    pub(crate) fn drop_erased(&mut self, draft: &Draft) -> bool {
        let is_erased = |line: &mut Line| line.grounds.iter().any(|it| it.standing(draft) == Standing::Erased);
        self.lines.extract_if(.., is_erased).count() > 0
    }

    pub(crate) fn cited(&self) -> impl Iterator<Item = ItemId> {
        let worded = if let Subject::Wording(id) = self.subject { Some(id) } else { None };
        self.lines.iter().flat_map(|line| &line.grounds).map(|ground| ground.id).chain(worded)
    }

    pub(crate) fn bytes(&self) -> usize {
        let lines = self.lines.iter().map(|line| 64 + line.text.len() + 64 * line.grounds.len());
        256 + 8 * self.turns.len() + lines.sum::<usize>()
    }
}
