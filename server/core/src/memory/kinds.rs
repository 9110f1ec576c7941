//! The ways in which memories are classed, and what can happen to one. The names are part of the data format.

use serde::{Deserialize, Serialize};

use crate::{invalid::Invalid, limits};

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
