//! Forget: the one operation that destroys.
//!
//! A message takes with it the memories that have no other source. A memory takes the sentences that stated it
//! (`redact`), their `echoes`, and the memories that were merged into it.

pub(crate) mod echoes;
mod redact;

use std::collections::{BTreeMap, BTreeSet};

use recalld_core::{
    id::{ItemId, MessageId, SessionId},
    invalid::Invalid,
    limits,
    memory::{Action, Memory, Origin},
    scope::{Place, Scope},
    text::Grain,
};

use crate::{
    Engine,
    cache::Mode,
    change::Change,
    draft::Draft,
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

impl Engine {
    /// Erases for good, or in a dry run says what would be erased. Only a dry run's report holds any text.
    pub fn forget(&self, scope: &Scope, target: &Target, dry_run: bool) -> Result<Vec<Change>> {
        check(&scope.place, target)?;
        self.write(&scope.owner, Mode::new(dry_run), |draft| {
            let session = (matches!(target, Target::Entire(Level::Session))).then_some(&scope.place);
            let named = named(draft.held, &scope.place, target)?;
            self.erase(draft, &named, session)?;
            let mut changes = std::mem::take(&mut draft.changes);
            changes.iter_mut().filter(|_| !dry_run).for_each(|change| change.content.clear());
            Ok(changes)
        })
    }

    fn erase(&self, draft: &mut Draft, named: &BTreeSet<ItemId>, session: Option<&Place>) -> Result<()> {
        let held = draft.held;
        let (mut doomed, mut bereft) = (BTreeMap::new(), BTreeSet::new());
        for &id in named {
            match draft.message(id) {
                Some(message) => {
                    bereft.extend(message.passages.iter().flat_map(|passage| &passage.states));
                    draft.erase(id, "it was named");
                }
                None => drop(doomed.insert(id, "it was named")),
            }
        }
        if let Some(place) = session {
            let heard_there = |memory: &Memory| {
                memory.place == *place
                    || memory.given_in.contains(&place.session)
                    || memory.versions().any(|version| version.origin.session == place.session)
            };
            let of_project =
                held.memories().map(|(_, memory)| memory).filter(|memory| memory.place.project == place.project);
            bereft.extend(of_project.filter(|memory| heard_there(memory)).map(|memory| memory.id));
        }
        let session = session.and_then(|place| place.session.as_ref());
        let is_erased = |origin: &Origin| {
            origin.message.is_some_and(|id| named.contains(&id))
                || session.is_some_and(|id| origin.session.as_ref() == Some(id))
        };
        for id in bereft {
            if !doomed.contains_key(&id)
                && draft.memory(id).is_some()
                && !self.keep_on_other_sources(draft, id, session, &is_erased)?
            {
                doomed.insert(id, "it has no other source");
            }
        }
        for (_, memory) in held.memories().filter(|(_, memory)| memory.current.action == Action::Merged) {
            if memory.successors(|id| held.memory(id)).next().is_some_and(|survivor| doomed.contains_key(&survivor.id))
            {
                doomed.entry(memory.id).or_insert("it was merged into a memory that is erased");
            }
        }
        self.redact(draft, &doomed.keys().copied().collect(), draft.changes.len() + doomed.len() == held.count())?;
        doomed.into_iter().for_each(|(id, reason)| draft.erase(id, reason));
        Ok(())
    }

    /// Takes from a memory all that came from erased sources, and says whether any source is left.
    fn keep_on_other_sources(
        &self,
        draft: &mut Draft,
        id: ItemId,
        session: Option<&SessionId>,
        is_erased: &impl Fn(&Origin) -> bool,
    ) -> Result<bool> {
        let quotes = draft.linked(id).flat_map(|message| message.stating(id).map(move |passage| (message, passage)));
        let quote = quotes.last().map(|(message, passage)| {
            let origin =
                Origin { session: message.place.session.clone(), message: Some(message.id), time: message.time };
            (message.content[passage.span.clone()].to_owned(), origin, message.metadata.clone())
        });
        let now = draft.now;
        let memory = draft.edit_memory(id);
        memory.given_in.retain(|given| session.is_none() || given.as_ref() != session);
        let Some(other_session) =
            quote.as_ref().map(|(_, origin, _)| &origin.session).or(memory.given_in.first()).cloned()
        else {
            return Ok(false);
        };
        if session.is_some() && memory.place.session.as_ref() == session {
            memory.place.session.clone_from(&other_session);
        }
        let worded_by_erased = is_erased(&memory.current.origin);
        let fallback = memory.history.iter().rfind(|version| !is_erased(&version.origin));
        let words = match (fallback, quote) {
            _ if !worded_by_erased => None,
            (Some(version), _) => Some((version.content.clone(), version.origin.clone())),
            (None, Some((content, origin, metadata))) => {
                memory.metadata = metadata;
                Some((content, origin))
            }
            // Another session gave the same statement outright.
            (None, None) => {
                Some((memory.content().to_owned(), Origin { session: other_session, message: None, time: memory.time }))
            }
        };
        if let Some((content, origin)) = words {
            let passages = self.passages([(content.as_str(), Grain::Chunk)].into_iter())?.remove(0);
            let cause = if memory.current.status == recalld_core::memory::Status::Active {
                Action::Revised
            } else {
                memory.current.action
            };
            memory.reword(cause, (content, passages), origin, now);
        }
        memory.history.retain(|version| !is_erased(&version.origin));
        if worded_by_erased {
            draft.report(Action::Revised, id, "it now has the words of a source that remains");
        }
        Ok(true)
    }
}

fn check(place: &Place, target: &Target) -> Result<(), Invalid> {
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
fn named(held: &Holdings, place: &Place, target: &Target) -> Result<BTreeSet<ItemId>> {
    let all = held.entries().map(|(_, entry)| &entry.item);
    Ok(match target {
        Target::Entire(Level::User) => all.map(|item| item.id()).collect(),
        Target::Entire(Level::Project) => {
            all.filter(|item| item.place().project == place.project).map(|item| item.id()).collect()
        }
        Target::Entire(Level::Session) => {
            let sessions =
                || held.threads.iter().filter(|thread| thread.place.session == place.session && !thread.is_empty());
            // Reporting success here would leave the caller believing that the session is gone.
            if let Some(other) = sessions().next().filter(|_| sessions().all(|thread| thread.place != *place)) {
                let fix =
                    other.place.project.as_ref().map_or("leave the project out".into(), |name| {
                        format!("set the project to {:?}", name.as_str())
                    });
                return Err(Error::NotFound(Invalid::new(
                    "scope.project",
                    format!("the session is not in this project; {fix}"),
                )));
            }
            held.turns(place).map(|entry| entry.item.id()).collect()
        }
        Target::Items { ids, message_ids } => {
            let mut found = BTreeSet::new();
            for (n, id) in ids.iter().enumerate() {
                found.insert(held.named(place, id, &format!("ids[{n}]"))?.item.id());
            }
            for (n, id) in message_ids.iter().enumerate() {
                let unknown = || {
                    Error::NotFound(Invalid::new(
                        format!("message_ids[{n}]"),
                        "the scope's session has no such message",
                    ))
                };
                found.insert(held.message(place, id).ok_or_else(unknown)?.id);
                found.extend(held.message(place, &id.of_tool_results()).map(|results| results.id));
            }
            found
        }
    })
}
