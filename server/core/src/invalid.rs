//! The error for input that breaks a rule.

use std::fmt::Display;

/// Input that was refused. It names the field and the fix, and never quotes a message's text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    /// The path of the field in the request, such as `messages[2].role`.
    pub field: String,
    /// What is wrong, and what to send instead.
    pub problem: String,
}

impl Invalid {
    /// Refuses `field`.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// Moves the error under the field that holds it.
    #[must_use]
    pub fn within(self, parent: impl Display) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }
}
