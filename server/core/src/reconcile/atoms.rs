//! Cuts text into the smallest pieces that the lexicon is keyed by: words, numbers, Chinese characters and pauses.
//!
//! Chinese is not segmented here. The lexicon finds its known words by longest match, and the rest are compared
//! character by character, which needs no dictionary and cannot cut two texts differently.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hash},
};

use fnv::FnvBuildHasher;

use crate::text::{fold, is_han};

/// A resolved date, brackets included, is shorter than this many characters.
const LONGEST_DATE: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Letters,
    Capitalised,
    Han,
    Digits,
    /// Letters with digits or inner punctuation: an address, a version, an identifier.
    Code,
    /// A resolved date in brackets.
    Date,
    Pause,
}

#[derive(Debug)]
pub(super) struct Atom<'a> {
    /// Folded to lower case.
    pub text: Cow<'a, str>,
    pub key: u64,
    pub shape: Shape,
}

/// A hash that is the same in every run and build, since shipped weights are looked up by it.
pub(super) fn key(of: impl Hash) -> u64 {
    FnvBuildHasher::default().hash_one(of)
}

/// The same for texts that differ only in case, spacing, punctuation, and the number of a kind of thing that is liked:
/// "I prefer a window seat" and "I prefer window seats". `None` if there are no words.
pub(super) fn fingerprint(atoms: &[Atom]) -> Option<u64> {
    let mut names_a_kind = false;
    let keys = atoms.iter().filter_map(|atom| {
        let word = &*atom.text;
        names_a_kind = match word {
            "like" | "love" | "prefer" | "enjoy" | "hate" | "dislike" => true,
            "my" | "our" | "that" | "and" | "but" | "have" | "having" => false,
            _ => names_a_kind && matches!(atom.shape, Shape::Letters | Shape::Capitalised),
        };
        match word {
            _ if !names_a_kind => (atom.shape != Shape::Pause).then_some(atom.key),
            "a" | "an" | "the" => None,
            _ => Some(key(word.strip_suffix('s').unwrap_or(word))),
        }
    });
    keys.reduce(|all, next| key((all, next)))
}

pub(super) fn atoms(mut rest: &str) -> impl Iterator<Item = Atom<'_>> {
    let mut after_space = true;
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let (length, shape) = measure(rest, first, after_space);
            after_space = first.is_whitespace() || is_han(first);
            let piece;
            (piece, rest) = rest.split_at(length);
            let Some(shape) = shape else { continue };
            let text = match shape {
                Shape::Han | Shape::Pause => Cow::from(piece),
                Shape::Digits => Cow::from(fold(piece.strip_suffix(":00").unwrap_or(piece)).replace(',', "")),
                _ if piece.bytes().all(|byte| byte.is_ascii_lowercase()) => Cow::from(piece),
                _ => Cow::from(fold(piece)),
            };
            return Some(Atom { key: key(&*text), text, shape });
        }
    })
}

/// The length in bytes of the piece that `text` starts with, and its shape if it means anything.
fn measure(text: &str, first: char, after_space: bool) -> (usize, Option<Shape>) {
    let letter = |c: char| c.is_alphanumeric() && !is_han(c);
    let single = first.len_utf8();
    match first {
        _ if is_han(first) => (single, Some(Shape::Han)),
        '$' | '€' | '£' | '<' | '>' | '≤' | '≥' => (single, Some(Shape::Letters)),
        _ if first.is_numeric() || (first == '-' && after_space && text[1..].starts_with(char::is_numeric)) => {
            let joins = |c, next: char| ".:,-/".contains(c) && next.is_numeric();
            (run(text, char::is_numeric, joins), Some(Shape::Digits))
        }
        _ if letter(first) => {
            let joins = |c, next: char| (".@_".contains(c) && letter(next)) || (c == '-' && next.is_numeric());
            let piece = &text[..run(text, |c| letter(c) || c == '+' || c == '#', joins)];
            let shape = match first.is_uppercase() {
                _ if !piece.chars().all(char::is_alphabetic) => Shape::Code,
                true => Shape::Capitalised,
                false => Shape::Letters,
            };
            (piece.len(), Some(shape))
        }
        '\'' | '’' => {
            let ending = &text[single..][..run(&text[single..], letter, |_, _| false)];
            let known = ["s", "t", "m", "d", "re", "ve", "ll"].iter().any(|known| known.eq_ignore_ascii_case(ending));
            if known { (single + ending.len(), Some(Shape::Letters)) } else { (single, None) }
        }
        '(' | '（' => bracketed_date(text).map_or((single, Some(Shape::Pause)), |length| (length, Some(Shape::Date))),
        _ => (single, ",.;:!?)\n—，。；：！？）".contains(first).then_some(Shape::Pause)),
    }
}

/// How far `text` goes on with characters that are `inside`, or that `join` on to the next.
fn run(text: &str, inside: impl Fn(char) -> bool, joins: impl Fn(char, char) -> bool) -> usize {
    let goes_on = |at: usize, c: char| inside(c) || text[at + c.len_utf8()..].starts_with(|next| joins(c, next));
    text.char_indices().find(|&(at, c)| !goes_on(at, c)).map_or(text.len(), |(at, _)| at)
}

fn bracketed_date(text: &str) -> Option<usize> {
    let (end, bracket) = text.char_indices().take(LONGEST_DATE).find(|(_, c)| matches!(c, ')' | '）'))?;
    let is_year = |digits: &str| digits.len() == 4 && (digits.starts_with("19") || digits.starts_with("20"));
    text[..end].split(|c: char| !c.is_ascii_digit()).any(is_year).then_some(end + bracket.len_utf8())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<String> {
        atoms(text).map(|atom| atom.text.into_owned()).collect()
    }

    #[test]
    fn keys_are_those_that_the_shipped_weights_were_fitted_with() {
        assert_eq!(key(key("tea")), 0x2f18_f43e_fc6d_0b71);
    }

    #[test]
    fn numbers_addresses_and_dates_stay_whole() {
        assert_eq!(pieces("I’m on 555-0142, $1,200"), ["i", "'m", "on", "555-0142", ",", "$", "1200"]);
        assert_eq!(pieces("用C++发ana@x.io"), ["用", "c++", "发", "ana@x.io"]);
        assert_eq!(pieces("9:00am (8 May 2023)"), ["9", "am", "(8 may 2023)"]);
    }
}
