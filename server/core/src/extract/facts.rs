//! Parts a kept statement that lists independent facts, so that a change to one does not retire the others.
//!
//! It cuts at a comma or "and" only where a plain fact opens, and gives a clause with no subject that of the one
//! before. Each part costs a further embedding, so narrative, reasons and changes stay whole.

use std::ops::Range;

use super::{
    Statement,
    cues::{Cue, hits_at},
    foreign::quotations,
    judgement::{VITAL, part},
    reading::{Reading, Role},
    tokens::Kind,
};
use crate::memory::{Category, Tier};

/// A statement with more bytes is narrative.
const LONGEST: usize = 200;
/// What follows a comma or "and" with more tokens may have a subject of its own.
const LONGEST_ITEM: usize = 3;

/// The cues that colour a whole sentence, and that a part would lose.
#[rustfmt::skip]
const SHARED: &[Cue] = &[
    Cue::Change, Cue::Hedge, Cue::Musing, Cue::Temporary, Cue::Reported, Cue::Hypothetical, Cue::Standing,
    Cue::Conversation, Cue::Episode,
];

/// Whom a clause is about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// "I live", "我住".
    Speaker,
    /// "I'm".
    SpeakerIs,
    /// "My daughter", "my name".
    Other,
}

/// One fact: the words that it borrows from the clause before, and its own tokens.
struct Fact {
    borrowed: &'static str,
    tokens: Range<usize>,
}

/// One statement for each of the facts in `whole`, if it plainly has several.
pub(super) fn separate(whole: &Statement) -> Option<Vec<Statement>> {
    let text = whole.content.as_str();
    if text.len() > LONGEST || whole.tier == Tier::Working || whole.category == Category::Instruction {
        return None;
    }
    let reading = Reading::new(text, 0..text.len(), &quotations(text));
    let facts = facts(&reading).filter(|facts| facts.len() > 1 && is_plain(&reading))?;
    let parts: Vec<_> = (facts.into_iter())
        .map(|fact| {
            let content = format!("{}{}", fact.borrowed, reading.words(fact.tokens));
            let cues = Reading::new(&content, 0..content.len(), &[]).cues;
            part(whole, content, cues)
        })
        .collect();
    // Only the weights saw a need of health here, and they cannot say in which part.
    (whole.importance < VITAL || parts.iter().any(|part| part.importance == VITAL)).then_some(parts)
}

fn is_plain(reading: &Reading) -> bool {
    !reading.cues.any(SHARED)
        && !reading.has_role(Role::Asking)
        && reading.find(Cue::Tie).is_none()
        && !reading.text.contains(['(', '（', ':', '：', '—', '…'])
        && reading.tokens.iter().all(|token| token.kind != Kind::Quotation)
}

/// The facts in order, if the statement opens with one. What opens no fact stays with the one before.
fn facts(reading: &Reading) -> Option<Vec<Fact>> {
    let mut facts: Vec<Fact> = Vec::new();
    let mut lender = Subject::Other;
    for stretch in stretches(reading) {
        let opens = |cue| phrase_end(reading, cue, stretch.clone()).is_some();
        let borrowed = if let Some(subject) = subject(reading, stretch.clone()) {
            lender = subject;
            Some("")
        } else if lender != Subject::Other && opens(Cue::Predicate) {
            lender = Subject::Speaker;
            Some(if reading.tokens[stretch.start].kind == Kind::Han { "我" } else { "I " })
        } else {
            (lender == Subject::SpeakerIs && opens(Cue::Complement)).then_some("I'm ")
        };
        match borrowed {
            Some(borrowed) => facts.push(Fact { borrowed, tokens: stretch.clone() }),
            None => facts.last_mut()?.tokens.end = stretch.end,
        }
        let scoped = reading.hits.iter().any(|hit| hit.cue == Cue::Scope && stretch.contains(&hit.start));
        if scoped || (borrowed.is_none() && stretch.len() > LONGEST_ITEM) {
            lender = Subject::Other;
        }
    }
    Some(facts)
}

/// The runs of tokens between commas and "and", without the fillers that they open with.
fn stretches<'a>(reading: &'a Reading) -> impl Iterator<Item = Range<usize>> + 'a {
    let joints =
        reading.tokens.iter().enumerate().filter(|(_, token)| {
            token.kind == Kind::Pause || reading.text[token.span.clone()].eq_ignore_ascii_case("and")
        });
    let mut next = 0;
    joints.map(|(at, _)| at).chain([reading.tokens.len()]).filter_map(move |end| {
        let mut start = std::mem::replace(&mut next, end + 1);
        while let Some(after) = phrase_end(reading, Cue::Filler, start..end) {
            start = after;
        }
        (start < end).then_some(start..end)
    })
}

/// Whom the tokens are about, if they state a fact and name its subject.
fn subject(reading: &Reading, tokens: Range<usize>) -> Option<Subject> {
    let after = |cue| phrase_end(reading, cue, tokens.clone());
    let then = |first, second| after(first).is_some_and(|at| phrase_end(reading, second, at..tokens.end).is_some());
    let claims = after(Cue::Claim).is_some();
    match () {
        () if then(Cue::Copula, Cue::Complement) || (claims && after(Cue::Copula).is_some()) => {
            Some(Subject::SpeakerIs)
        }
        () if then(Cue::FirstPerson, Cue::Predicate) => Some(Subject::Speaker),
        () => claims.then_some(Subject::Other),
    }
}

/// Where the longest phrase of this kind that opens the tokens ends.
fn phrase_end(reading: &Reading, cue: Cue, tokens: Range<usize>) -> Option<usize> {
    let within = reading.tokens.get(..tokens.end).filter(|_| !tokens.is_empty())?;
    hits_at(within, tokens.start, true).filter(|hit| hit.cue == cue).map(|hit| hit.end).max()
}
