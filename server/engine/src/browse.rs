//! Reading without a search: one item, a memory's history, and the paged listings.

use std::{collections::BTreeMap, str::FromStr, sync::Arc};

use jiff::Timestamp;
use recalld_core::{
    id::{ItemId, MessageId, SessionId, TenantId, UserId},
    invalid::Invalid,
    item::{Filter, Item},
    limits,
    memory::{Memory, Status},
    scope::{Place, Scope},
};
use recalld_store::Usage;

use crate::{
    Engine,
    change::Question,
    error::Result,
    holdings::{Entry, Holdings},
};

const DEFAULT_PAGE: usize = 100;
/// A page ends early past this much text, to stay under the 4 MiB that gRPC clients accept by default.
const PAGE_BYTES: usize = 2 << 20;
const MOST_QUOTES: usize = 20;
const LONGEST_TIMELINE: usize = 100;

/// A sentence that stated a memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quote {
    /// The daemon's id of its message.
    pub id: ItemId,
    /// The caller's.
    pub message_id: MessageId,
    /// Where it was said.
    pub session: Option<SessionId>,
    /// The sentence.
    pub text: String,
}

/// A memory, with what the rest of the user's holdings say of it.
#[derive(Debug, Clone)]
pub struct Described {
    /// As it is stored.
    pub memory: Memory,
    /// As of now, which takes in its expiry date.
    pub status: Status,
    /// Newest first.
    pub quotes: Vec<Quote>,
    /// How often it was recalled.
    pub usage: Usage,
    /// What is still to be asked about it.
    pub question: Option<Question>,
}

impl Described {
    pub(crate) fn new(held: &Holdings, memory: Memory, now: Timestamp) -> Self {
        let quotes =
            held.linked(memory.id).rev().filter_map(|doc| held.entry(doc).item.message()).filter_map(|message| {
                let text: Vec<_> =
                    message.stating(memory.id).map(|passage| &message.content[passage.span.clone()]).collect();
                let session = message.place.session.clone();
                (!text.is_empty()).then(|| Quote {
                    id: message.id,
                    message_id: message.message_id.clone(),
                    session,
                    text: text.join(" "),
                })
            });
        Self {
            status: memory.status(now),
            quotes: quotes.take(MOST_QUOTES).collect(),
            usage: held.get(memory.id).map(|entry| held.usage(entry)).unwrap_or_default(),
            question: Question::about(&memory, |id| held.memory(id)),
            memory,
        }
    }
}

/// How a memory came to be as it is.
#[derive(Debug)]
pub struct History {
    /// The memory, whose own versions are in it.
    pub memory: Memory,
    /// The memories that it replaced, itself, and those that replaced it, oldest first.
    pub timeline: Vec<Described>,
}

/// Which page of a listing.
#[derive(Debug, Clone, Default)]
pub struct Paging {
    /// 0 is the default.
    pub size: usize,
    /// Empty for the first.
    pub token: String,
}

impl Paging {
    fn read<T: FromStr>(&self) -> Result<(usize, Option<T>), Invalid> {
        limits::PAGE.check("page_size", self.size)?;
        let unknown = |_| Invalid::new("page_token", "is not from this listing; pass back next_page_token as it came");
        let after = (!self.token.is_empty()).then(|| self.token.parse()).transpose().map_err(unknown)?;
        Ok((if self.size == 0 { DEFAULT_PAGE } else { self.size }, after))
    }
}

/// One page of a listing.
#[derive(Debug)]
pub struct Page<T> {
    /// In the listing's order.
    pub entries: Vec<T>,
    /// Empty on the last page.
    pub next_token: String,
}

impl<T> Page<T> {
    /// Takes from `all` the entries that fit, each with the token that resumes after it and its size in bytes.
    fn fill<K: ToString>(size: usize, mut all: impl Iterator<Item = (K, usize, T)>) -> Self {
        let (mut entries, mut bytes, mut last) = (Vec::new(), 0, None);
        let more = all.any(|(token, weight, entry)| {
            bytes += weight;
            let is_full = entries.len() == size || (bytes > PAGE_BYTES && !entries.is_empty());
            if !is_full {
                entries.push(entry);
                last = Some(token);
            }
            is_full
        });
        Self { entries, next_token: last.filter(|_| more).map(|token| token.to_string()).unwrap_or_default() }
    }
}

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
}

impl Engine {
    /// One item, with its description if it is a memory.
    pub fn get(&self, scope: &Scope, id: &str) -> Result<(Arc<Item>, Option<Described>)> {
        self.read(&scope.owner, |held| {
            let item = &held.named(&scope.place, id, "id")?.item;
            Ok((Arc::clone(item), item.memory().map(|memory| self.describe(held, memory))))
        })
    }

    pub(crate) fn describe(&self, held: &Holdings, memory: &Memory) -> Described {
        Described::new(held, memory.clone(), self.clock.now())
    }

    /// A memory's versions, and the memories before and after it.
    pub fn history(&self, scope: &Scope, id: &str) -> Result<History> {
        self.read(&scope.owner, |held| {
            let memory = held.named_memory(&scope.place, id)?;
            let earlier = held
                .memories()
                .map(|(_, other)| other)
                .filter(|other| successors(held, other).any(|later| later.id == memory.id));
            let mut timeline: Vec<_> = earlier.collect();
            timeline.sort_by_key(|earlier| earlier.time);
            timeline.drain(..timeline.len().saturating_sub(LONGEST_TIMELINE));
            timeline.extend([memory].into_iter().chain(successors(held, memory)));
            Ok(History {
                memory: memory.clone(),
                timeline: timeline.into_iter().map(|memory| self.describe(held, memory)).collect(),
            })
        })
    }

    /// The memories with one of `statuses`, or the active ones if none is given.
    pub fn list(
        &self,
        scope: &Scope,
        filter: &Filter,
        statuses: &[Status],
        paging: &Paging,
    ) -> Result<Page<Described>> {
        let (size, after) = paging.read()?;
        let (statuses, now) = (if statuses.is_empty() { &[Status::Active] } else { statuses }, self.clock.now());
        self.read(&scope.owner, |held| {
            let passing =
                held.entries_after(after.unwrap_or(0)).filter(|entry| filter.passes(&scope.place, &entry.item));
            let memories = passing.filter_map(|entry| {
                Some((entry, entry.item.memory().filter(|memory| statuses.contains(&memory.status(now)))?))
            });
            let described = memories.map(|(entry, memory)| (entry, self.describe(held, memory)));
            let quoted =
                |described: &Described| described.quotes.iter().map(|quote| 100 + quote.text.len()).sum::<usize>();
            Ok(Page::fill(
                size,
                described.map(|(entry, described)| (entry.key, bytes(entry) + quoted(&described), described)),
            ))
        })
    }

    /// The messages of the scope's session, or if it names none, all that it sees.
    pub fn list_messages(&self, scope: &Scope, filter: &Filter, paging: &Paging) -> Result<Page<Arc<Item>>> {
        let (size, after) = paging.read()?;
        let in_session = |place: &Place| {
            scope.place.session.is_none()
                || (place.session == scope.place.session && (filter.all_projects || *place == scope.place))
        };
        self.read(&scope.owner, |held| {
            let wanted =
                |item: &Item| item.message().is_some() && in_session(item.place()) && filter.passes(&scope.place, item);
            let messages = held.entries_after(after.unwrap_or(0)).filter(|entry| wanted(&entry.item));
            Ok(Page::fill(size, messages.map(|entry| (entry.key, bytes(entry), Arc::clone(&entry.item)))))
        })
    }

    /// The sessions of the scope's project, by id.
    pub fn list_sessions(&self, scope: &Scope, paging: &Paging) -> Result<Page<Summary>> {
        self.summaries(scope, paging, |place| {
            Some(place.session.as_ref().filter(|_| place.project == scope.place.project)?.as_str())
        })
    }

    /// The user's projects, by name.
    pub fn list_projects(&self, scope: &Scope, paging: &Paging) -> Result<Page<Summary>> {
        self.summaries(scope, paging, |place| Some(place.project.as_ref()?.as_str()))
    }

    fn summaries(
        &self,
        scope: &Scope,
        paging: &Paging,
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
            let summaries = groups.into_iter().map(|(name, threads)| {
                let mut summary = Summary {
                    id: name.to_owned(),
                    messages: 0,
                    memories: 0,
                    first: Timestamp::MAX,
                    last: Timestamp::MIN,
                };
                for thread in threads {
                    summary.messages += thread.turns.len();
                    summary.memories += thread.memories.len();
                    for time in thread.turns.iter().chain(&thread.memories).map(|&doc| held.entry(doc).item.time()) {
                        (summary.first, summary.last) = (summary.first.min(time), summary.last.max(time));
                    }
                }
                (name, 0, summary)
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

fn successors<'a>(held: &'a Holdings, memory: &Memory) -> impl Iterator<Item = &'a Memory> {
    memory.successors(|id| held.memory(id)).take(LONGEST_TIMELINE)
}
