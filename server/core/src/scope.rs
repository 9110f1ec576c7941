//! Where an item belongs within its user, and which items a request sees.

use serde::{Deserialize, Serialize};

use crate::{
    id::{Owner, ProjectId, SessionId},
    invalid::Invalid,
};

/// A project and a session within it. Either may be absent.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// Items with no project are shared by all of the user's projects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectId>,
    /// The conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
}

impl Place {
    /// Whether a request made here sees the items of `other`: those of its own project, and those of none.
    pub fn sees(&self, other: &Place) -> bool {
        other.project.is_none() || other.project == self.project
    }
}

/// On whose behalf, and where, a request is made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    /// The tenant and the user.
    pub owner: Owner,
    /// The project and the session.
    pub place: Place,
}

impl Scope {
    /// Refuses a call on a session that names none.
    pub fn require_session(&self) -> Result<(), Invalid> {
        self.place
            .session
            .as_ref()
            .map(drop)
            .ok_or_else(|| Invalid::new("scope.session_id", "is missing; name the session"))
    }
}
