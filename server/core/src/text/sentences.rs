//! Finds sentences in chat text, which is often lower case, unpunctuated, or a mix of English and Chinese.

use std::{ops::Range, sync::LazyLock};

use rustc_hash::FxHashSet;

use super::{is_han, list_entries, terms::STOP_WORDS};

static ABBREVIATIONS: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| list_entries(include_str!("../../data/abbreviations.en.txt")).collect());

/// No abbreviation is longer, so a full stop never looks further back.
const LONGEST_ABBREVIATION: usize = 8;

fn is_stop(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '。' | '！' | '？' | '；')
}

fn is_closer(c: char) -> bool {
    matches!(c, '"' | '\'' | '”' | '’' | ')' | ']' | '）' | '」' | '』' | '】' | '》' | '*')
}

/// The byte ranges of the sentences, trimmed and in order. A line break always ends one.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let mut end = at + c.len_utf8();
        if is_stop(c) {
            while let Some((at, c)) = chars.next_if(|&(_, c)| is_stop(c) || is_closer(c)) {
                end = at + c.len_utf8();
            }
            if !ends_sentence(&text[start..at], &text[at..end], &text[end..]) {
                continue;
            }
        } else if !matches!(c, '\n' | '\r') {
            continue;
        }
        found.extend(trimmed(text, start..end));
        start = end;
    }
    found.extend(trimmed(text, start..text.len()));
    found
}

fn ends_sentence(before: &str, stop: &str, after: &str) -> bool {
    if !stop.starts_with(|c: char| c.is_ascii()) {
        return true;
    }
    // `3.14`, `recalld.toml` and `?page=2` go on; Chinese typed with ASCII stops has no space after them.
    if !after.starts_with(char::is_whitespace) {
        return before.ends_with(is_han) && after.starts_with(is_han);
    }
    if stop != "." {
        return !stop.starts_with("..") || after.trim_start().starts_with(char::is_uppercase);
    }
    let length =
        before.bytes().rev().take(LONGEST_ABBREVIATION).take_while(|b| b.is_ascii_alphanumeric() || *b == b'.');
    let (rest, word) = before.split_at(before.len() - length.count());
    let numbers_a_list = word.len() <= 2 && word.parse::<u8>().is_ok() && rest.len() < 16 && rest.trim().is_empty();
    let is_initial = word.len() == 1 && word != "I" && word.starts_with(char::is_uppercase) && is_in_name(rest, after);
    !(numbers_a_list || is_initial || ABBREVIATIONS.contains(word.to_ascii_lowercase().as_str()))
}

/// Whether a capital letter between these is an initial: in "John F. Kennedy" and "by F. Scott", not "vitamin D. It".
fn is_in_name(before: &str, after: &str) -> bool {
    let is_common = |word: &str| STOP_WORDS.contains(word.to_lowercase().as_str());
    let (last, next) = (before.split_whitespace().next_back(), after.split_whitespace().next().unwrap_or_default());
    let next_is_initial = matches!(next.as_bytes(), [b'A'..=b'Z', b'.']);
    let next_is_name = next.starts_with(char::is_uppercase) && !is_common(next);
    next_is_initial || last.is_none_or(|last| last.starts_with(char::is_uppercase) || (is_common(last) && next_is_name))
}

/// `span` without the white space at its ends, if anything is left.
pub(super) fn trimmed(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let rest = text[span.clone()].trim_start();
    let start = span.end - rest.len();
    (!rest.is_empty()).then(|| start..start + rest.trim_end().len())
}

/// Whether a sentence is punctuated as a question, or ends in a Chinese question particle.
pub fn is_question(sentence: &str) -> bool {
    sentence
        .trim_end_matches(|c: char| is_closer(c) || c.is_whitespace() || matches!(c, '!' | '！'))
        .ends_with(['?', '？', '吗'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        sentences(text).into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn stops_end_sentences_in_both_languages_and_in_lower_case() {
        assert_eq!(split("i moved. it was fine!! you?"), ["i moved.", "it was fine!!", "you?"]);
        assert_eq!(split("我住在杭州。你呢？好的!再见"), ["我住在杭州。", "你呢？", "好的!", "再见"]);
        assert_eq!(split("He said \"go.\" We went\r\n\r\nhome"), ["He said \"go.\"", "We went", "home"]);
        assert_eq!(split("I take vitamin D. It helps."), ["I take vitamin D.", "It helps."]);
    }

    #[test]
    fn an_initial_is_told_from_a_letter_that_ends_a_sentence() {
        for whole in ["An edition of F. Scott Fitzgerald.", "I reread J. R. R. Tolkien."] {
            assert_eq!(split(whole), [whole]);
        }
        assert_eq!(split("I write in C. It is fast."), ["I write in C.", "It is fast."]);
    }

    #[test]
    fn abbreviations_numbers_and_addresses_end_nothing() {
        for whole in
            ["Dr. Okafor is in, e.g. on Monday.", "1. Open a.toml at v1.2.", "Ask John F. Kennedy.", "See a.io/?q=1"]
        {
            assert_eq!(split(whole), [whole]);
        }
    }
}
