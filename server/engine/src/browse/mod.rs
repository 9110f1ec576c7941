//! Reading without a search: one item and a memory's history here, and the paged `listings`.

mod listings;
mod page;
mod sieve;

use std::sync::Arc;

use jiff::Timestamp;
pub use listings::Summary;
pub use page::{Page, Paging};
use recalld_core::{
    id::{ItemId, MessageId, SessionId},
    item::Item,
    memory::{Memory, Status},
    scope::Scope,
};
use recalld_store::Usage;
pub use sieve::Sieve;

use crate::{Engine, change::Question, error::Result, holdings::Holdings};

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

    /// Roughly, its size in a response.
    pub(crate) fn bytes(&self) -> usize {
        let quoted: usize = self.quotes.iter().map(|quote| 100 + quote.text.len()).sum();
        400 + self.memory.content().len() + self.memory.metadata.bytes() + quoted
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
            let later = memory.successors(|id| held.memory(id)).take(LONGEST_TIMELINE);
            let timeline = predecessors(held, memory).into_iter().chain([memory]).chain(later);
            Ok(History {
                memory: memory.clone(),
                timeline: timeline.map(|memory| self.describe(held, memory)).collect(),
            })
        })
    }
}

/// The latest of the memories that `memory` replaced, directly or in turn, oldest first.
fn predecessors<'a>(held: &'a Holdings, memory: &Memory) -> Vec<&'a Memory> {
    let mut found: Vec<_> = held.predecessors(memory.id).collect();
    for n in 0..LONGEST_TIMELINE {
        let Some(later) = found.get(n).map(|later| later.id) else { break };
        found.extend(held.predecessors(later));
    }
    // Reversed first, so that of those said at one time the farthest from `memory` leads.
    found.reverse();
    found.sort_by_key(|earlier| earlier.time);
    found.split_off(found.len().saturating_sub(LONGEST_TIMELINE))
}
