//! CheckReply: flags what a model's reply claims to remember, where nothing stored bears it out.
//!
//! `citations` finds the ids that a sentence cites, and `claims` what it says was said before. `support` searches for
//! each claim. Nothing is written, and no use is counted.

mod citations;
mod claims;
mod comparison;
mod particulars;
mod support;

use std::sync::Arc;

use recalld_core::{
    context::without_blocks,
    hit::Hit,
    id::ItemId,
    invalid::Invalid,
    limits,
    memory::{Memory, Status},
    message::Passage,
    scope::Scope,
    text::{excerpt, sentences},
};
use rustc_hash::{FxHashMap, FxHashSet};
use support::Support;

use crate::{
    Engine,
    error::Result,
    holdings::{Entry, Holdings},
};

/// Each claim costs a search.
const MOST_CLAIMS: usize = 200;
const MOST_FLAGS: usize = 1000;
const QUOTE_BYTES: usize = 600;

/// What can be wrong with a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It cites an id that the scope does not hold.
    UnknownId,
    /// It cites what was replaced or archived.
    OutdatedId,
    /// Nothing stored bears out what it says was said.
    UnsupportedClaim,
    /// What it says was said has since been replaced.
    OutdatedClaim,
}

/// One doubtful place in a reply.
#[derive(Debug)]
pub struct Flag {
    /// What is wrong.
    pub fault: Fault,
    /// The sentence that holds it.
    pub quote: String,
    /// The id as it was cited.
    pub id: Option<String>,
    /// What holds in place of an outdated id or claim.
    pub current: Option<Hit>,
}

impl Engine {
    /// The faults of `reply`, in order. An id is flagged where it is first cited.
    pub fn check_reply(&self, scope: &Scope, reply: &str) -> Result<Vec<Flag>> {
        limits::MESSAGE.check("reply", reply.len())?;
        if reply.trim().is_empty() {
            return Err(Invalid::new("reply", "is blank; give the text of the model's reply").into());
        }
        let reply = without_blocks(reply);
        let prose = prose(&reply);
        let claims = prose.iter().enumerate().filter_map(|(n, sentence)| Some((n, claims::claim(sentence)?)));
        let mut claims: FxHashMap<_, _> = claims.take(MOST_CLAIMS + 1).collect();
        let too_many = |most, what| Invalid::new("reply", format!("has over {most} {what}; check it in parts"));
        if claims.len() > MOST_CLAIMS {
            return Err(too_many(MOST_CLAIMS, "claims of what was said before").into());
        }

        let (mut flags, mut flagged) = (Vec::new(), FxHashSet::default());
        for (n, sentence) in prose.into_iter().enumerate() {
            let quote = |start: usize| excerpt(sentence, start..start, QUOTE_BYTES).into_owned();
            let cited: Vec<_> = citations::citations(sentence).filter(|it| !flagged.contains(it.word)).collect();
            if !cited.is_empty() {
                self.read(&scope.owner, |held| {
                    for citation in cited {
                        let (fault, current) = match held.named(&scope.place, citation.word, "reply") {
                            Ok(entry) => match self.lapsed(held, entry) {
                                Some(memory) => (Fault::OutdatedId, self.in_place_of(held, memory.id)),
                                None => continue,
                            },
                            Err(_) if citation.is_meant => (Fault::UnknownId, None),
                            Err(_) => continue,
                        };
                        if flags.len() == MOST_FLAGS {
                            return Err(too_many(MOST_FLAGS, "faults").into());
                        } else if flagged.insert(citation.word) {
                            let quote = quote(citation.word.as_ptr().addr() - sentence.as_ptr().addr());
                            flags.push(Flag { fault, quote, id: Some(citation.word.to_owned()), current });
                        }
                    }
                    Ok(())
                })?;
            }
            let (fault, newer) = match claims.remove(&n).map(|claim| self.support(scope, &claim)).transpose()? {
                None | Some(Support::Holds) => continue,
                Some(Support::None) => (Fault::UnsupportedClaim, None),
                Some(Support::Outdated(hit)) => (Fault::OutdatedClaim, hit.replacement),
            };
            let current = self.read(&scope.owner, |held| Ok(newer.and_then(|(id, _)| self.in_place_of(held, id))))?;
            flags.push(Flag { fault, quote: quote(0), id: None, current });
        }
        Ok(flags)
    }

    /// The memory by which an item is outdated: itself, or for a message, one that it states if none of those holds.
    fn lapsed<'a>(&self, held: &'a Holdings, entry: &'a Entry) -> Option<&'a Memory> {
        let now = self.clock.now();
        let Some(message) = entry.item.message() else {
            return entry
                .item
                .memory()
                .filter(|memory| matches!(memory.status(now), Status::Superseded | Status::Archived));
        };
        let mut stated = message.passages.iter().flat_map(Passage::links).filter_map(|id| held.memory(id));
        let is_outdated = |memory: &Memory| {
            let is_corrected = memory.edited_at.is_some_and(|edit| message.recorded_at <= edit);
            is_corrected || memory.status(now) == Status::Superseded
        };
        stated.next().filter(|first| is_outdated(first) && stated.all(is_outdated))
    }

    /// The memory `id` if it is active, or else the one that has replaced it.
    fn in_place_of(&self, held: &Holdings, id: ItemId) -> Option<Hit> {
        held.standing_for(held.memory(id)?, self.clock.now()).map(|entry| Hit::whole(Arc::clone(&entry.item)))
    }
}

/// The sentences in which the reply speaks for itself: those outside fenced code and block quotes.
fn prose(reply: &str) -> Vec<&str> {
    let mut in_code = false;
    let lines = reply.lines().map(str::trim_start).filter(|line| {
        in_code ^= line.starts_with("~~~") || line.strip_prefix("```").is_some_and(|rest| !rest.contains('`'));
        !in_code && !line.starts_with('>')
    });
    lines.flat_map(|line| sentences(line).into_iter().map(|span| &line[span])).collect()
}
