//! Takes a user out whole (`export`), and puts one in as they were (`import`).

mod export;
mod import;
mod wording;

pub(crate) use export::Exports;
pub use import::Placed;
use recalld_core::{invalid::Invalid, item::Item, scope::Scope, settings::Settings};
use recalld_store::Usage;

pub use crate::agenda::Ground;
use crate::agenda::Note;

/// Words that an LLM wrote for a memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Wording {
    /// The words.
    pub text: String,
    /// What they rest on.
    pub grounds: Vec<Ground>,
}

/// One part of a user. It holds nothing that belongs to one store or one embedding model.
#[derive(Debug, Clone, PartialEq)]
pub enum Carried {
    /// What is kept of them apart from their items.
    Account {
        /// Their choices.
        settings: Settings,
        /// The keys of their digests.
        keys: Vec<[u8; 32]>,
    },
    /// Some of the digests by which replays are known.
    Digests(Vec<u128>),
    /// A memory or a message.
    Item {
        /// Import makes its vectors and its digest anew. A message's passages must be none, or lie on its words.
        item: Item,
        /// How often it was recalled.
        usage: Usage,
        /// Whether Forget has taken words out of it.
        redacted: bool,
        /// Those of a memory's words that an LLM wrote.
        wordings: Vec<Wording>,
    },
    /// A session's summary, or a profile.
    Note(Note),
}

/// A caller who names a project expects the call to keep to it.
fn require_whole_user(scope: &Scope) -> Result<(), Invalid> {
    if scope.place.project.is_some() || scope.place.session.is_some() {
        return Err(Invalid::new("scope", "an export is of a whole user; leave out the project and the session"));
    }
    Ok(())
}
