//! What a Forget names.

use std::collections::BTreeSet;

use recalld_core::{
    id::{ItemId, MessageId},
    invalid::Invalid,
    limits,
    scope::Place,
};

use crate::{
    error::{Error, Result},
    holdings::Holdings,
};

/// The levels of a scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// One conversation.
    Session,
    /// A project with all of its sessions.
    Project,
    /// Everything.
    User,
}

/// What to erase.
#[derive(Debug, Clone)]
pub enum Target {
    /// Single items.
    Items {
        /// The daemon's ids, as the caller wrote them.
        ids: Vec<String>,
        /// The caller's ids of messages in the scope's session.
        message_ids: Vec<MessageId>,
    },
    /// All of the scope, which must end at this level.
    Entire(Level),
}

impl Target {
    /// Whether, from a scope at `place`, it takes all that is said in `other`.
    pub(super) fn covers(&self, place: &Place, other: &Place) -> bool {
        match self {
            Self::Items { .. } => false,
            Self::Entire(Level::Session) => other == place,
            Self::Entire(Level::Project) => other.project == place.project,
            Self::Entire(Level::User) => true,
        }
    }
}

pub(super) fn check(place: &Place, target: &Target) -> Result<(), Invalid> {
    let problem = match (target, &place.project, &place.session) {
        (Target::Items { ids, message_ids }, ..) if ids.is_empty() && message_ids.is_empty() => {
            return Err(Invalid::new("ids", "nothing is named; give ids, message_ids or entire"));
        }
        (Target::Items { ids, message_ids }, ..) => {
            return limits::BATCH.check("ids", ids.len()).and(limits::BATCH.check("message_ids", message_ids.len()));
        }
        (Target::Entire(Level::User), None, None)
        | (Target::Entire(Level::Project), Some(_), None)
        | (Target::Entire(Level::Session), _, Some(_)) => return Ok(()),
        (Target::Entire(Level::User), ..) => "ENTIRE_USER needs a scope with no project and no session_id",
        (Target::Entire(Level::Project), ..) => "ENTIRE_PROJECT needs a scope with a project and no session_id",
        (Target::Entire(Level::Session), ..) => "ENTIRE_SESSION needs a scope with a session_id",
    };
    Err(Invalid::new("entire", problem))
}

/// The items that the target names outright. A session's memories are not among them: they may have other sources.
pub(super) fn named(held: &Holdings, place: &Place, target: &Target) -> Result<BTreeSet<ItemId>> {
    let all = held.entries().map(|(_, entry)| &entry.item);
    Ok(match target {
        Target::Entire(Level::User | Level::Project) => {
            all.filter(|item| target.covers(place, item.place())).map(|item| item.id()).collect()
        }
        Target::Entire(Level::Session) => {
            check_project(held, place)?;
            held.turns(place).map(|entry| entry.item.id()).collect()
        }
        Target::Items { ids, message_ids } => {
            let mut found = BTreeSet::new();
            for (n, id) in ids.iter().enumerate() {
                found.insert(held.named(place, id, &format!("ids[{n}]"))?.item.id());
            }
            for (n, id) in message_ids.iter().enumerate() {
                let problem = "the scope's session has no such message";
                let unknown = || Error::NotFound(Invalid::new(format!("message_ids[{n}]"), problem));
                found.insert(held.message(place, id).ok_or_else(unknown)?.id);
                found.extend(held.message(place, &id.of_tool_results()).map(|results| results.id));
            }
            found
        }
    })
}

/// Refuses a session that is only in another project. Success would leave the caller believing that it is gone.
fn check_project(held: &Holdings, place: &Place) -> Result<()> {
    let sessions = || held.threads.iter().filter(|thread| thread.place.session == place.session && !thread.is_empty());
    let vouches_here = || {
        let mut here = held.memories().filter(|(_, memory)| memory.place.project == place.project);
        here.any(|(_, memory)| memory.origins().any(|origin| origin.session == place.session))
    };
    match sessions().next() {
        Some(other) if sessions().all(|thread| thread.place != *place) && !vouches_here() => {
            let project = other.place.project.as_ref();
            let fix =
                project.map_or("leave the project out".into(), |it| format!("set the project to {:?}", it.as_str()));
            Err(Error::NotFound(Invalid::new("scope.project", format!("the session is not in this project; {fix}"))))
        }
        _ => Ok(()),
    }
}
