//! Review: the queue of memories that the user should look over, and their word on each.

use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Timestamp};
use recalld_core::{
    invalid::Invalid,
    item::Filter,
    memory::{Action, Memory, Status, Tier},
    reconcile,
    scope::Scope,
    text::mostly_chinese,
};
use recalld_store::RecordKey;

use crate::{
    Engine,
    browse::{Described, Page, Paging},
    cache::Mode,
    change::{Change, Question},
    draft::Draft,
    echoes::{Echoes, link_outdated},
    error::Result,
    holdings::Holdings,
    update::{check_revision, reword},
};

const UNCONFIRMED_DAYS: u32 = 90;

/// Why a memory is in the queue, the most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    /// It awaits the user's yes.
    Pending,
    /// A later memory may replace it.
    Conflict,
    /// It has not been said or confirmed for a while.
    Unconfirmed,
}

/// A memory in the queue.
#[derive(Debug)]
pub struct Due {
    /// Why it is there.
    pub concern: Concern,
    /// The memory.
    pub memory: Described,
    /// For a conflict, the latest memory that may replace it.
    pub later: Option<Described>,
    /// What to ask, in the memory's language.
    pub question: String,
}

/// The user's word on a memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// It holds.
    Yes,
    /// It does not.
    No,
    /// These words hold instead.
    Reworded(String),
}

/// A memory's place in the queue, and so a page token.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    concern: u8,
    confirmed_second: i64,
    key: RecordKey,
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.concern, self.confirmed_second, self.key)
    }
}

impl FromStr for Position {
    type Err = std::num::ParseIntError;

    fn from_str(token: &str) -> Result<Self, Self::Err> {
        let mut parts = token.splitn(3, '.');
        let mut next = || parts.next().unwrap_or_default();
        Ok(Self { concern: next().parse()?, confirmed_second: next().parse()?, key: next().parse()? })
    }
}

impl Engine {
    /// A page of the queue, and the length of the whole.
    pub fn review_queue(
        &self,
        scope: &Scope,
        filter: &Filter,
        unconfirmed_days: Option<u32>,
        paging: &Paging,
    ) -> Result<(Page<Due>, usize)> {
        let ((size, after), now) = (paging.read::<Position>()?, self.clock.now());
        let patience = SignedDuration::from_hours(24 * i64::from(unconfirmed_days.unwrap_or(UNCONFIRMED_DAYS)));
        self.read(&scope.owner, |held| {
            let passing = held.memories().filter(|(entry, _)| filter.passes(&scope.place, &entry.item));
            let due = passing.filter_map(|(entry, memory)| {
                let concern = concern(held, memory, now, patience)?;
                let confirmed_second = memory.confirmed_at.as_second();
                Some((Position { concern: concern as u8, confirmed_second, key: entry.key }, concern, memory))
            });
            let mut queue: Vec<_> = due.collect();
            let total = queue.len();
            queue.retain(|&(position, ..)| Some(position) > after);
            queue.sort_unstable_by_key(|&(position, ..)| position);
            let items = queue.into_iter().map(|(position, concern, memory)| {
                let later = doubters(held, memory, now).next_back().filter(|_| concern == Concern::Conflict);
                let due = Due {
                    concern,
                    question: question(memory, later),
                    memory: self.describe(held, memory),
                    later: later.map(|later| self.describe(held, later)),
                };
                let bytes = due.question.len() + due.memory.bytes() + due.later.as_ref().map_or(0, Described::bytes);
                (position, bytes, due)
            });
            Ok((Page::fill(size, items), total))
        })
    }

    /// Acts on the user's word on an active or pending memory. With `expected_revision`, only if it is as they saw it.
    pub fn answer_review(
        &self,
        scope: &Scope,
        id: &str,
        answer: Answer,
        expected_revision: Option<u32>,
    ) -> Result<Vec<Change>> {
        let words = if let Answer::Reworded(content) = &answer { Some(self.words(content)?) } else { None };
        self.write(&scope.owner, Mode::Commit, |draft| {
            let (held, now) = (draft.held, draft.now);
            let memory = held.named_memory(&scope.place, id)?;
            check_revision(memory, expected_revision)?;
            if !matches!(memory.status(now), Status::Active | Status::Pending) {
                return Err(Invalid::new("id", "is archived or superseded; use Update to restore it").into());
            }
            if words.clone().is_some_and(|words| reword(draft, memory, words, &scope.place)) {
                self.guess_slot(draft.edit_memory(memory.id));
                draft.report(Action::Edited, memory.id, "the user reworded it");
            }
            for later in doubters(held, memory, now) {
                let answered = draft.edit_memory(later.id);
                (answered.doubts, answered.revision) = (None, answered.revision + 1);
            }
            match (&answer, doubters(held, memory, now).next_back()) {
                (Answer::No, Some(later)) => {
                    draft.supersede(memory.id, later.id, later.confirmed_at, "the user said that it is no longer true");
                }
                (Answer::No, None) => Echoes::default().retract(draft, memory.id, "the user said no"),
                _ => self.affirm(draft, memory),
            }
            link_outdated(draft);
            Ok(draft.take_changes())
        })
    }

    /// The user says that a memory holds.
    pub(crate) fn affirm(&self, draft: &mut Draft, memory: &Memory) {
        // First, since what a pending memory replaces depends on when it was said, and not on when it was approved.
        if memory.current.status == Status::Pending {
            self.approve(draft, memory.id);
        } else {
            draft.report(Action::Reinforced, memory.id, "the user said that it is still true");
        }
        let now = draft.now;
        let affirmed = draft.edit_memory(memory.id);
        if affirmed.current.status == Status::Active {
            (affirmed.confirmed_at, affirmed.revision) = (now.max(affirmed.confirmed_at), affirmed.revision + 1);
            affirmed.tier = if affirmed.tier == Tier::Provisional { Tier::LongTerm } else { affirmed.tier };
        }
    }
}

/// The active memories that may replace `memory`, oldest first.
fn doubters<'a>(held: &'a Holdings, memory: &Memory, now: Timestamp) -> impl DoubleEndedIterator<Item = &'a Memory> {
    let later = held.doubters(memory.id).filter_map(|doc| held.entry(doc).item.memory());
    later.filter(move |later| later.status(now) == Status::Active)
}

fn concern(held: &Holdings, memory: &Memory, now: Timestamp, patience: SignedDuration) -> Option<Concern> {
    let is_overdue = || now.duration_since(memory.confirmed_at) >= patience;
    match memory.status(now) {
        Status::Pending => Some(Concern::Pending),
        Status::Active if doubters(held, memory, now).next().is_some() => Some(Concern::Conflict),
        Status::Active if memory.tier == Tier::LongTerm && !memory.pinned && is_overdue() => Some(Concern::Unconfirmed),
        _ => None,
    }
}

fn question(memory: &Memory, later: Option<&Memory>) -> String {
    let content = memory.content();
    match (later, Question::about(memory, |_| None)) {
        (Some(later), _) => reconcile::question(content, later.content()),
        (None, Some(pending)) => pending.text,
        (None, None) if mostly_chinese(content) => format!("这一点还成立吗？“{content}”"),
        (None, None) => format!("Is this still true? \"{content}\""),
    }
}
