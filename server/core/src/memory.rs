//! One self-contained statement that is worth knowing later.

use serde::{Deserialize, Serialize};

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
