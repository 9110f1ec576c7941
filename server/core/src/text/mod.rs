//! Cutting text into sentences, passages and search terms, in English and Chinese.

mod passages;
mod sentences;
mod terms;

pub use passages::{Grain, passages};
pub use sentences::{is_question, sentences};
pub use terms::{Term, fold, is_han, mostly_chinese, terms};

/// The entries of a word list: one a line, with blank lines and `#` comments left out.
pub(crate) fn list_entries(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}
