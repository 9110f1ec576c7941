//! Lists of fixed phrases from data files, matched as whole words in English and by character in Chinese.
//!
//! A line of a file is a list's name, a colon, and phrases between spaces. An underscore joins a phrase's words.

use recalld_core::text::{fold, is_han, list_entries};

/// Text in lower case, with a space on each side of each word, Chinese character and mark.
pub(crate) fn spaced(text: &str) -> String {
    let mut apart = String::new();
    for c in fold(text).chars() {
        if c.is_alphanumeric() && !is_han(c) {
            apart.push(c);
        } else {
            apart.extend([' ', c, ' ']);
        }
    }
    apart.split_whitespace().fold(" ".to_owned(), |text, word| text + word + " ")
}

/// The name and the phrases of each line.
pub(crate) fn lines(files: [&'static str; 2]) -> impl Iterator<Item = (&'static str, &'static str)> {
    files.into_iter().flat_map(list_entries).filter_map(|line| line.split_once(':'))
}

/// One list. Every text given to it must be [`spaced`].
pub(crate) struct Phrases(Vec<String>);

impl Phrases {
    pub fn named(name: &str, files: [&'static str; 2]) -> Self {
        let listed = lines(files).filter(|(list, _)| *list == name).flat_map(|(_, line)| line.split_whitespace());
        Self(listed.map(|phrase| spaced(&phrase.replace('_', " "))).collect())
    }

    pub fn opens(&self, text: &str) -> bool {
        self.0.iter().any(|phrase| text.starts_with(phrase))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|phrase| text.contains(phrase))
    }

    pub fn replace(&self, text: String, with: &str) -> String {
        self.0.iter().fold(text, |text, phrase| text.replace(phrase, with))
    }
}
