//! Cuts whole clauses of request or question from a statement, before `statement` reads its grammar.
//!
//! In "no gluten for me, dinner ideas?" only the first clause is a fact. Left in, the second looks like a new value.
//! `subject` deals with the requests that start inside a clause.

use std::sync::LazyLock;

use super::{
    atoms::atoms,
    lexicon::{Cue, Role},
    tokens::{Token, tokens},
};
use crate::text::{fold, is_han, list_entries};

const FILES: [&str; 2] =
    [include_str!("../../data/reconcile/requests.en.txt"), include_str!("../../data/reconcile/requests.zh.txt")];

static WORDINGS: LazyLock<Vec<&str>> =
    LazyLock::new(|| FILES.into_iter().flat_map(list_entries).flat_map(|line| line.split(" | ")).collect());

/// A clause with one of these sets a rule or tells of a change, even if it is put as a question.
const LASTING: [Cue; 5] = [Cue::Now, Cue::Habit, Cue::Change, Cue::Cease, Cue::Correction];

/// `text` without its leading and trailing requests, if it has any and a fact is left.
pub(super) fn without_requests(text: &str) -> Option<&str> {
    let clauses = clauses(text);
    if clauses.len() < 2 {
        return None;
    }
    let start: usize = clauses.iter().take_while(|clause| asks(clause)).map(|clause| clause.len()).sum();
    let cut: usize = clauses.iter().rev().take_while(|clause| asks(clause)).map(|clause| clause.len()).sum();
    let rest = text.get(start..text.len() - cut)?;
    (rest.len() < text.len() && states_a_fact(read(rest).iter())).then_some(rest)
}

/// Whether the tokens say enough to stand alone.
pub(super) fn states_a_fact<'a>(mut tokens: impl Iterator<Item = &'a Token> + Clone) -> bool {
    let words: f32 = tokens.clone().filter_map(|token| Some(token.word?.weight)).sum();
    words + f32::from(tokens.any(|token| token.cues.has(Cue::Speaker))) >= 2.0
}

fn read(text: &str) -> Vec<Token> {
    tokens(&atoms(text).collect::<Vec<_>>())
}

/// Pieces that add up to `text`. Typed Chinese often has a space where a comma would be.
fn clauses(text: &str) -> Vec<&str> {
    let (mut clauses, mut start, mut previous) = (Vec::new(), 0, ' ');
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let spaced = c == ' ' && (",.;!?".contains(previous) || (is_han(previous) && text[end..].starts_with(is_han)));
        if spaced || "，。；！？\n".contains(c) || end == text.len() {
            clauses.push(&text[start..end]);
            start = end;
        }
        previous = c;
    }
    clauses
}

fn asks(clause: &str) -> bool {
    let folded = fold(clause);
    let bare = folded.trim_matches(|c: char| !c.is_alphanumeric());
    let worded = WORDINGS.iter().any(|wording| {
        let words = wording.trim_matches('*');
        match (wording.starts_with('*'), wording.ends_with('*')) {
            (true, true) => bare.contains(words),
            (true, false) => bare.ends_with(words),
            (false, true) => bare.starts_with(words),
            (false, false) => bare == words,
        }
    });
    if !worded && !clause.trim_end().ends_with(['?', '？']) {
        return false;
    }
    // A question mark alone may soften a decision: "can we use SQLite?"
    let proposes = |token: &Token| {
        token.cues.has(Cue::Pivot)
            || token.word.is_some_and(|word| matches!(word.role, Role::Name | Role::Value | Role::Number))
    };
    !read(clause).iter().any(|token| token.cues.any(&LASTING) || (!worded && proposes(token)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_before_or_after_a_fact_is_cut() {
        for (text, fact) in [
            ("cant digest lactose, dessert ideas?", "cant digest lactose, "),
            ("What should I cook? I keep bees.", "I keep bees."),
            ("我住在成都 周末去哪玩", "我住在成都 "),
        ] {
            assert_eq!(without_requests(text), Some(fact));
        }
    }

    #[test]
    fn a_lone_request_a_rule_and_a_proposal_are_kept_whole() {
        for text in [
            "",
            "hi, how are you?",
            "what is this? how does it work?",
            "I read on my phone, could you always be brief?",
            "for the billing service, can we use SQLite?",
        ] {
            assert_eq!(without_requests(text), None, "{text}");
        }
    }
}
