//! Finds the phrases that signal what a clause is doing. The phrases are data: `data/extract/cues.*.txt`.
//!
//! A `[Cue]` line starts a list, and each line under it is a pattern of elements with spaces between. An element
//! is alternatives joined by `|`, with `_` between the words of one, and is optional if it ends in `?`. `*` skips a
//! few tokens within the clause. `^` and `$` are the start and end of a clause. `0` is any number.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, de::value::StrDeserializer};

use super::tokens::{Kind, Token, tokens};
use crate::text::list_entries;

/// The most tokens that `*` skips. The bound keeps matching linear.
const LONGEST_GAP: usize = 10;

/// What a phrase signals. `cues.en.txt` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[rustfmt::skip]
pub(super) enum Cue {
    // The shape of a sentence.
    Filler, Aside, Request, Question, OpensAsking, OpensTelling, Binds, Anaphor,
    // Who it is about.
    Speaker, Group, Others, Addressee, Kin, Project,
    // What it says.
    Taste, Habit, Standing, Vital, Identity, Biography, Choice, Promise, Requirement, Limit, Change, Dated,
    Milestone,
    // What weakens it.
    Hedge, Musing, Mulling, Temporary, Passing, Conversation, Reported, Notice, Hypothetical, Pretence,
    Episode, Lookup,
    // Text that is handed over.
    Edit, Below, Above, Presents, Resumes,
    // The board.
    Task, Todo, Rejection, Done,
    // Orders about memory.
    Remember, RememberThat, InPassing, Forget, Erase, ForgetThat, Latest, Dismissal,
    // Questions to the user, and their answers.
    Enquiry, Offer, Options, Blank, Yes, No, Evasion,
    // Where one fact ends and the next begins. These are only ever hits, and have no place in a set.
    FirstPerson, Predicate, Copula, Complement, Claim, Scope, Tie,
}

/// The cues that something lasting is being said.
#[rustfmt::skip]
pub(super) const LASTING: &[Cue] = &[
    Cue::Taste, Cue::Habit, Cue::Standing, Cue::Vital, Cue::Identity, Cue::Biography, Cue::Choice, Cue::Promise,
    Cue::Requirement, Cue::Change,
];

/// A set of cues.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cues(pub u64);

impl Cues {
    pub fn add(&mut self, cue: Cue) {
        self.0 |= 1 << cue as u8;
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 >> cue as u8 & 1 == 1
    }

    pub fn any(self, cues: &[Cue]) -> bool {
        cues.iter().any(|&cue| self.has(cue))
    }
}

/// A phrase that was found, over the tokens `start..end`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hit {
    pub cue: Cue,
    pub start: usize,
    pub end: usize,
}

enum Element {
    /// Runs of token hashes, sorted.
    OneOf {
        phrases: Vec<Vec<u64>>,
        optional: bool,
    },
    Gap,
    End,
}

struct Pattern {
    cue: Cue,
    anchored: bool,
    /// The tokens after the first in the phrase that the pattern is filed under.
    opening: Vec<u64>,
    rest: &'static [Element],
}

/// Patterns by their first token.
static PATTERNS: LazyLock<FxHashMap<u64, Vec<Pattern>>> = LazyLock::new(|| {
    let mut patterns = FxHashMap::<u64, Vec<Pattern>>::default();
    let mut cue = Cue::Filler;
    let files = [include_str!("../../data/extract/cues.en.txt"), include_str!("../../data/extract/cues.zh.txt")];
    for line in files.into_iter().flat_map(list_entries) {
        if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            cue = Cue::deserialize(StrDeserializer::<serde::de::value::Error>::new(name)).expect("a known cue");
            continue;
        }
        let elements: Vec<Element> = line.trim_start_matches('^').split_whitespace().map(element).collect();
        let [Element::OneOf { phrases, optional: false }, rest @ ..] = &*elements.leak() else {
            panic!("the built-in pattern `{line}` must start with a required word");
        };
        for phrase in phrases {
            let pattern = Pattern { cue, anchored: line.starts_with('^'), opening: phrase[1..].to_vec(), rest };
            patterns.entry(phrase[0]).or_default().push(pattern);
        }
    }
    patterns
});

fn element(source: &str) -> Element {
    let hashes = |phrase: &str| tokens(phrase, 0..phrase.len(), &[]).iter().map(|token| token.hash).collect();
    match source {
        "*" => Element::Gap,
        "$" => Element::End,
        _ => {
            let mut phrases: Vec<Vec<u64>> = source.split('|').map(hashes).collect();
            phrases.sort_unstable();
            Element::OneOf { phrases, optional: source.ends_with('?') }
        }
    }
}

fn starts_with(tokens: &[Token], phrase: &[u64]) -> bool {
    phrase.len() <= tokens.len() && phrase.iter().zip(tokens).all(|(hash, token)| *hash == token.hash)
}

/// Where the longest match of `elements` from token `at` ends.
fn match_end(elements: &[Element], tokens: &[Token], at: usize) -> Option<usize> {
    let Some((first, rest)) = elements.split_first() else { return Some(at) };
    let in_clause = tokens[at..].iter().take_while(|token| token.kind != Kind::Pause);
    match first {
        Element::End => in_clause.take(1).next().is_none().then_some(at),
        Element::Gap => (0..=in_clause.take(LONGEST_GAP).count()).find_map(|gap| match_end(rest, tokens, at + gap)),
        Element::OneOf { phrases, optional } => {
            let taken = tokens.get(at).and_then(|next| {
                phrases[phrases.partition_point(|phrase| phrase[0] < next.hash)..]
                    .iter()
                    .take_while(|phrase| phrase[0] == next.hash)
                    .filter(|phrase| starts_with(&tokens[at..], phrase))
                    .filter_map(|phrase| match_end(rest, tokens, at + phrase.len()))
                    .max()
            });
            taken.or_else(|| optional.then(|| match_end(rest, tokens, at)).flatten())
        }
    }
}

/// The phrases that begin at token `start`: those that must open a clause, or else those that need not.
pub(super) fn hits_at(tokens: &[Token], start: usize, anchored: bool) -> impl Iterator<Item = Hit> + '_ {
    PATTERNS.get(&tokens[start].hash).into_iter().flatten().filter_map(move |pattern| {
        if pattern.anchored != anchored || !starts_with(&tokens[start + 1..], &pattern.opening) {
            return None;
        }
        let end = match_end(pattern.rest, tokens, start + 1 + pattern.opening.len())?;
        Some(Hit { cue: pattern.cue, start, end })
    })
}
