//! Reads one sentence: its cues, its clauses, and which of them tell something and which ask for something.
//!
//! Chat often has no commas, so a clause also starts where a cue says that asking turns to telling, or back.

use std::ops::Range;

use super::{
    cues::{Cue, Cues, Hit, hits_at},
    tokens::{Kind, Token, tokens},
};
use crate::text::is_question;

/// After a request, only a clause with one of these is more than a detail of that request.
const PERSONAL: &[Cue] = &[Cue::OpensTelling, Cue::Vital, Cue::Taste, Cue::Habit, Cue::Standing, Cue::Biography];

/// A clause with fewer tokens is a tag, or an item in a list.
const SHORTEST_DETAIL: usize = 2;

/// What a clause does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Telling,
    /// A question or a one-off request.
    Asking,
    /// "By the way", "speaking of films".
    Aside,
}

#[derive(Debug, Clone)]
pub(super) struct Clause {
    /// Its tokens, without the fillers that it opens with.
    pub tokens: Range<usize>,
    pub role: Role,
    pub cues: Cues,
}

pub(super) struct Reading<'a> {
    /// The whole turn, which spans point into.
    pub text: &'a str,
    pub span: Range<usize>,
    pub tokens: Vec<Token>,
    pub hits: Vec<Hit>,
    pub clauses: Vec<Clause>,
    /// The cues of every clause.
    pub cues: Cues,
    /// The cues of the clauses that tell.
    pub told: Cues,
}

impl<'a> Reading<'a> {
    /// Reads `text[span]`, taking each of `quotations` as one opaque token.
    pub fn new(text: &'a str, span: Range<usize>, quotations: &[Range<usize>]) -> Self {
        let tokens = tokens(text, span.clone(), quotations);
        let (hits, mut clauses) = split(&tokens);
        assign_roles(&mut clauses, is_question(&text[span.clone()]));
        let union = |telling_only: bool| {
            let chosen = clauses.iter().filter(|clause| !telling_only || clause.role == Role::Telling);
            Cues(chosen.fold(0, |union, clause| union | clause.cues.0))
        };
        let (cues, mut told) = (union(false), union(true));
        // A pronoun may stand for someone whom the request named.
        if cues.has(Cue::Kin) && told.has(Cue::Anaphor) {
            told.add(Cue::Kin);
        }
        Self { text, span, tokens, hits, clauses, cues, told }
    }

    pub fn sentence(&self) -> &'a str {
        &self.text[self.span.clone()]
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.clauses.iter().any(|clause| clause.role == role)
    }

    /// The clauses that follow a request and ask nothing themselves. They may be about it or about the speaker.
    pub fn details(&self) -> impl Iterator<Item = &Clause> {
        // A closing question mark takes in all that names nobody: "a fork, a spoon, or something else?"
        let marked = self.sentence().ends_with(['?', '？']);
        self.clauses.iter().skip_while(|clause| !asks(clause.cues)).filter(move |clause| {
            let is_own = !marked || clause.cues.any(&[Cue::Speaker, Cue::Kin, Cue::Limit]);
            clause.role == Role::Asking && !asks(clause.cues) && clause.tokens.len() >= SHORTEST_DETAIL && is_own
        })
    }

    /// The first phrase of this kind, at its longest.
    pub fn find(&self, cue: Cue) -> Option<Hit> {
        self.hits.iter().filter(|hit| hit.cue == cue).min_by_key(|hit| (hit.start, usize::MAX - hit.end)).copied()
    }

    /// The text of some tokens, without pauses at its ends.
    pub fn words(&self, tokens: Range<usize>) -> &'a str {
        let mut words = self.tokens.get(tokens).into_iter().flatten().filter(|token| token.kind != Kind::Pause);
        let Some(first) = words.next() else { return "" };
        let end = words.next_back().unwrap_or(first).span.end;
        // "C++", "5%" and "$40" have symbols that are no tokens.
        let after = self.text[end..self.span.end].trim_start_matches(['+', '#', '%', '》']);
        let before = self.text[self.span.start..first.span.start].trim_end_matches(['$', '£', '€', '¥', '《']);
        &self.text[self.span.start + before.len()..self.span.end - after.len()]
    }

    /// What the sentence tells from token `from` on, without what it asks.
    pub fn telling(&self, from: usize) -> String {
        let runs = self.clauses.split(|clause| clause.role == Role::Asking).filter_map(|run| {
            let mut told = run.iter().filter(|clause| clause.role == Role::Telling && clause.tokens.end > from);
            let first = told.next()?;
            Some(self.words(first.tokens.start.max(from)..told.next_back().unwrap_or(first).tokens.end))
        });
        runs.collect::<Vec<_>>().join(if self.is_chinese() { "，" } else { ", " })
    }

    /// The sentence itself, unless what it tells is buried in a request and stands without it.
    pub fn content(&self) -> String {
        let told = self.clauses.iter().position(|clause| clause.role == Role::Telling);
        // In "a gift for my wife, she's a potter", the request says who she is.
        let stands = told.is_some_and(|n| n == 0 || !self.clauses[n].cues.has(Cue::Anaphor));
        if stands && self.has_role(Role::Asking) { self.telling(0) } else { self.sentence().into() }
    }

    pub fn is_chinese(&self) -> bool {
        self.tokens.iter().any(|token| token.kind == Kind::Han)
    }
}

fn asks(cues: Cues) -> bool {
    cues.has(Cue::Question) || (cues.any(&[Cue::Request, Cue::OpensAsking]) && !cues.has(Cue::Standing))
}

fn split(tokens: &[Token]) -> (Vec<Hit>, Vec<Clause>) {
    let open = |at: usize| Clause { tokens: at..at, role: Role::Telling, cues: Cues::default() };
    let (mut hits, mut clauses) = (Vec::<Hit>::with_capacity(16), Vec::new());
    let mut clause = open(0);
    // The token that follows a word such as "if", which ties it to what went before.
    let mut bound = usize::MAX;
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == Kind::Pause {
            clauses.push(std::mem::replace(&mut clause, open(at + 1)));
            continue;
        }
        let known = hits.len();
        hits.extend(hits_at(tokens, at, false));
        let turn = if asks(clause.cues) { Cue::OpensTelling } else { Cue::OpensAsking };
        if at > clause.tokens.start && at != bound && hits[known..].iter().any(|hit| hit.cue == turn) {
            clauses.push(std::mem::replace(&mut clause, open(at)));
        }
        if at == clause.tokens.start {
            hits.extend(hits_at(tokens, at, true));
        }
        for hit in &hits[known..] {
            match hit.cue {
                Cue::Filler => clause.tokens.start = clause.tokens.start.max(hit.end),
                Cue::Binds => bound = hit.end,
                Cue::OpensAsking | Cue::OpensTelling if at == bound => {}
                Cue::FirstPerson | Cue::Predicate | Cue::Copula | Cue::Complement => {}
                Cue::Claim | Cue::Scope | Cue::Tie => {}
                cue => clause.cues.add(cue),
            }
        }
        clause.tokens.end = clause.tokens.start.max(at + 1);
    }
    clauses.push(clause);
    (hits, clauses)
}

fn assign_roles(clauses: &mut [Clause], question: bool) {
    let mut asking = false;
    for clause in clauses.iter_mut() {
        let cues = clause.cues;
        if clause.tokens.is_empty() || (cues.has(Cue::Aside) && !cues.any(PERSONAL) && !asks(cues)) {
            clause.role = Role::Aside;
            continue;
        }
        asking = asks(cues) || (asking && !cues.any(PERSONAL));
        clause.role = if asking { Role::Asking } else { Role::Telling };
    }
    // "You moved the file?" asks with nothing but its mark.
    if question
        && clauses.iter().all(|clause| clause.role != Role::Asking)
        && let Some(last) = clauses.last_mut()
        && !(last.cues.has(Cue::Standing) && last.cues.any(&[Cue::Request, Cue::OpensAsking]))
    {
        last.role = Role::Asking;
    }
}
