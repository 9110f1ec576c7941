//! Builds and runs the searches' patterns, with the words in `data/credential-words.*.txt`.

use regex::{Captures, Regex};

use crate::text::list_entries;

/// A pattern for any word that has `role`, the longest first. Only ASCII letters ignore case.
pub(super) fn any(role: &str) -> String {
    let files =
        [include_str!("../../data/credential-words.en.txt"), include_str!("../../data/credential-words.zh.txt")];
    let lines = files.into_iter().flat_map(list_entries).filter_map(|line| line.strip_prefix(role)?.strip_prefix(": "));
    let mut words: Vec<_> = lines.flat_map(|line| line.split(", ")).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    format!("(?i-u:{})", words.join("|").replace(' ', r"[\x20_-]?"))
}

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the credential patterns are valid")
}

/// The few words that come before `at`, and after any marker.
pub(super) fn lead_up(text: &str, at: usize) -> &str {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(24))..at];
    before.rsplit(']').next().unwrap_or(before)
}

/// Each match with its groups. Groups cost an allocation, which most texts can do without.
pub(super) fn matches<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Captures<'a>> {
    pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten()
}
