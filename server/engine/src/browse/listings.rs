//! The listings of memories, messages, sessions, projects and users.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use recalld_core::{
    id::{SessionId, TenantId, UserId},
    item::{Filter, Item},
    memory::{Memory, Status},
    scope::{Place, Scope},
};

use super::{Described, Page, Paging, Sieve};
use crate::{Engine, draft::Draft, error::Result, holdings::Entry, refine};

/// What one project or session holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    /// The project or the session's id.
    pub id: String,
    /// Its number of messages.
    pub messages: usize,
    /// Its number of memories, of any status.
    pub memories: usize,
    /// When its earliest item was said.
    pub first: Timestamp,
    /// When its latest was.
    pub last: Timestamp,
    /// For a session, what still holds of the LLM's summary.
    pub text: String,
}

impl Engine {
    /// The memories with one of `statuses`, or the active ones if none is given.
    pub fn list(
        &self,
        scope: &Scope,
        filter: &Filter,
        statuses: &[Status],
        paging: &Paging,
    ) -> Result<Page<Described>> {
        Ok(self.sift_memories(scope, filter, statuses, false, &Sieve::default(), paging)?.0)
    }

    /// As [`list`](Self::list), through a sieve, and with the count that it asks for.
    pub fn sift_memories(
        &self,
        scope: &Scope,
        filter: &Filter,
        statuses: &[Status],
        only_pinned: bool,
        sieve: &Sieve,
        paging: &Paging,
    ) -> Result<(Page<Described>, usize)> {
        let (statuses, now) = (if statuses.is_empty() { &[Status::Active] } else { statuses }, self.clock.now());
        let is_listed = |memory: &Memory| statuses.contains(&memory.status(now)) && (memory.pinned || !only_pinned);
        let wanted = |item: &Item| item.memory().is_some_and(is_listed) && filter.passes(&scope.place, item);
        self.read(&scope.owner, |held| {
            sieve.page(held, paging, wanted, |entry| {
                let described = self.describe(held, entry.item.memory()?);
                Some((described.bytes(), described))
            })
        })
    }

    /// The messages of the scope's session, or if it names none, all that it sees, and the count that the sieve asks for.
    pub fn list_messages(
        &self,
        scope: &Scope,
        filter: &Filter,
        sieve: &Sieve,
        paging: &Paging,
    ) -> Result<(Page<Arc<Item>>, usize)> {
        let in_session = |place: &Place| {
            scope.place.session.is_none()
                || (place.session == scope.place.session && (filter.all_projects || *place == scope.place))
        };
        let wanted =
            |item: &Item| item.message().is_some() && in_session(item.place()) && filter.passes(&scope.place, item);
        self.read(&scope.owner, |held| {
            sieve.page(held, paging, wanted, |entry| Some((bytes(entry), Arc::clone(&entry.item))))
        })
    }

    /// The sessions of the scope's project, by id.
    pub fn list_sessions(&self, scope: &Scope, paging: &Paging) -> Result<Page<Summary>> {
        let place_of = |id: &str| Some(Place { session: Some(SessionId::new(id).ok()?), ..scope.place.clone() });
        self.summaries(scope, paging, place_of, |place| {
            Some(place.session.as_ref().filter(|_| place.project == scope.place.project)?.as_str())
        })
    }

    /// The user's projects, by name.
    pub fn list_projects(&self, scope: &Scope, paging: &Paging) -> Result<Page<Summary>> {
        self.summaries(scope, paging, |_| None, |place| Some(place.project.as_ref()?.as_str()))
    }

    fn summaries(
        &self,
        scope: &Scope,
        paging: &Paging,
        place_of: impl Fn(&str) -> Option<Place>,
        name: impl Fn(&Place) -> Option<&str>,
    ) -> Result<Page<Summary>> {
        let (size, after) = paging.read::<String>()?;
        self.read(&scope.owner, |held| {
            let mut groups: BTreeMap<&str, Vec<_>> = BTreeMap::new();
            for thread in held.threads.iter().filter(|thread| !thread.is_empty()) {
                if let Some(name) = name(&thread.place).filter(|&name| Some(name) > after.as_deref()) {
                    groups.entry(name).or_default().push(thread);
                }
            }
            let view = Draft::new(held, self.clock.now());
            let summaries = groups.into_iter().map(|(name, threads)| {
                let mut summary = Summary {
                    id: name.to_owned(),
                    messages: 0,
                    memories: 0,
                    first: Timestamp::MAX,
                    last: Timestamp::MIN,
                    text: place_of(name).map(|place| refine::summary(&view, &place)).unwrap_or_default(),
                };
                for thread in threads {
                    summary.messages += thread.turns.len();
                    summary.memories += thread.memories.len();
                    for time in thread.turns.iter().chain(&thread.memories).map(|&doc| held.entry(doc).item.time()) {
                        (summary.first, summary.last) = (summary.first.min(time), summary.last.max(time));
                    }
                }
                (name, summary.text.len(), summary)
            });
            Ok(Page::fill(size, summaries))
        })
    }

    /// The tenant's users of whom anything is held.
    pub fn list_users(&self, tenant: &TenantId, paging: &Paging) -> Result<Page<UserId>> {
        let (size, after) = paging.read()?;
        let page = self.store.users(tenant, after, size)?;
        Ok(Page { entries: page.users, next_token: page.next.map(|next| next.to_string()).unwrap_or_default() })
    }
}

fn bytes(entry: &Entry) -> usize {
    400 + entry.item.content().len() + entry.item.metadata().bytes()
}
