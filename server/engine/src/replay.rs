//! Knows what was sent before, so that sending it again neither repeats it nor undoes a Forget.

use blake3::Hash;
use recalld_core::{
    id::{ItemId, MessageId},
    memory::Memory,
    message::Message,
    scope::Place,
};

use crate::{holdings::Holdings, record::Account};

/// Starts the ids that the daemon makes for the turns of a prompt.
pub(crate) const NAMED_TURN: &str = "turn-";

/// Stored digests depend on this, so it is part of the data format.
pub(crate) fn hash(parts: [&str; 5]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize()
}

/// Of what a caller sent under `id`. `kind` is a message's role, or `memory`.
pub(crate) fn of_sent(place: &Place, id: &MessageId, kind: &str, content: &str) -> Hash {
    let project = place.project.as_ref().map_or("", |id| id.as_str());
    hash([project, place.session.as_ref().map_or("", |id| id.as_str()), id.as_str(), kind, content])
}

/// Of a message as it now stands.
pub(crate) fn of_message(message: &Message) -> Hash {
    of_sent(&message.place, &message.message_id, message.role.as_str(), &message.content)
}

/// Of whatever is sent under `id`. It stands for an imported message whose first wording was partly erased.
pub(crate) fn of_any_wording(place: &Place, id: &MessageId) -> Hash {
    of_sent(place, id, "", "")
}

/// Of a turn whose id the daemon made, in any session. Such an id says where in which conversation it was said.
pub(crate) fn of_named_turn(id: &MessageId) -> Option<Hash> {
    id.as_str().starts_with(NAMED_TURN).then(|| hash(["", "", id.as_str(), "turn", ""]))
}

/// Of an item as an export names it.
pub(crate) fn of_item(id: ItemId) -> Hash {
    hash(["", "", &id.to_string(), "item", ""])
}

/// Of a memory as it was first heard, by which it is known in an export that has it under another id.
pub(crate) fn of_statement(memory: &Memory) -> Hash {
    let first = memory.history.first().unwrap_or(&memory.current);
    let project = memory.place.project.as_ref().map_or("", |id| id.as_str());
    let session = first.origin.session.as_ref().map_or("", |id| id.as_str());
    hash([project, session, memory.speaker.as_deref().unwrap_or_default(), "statement", &first.content])
}

impl Account {
    /// Whether Forget has taken words out of `message`.
    pub fn has_redacted(&self, message: &Message) -> bool {
        message.digest != self.digest(&of_message(message))
    }
}

impl Holdings {
    /// Whether what has this hash was erased, or was taken once and for all.
    pub fn is_spent(&self, hash: &Hash) -> bool {
        !self.forgotten.is_empty() && self.account.digests(hash).any(|digest| self.forgotten.contains(&digest))
    }

    /// Whether a message with this hash is held, or was.
    pub fn is_replay(&self, place: &Place, id: &MessageId, hash: &Hash) -> bool {
        let stored = self.message(place, id).map(|message| message.digest);
        let is_known = |hash: &Hash| self.is_spent(hash) || stored.is_some_and(|it| it == self.account.digest(hash));
        is_known(hash) || is_known(&of_any_wording(place, id))
    }
}
