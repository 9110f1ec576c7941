//! Cuts a sentence into the tokens that cues match and that features are made of.
//!
//! Chinese is taken a character at a time, so no dictionary is loaded. Case and apostrophes make no difference.

use std::ops::Range;

use crate::text::is_han;

/// What a token is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Han,
    /// A comma or the like, which ends a clause.
    Pause,
    /// A whole quotation, whose words are not the speaker's.
    Quotation,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub kind: Kind,
    /// Fitted weights are indexed by it, so it is the same on every platform and in every run.
    pub hash: u64,
    /// The hash of the first letters, which most inflections and typos leave alone.
    pub stem: u64,
    pub span: Range<usize>,
}

const STEM_LETTERS: usize = 5;

/// Folds `value` into `hash`.
pub(super) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '’')
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && !is_han(c) && c.is_alphanumeric())
}

/// The tokens of `text[span]`. `quotations` are in order and do not overlap.
pub(super) fn tokens(text: &str, span: Range<usize>, quotations: &[Range<usize>]) -> Vec<Token> {
    let mut quotations = quotations[quotations.partition_point(|q| q.end <= span.start)..].iter().peekable();
    let mut found: Vec<Token> = Vec::with_capacity(span.len() / 3);
    let mut at = span.start;
    while let Some(c) = text.get(at..span.end).and_then(|rest| rest.chars().next()) {
        let (start, after) = (at, &text[at + c.len_utf8()..span.end]);
        at += c.len_utf8();
        let (kind, hash) = if let Some(quotation) = quotations.next_if(|q| q.start <= start) {
            at = quotation.end.clamp(at, span.end);
            (Kind::Quotation, 1)
        } else if is_han(c) {
            (Kind::Han, mix(0, c.into()))
        } else if in_word(c) {
            let token = word(&text[..span.end], start);
            at = token.span.end;
            found.push(token);
            continue;
        } else if found.last().is_some_and(|last| is_pause(c, last, after)) {
            (Kind::Pause, 2)
        } else {
            continue;
        };
        found.push(Token { kind, hash, stem: hash, span: start..at });
    }
    found.pop_if(|last| last.kind == Kind::Pause);
    found
}

fn is_pause(c: char, last: &Token, after: &str) -> bool {
    last.kind != Kind::Pause
        && match c {
            ';' | '，' | '：' | '—' | '…' | '(' | ')' | '（' | '）' => true,
            // Not within 1,000 or 9:30.
            ',' | ':' => last.kind != Kind::Word || !after.starts_with(|c: char| c.is_ascii_digit() || c == '/'),
            '-' | '–' => after.starts_with(' '),
            '.' => after.starts_with('.'),
            // Chinese is often typed with spaces for commas.
            ' ' | '\u{3000}' => last.kind == Kind::Han && after.starts_with(is_han),
            _ => false,
        }
}

fn word(text: &str, start: usize) -> Token {
    let (mut hash, mut stem, mut letters, mut end) = (0, 0, 0, start);
    let numeric = text[start..].starts_with(|c: char| c.is_ascii_digit());
    for c in text[start..].chars() {
        let inner_apostrophe = is_apostrophe(c) && text[end + c.len_utf8()..].starts_with(in_word);
        if !in_word(c) && !inner_apostrophe {
            break;
        }
        // Without theirs, "we're" and "we'll" would be other words. All numbers are one word.
        if inner_apostrophe && text[start..end].eq_ignore_ascii_case("we") {
            hash = mix(hash, '\''.into());
        } else if !(inner_apostrophe || (numeric && c.is_ascii_digit())) {
            hash = mix(hash, c.to_ascii_lowercase().into());
            letters += 1;
        }
        if letters <= STEM_LETTERS {
            stem = hash;
        }
        end += c.len_utf8();
    }
    Token { kind: Kind::Word, hash, stem, span: start..end }
}
