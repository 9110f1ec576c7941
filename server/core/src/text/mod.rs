//! Cutting text into sentences, passages and search terms, in English and Chinese.

mod excerpt;
mod passages;
mod sentences;
mod terms;

pub use excerpt::excerpt;
pub use passages::{Grain, passages};
pub use sentences::{is_question, sentences};
pub use terms::{Term, fold, is_han, mostly_chinese, terms};

/// The entries of a word list: one a line, with blank lines and `#` comments left out.
pub fn list_entries(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Where `word` first stands in `text` as a word of its own, in any ASCII case.
pub fn find_word(text: &str, word: &str) -> Option<std::ops::Range<usize>> {
    let joins = |c: char| c.is_alphanumeric() && !is_han(c);
    let (lower, word) = (text.to_ascii_lowercase(), word.to_ascii_lowercase());
    let mut spans = lower.match_indices(&word).map(|(at, _)| at..at + word.len());
    spans.find(|span| word.len() > 1 && !text[..span.start].ends_with(joins) && !text[span.end..].starts_with(joins))
}
