//! What an operation reports.

use recalld_core::{
    id::{ItemId, MessageId},
    item::{Item, Kind},
    memory::{Action, Memory, Status},
    reconcile,
    text::mostly_chinese,
};

/// What happened to one item.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What happened.
    pub action: Action,
    /// To which kind of item.
    pub kind: Kind,
    /// To which item, if one is or was stored.
    pub id: Option<ItemId>,
    /// The message that it concerns or came from.
    pub message_id: Option<MessageId>,
    /// A memory's words, or a sentence. Empty for a whole message.
    pub content: String,
    /// Why.
    pub reason: &'static str,
    /// The memory that replaced or absorbed it.
    pub other: Option<ItemId>,
}

impl Change {
    pub(crate) fn of(action: Action, item: &Item, reason: &'static str) -> Self {
        Self {
            action,
            kind: item.kind(),
            id: Some(item.id()),
            message_id: item.message().map(|message| message.message_id.clone()),
            content: item.memory().map(Memory::content).unwrap_or_default().to_owned(),
            reason,
            other: item.memory().and_then(|memory| memory.superseded_by),
        }
    }

    pub(crate) fn skipped(kind: Kind, message_id: Option<MessageId>, content: &str, reason: &'static str) -> Self {
        Self { action: Action::Skipped, kind, id: None, message_id, content: content.to_owned(), reason, other: None }
    }
}

/// A yes-or-no question for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    /// The memory that it is about.
    pub id: ItemId,
    /// In the memory's language.
    pub text: String,
    /// The memory that a no would supersede. If none, a yes makes the memory active.
    pub earlier: Option<ItemId>,
}

impl Question {
    /// What is still to be asked about `memory`. `find` looks up another of the user's memories.
    pub(crate) fn about<'a>(memory: &Memory, find: impl Fn(ItemId) -> Option<&'a Memory>) -> Option<Self> {
        let (id, content) = (memory.id, memory.content());
        if memory.current.status == Status::Pending {
            let text = if mostly_chinese(content) {
                format!("要我记住这一点吗？“{content}”")
            } else {
                format!("Shall I remember this? \"{content}\"")
            };
            return Some(Self { id, text, earlier: None });
        }
        let earlier = find(memory.doubts?).filter(|earlier| earlier.current.status == Status::Active)?;
        Some(Self { id, text: reconcile::question(earlier.content(), content), earlier: Some(earlier.id) })
    }
}
