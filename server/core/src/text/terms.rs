//! The terms that lexical search matches on: stemmed words, and for Chinese both words and character pairs.

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use jieba_rs::Jieba;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::list_entries;

/// Its dictionary takes time and memory, so only Chinese text loads it.
static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
pub(super) static STOP_WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    [include_str!("../../data/stop-words.en.txt"), include_str!("../../data/stop-words.zh.txt")]
        .into_iter()
        .flat_map(list_entries)
        .flat_map(str::split_whitespace)
        .collect()
});
/// The stemmer only strips endings, so it cannot take "bought" to "buy".
static BASE_FORMS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    list_entries(include_str!("../../data/irregular-forms.en.txt"))
        .filter_map(|line| line.split_once(' '))
        .flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base)))
        .collect()
});

/// A hash of a term. It holds within one process and is never stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64);

impl Term {
    fn word(text: &str) -> Self {
        Self(HASHER.hash_one(text) & !1)
    }

    fn pair(text: &str) -> Self {
        Self(HASHER.hash_one(text) | 1)
    }

    /// Whether it is two neighbouring characters, which match where the segmenter cut two texts differently.
    pub fn is_pair(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Whether `c` is a Chinese character.
pub fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Whether more of `text` is Chinese than is not, taking a character to say as much as four letters.
pub fn mostly_chinese(text: &str) -> bool {
    text.chars().filter(|c| c.is_alphabetic()).map(|c| if is_han(c) { 4 } else { -1 }).sum::<i64>() > 0
}

/// Lower case, with compatibility forms (`Ａ`, `ﬁ`) made plain, and accents and invisible characters dropped.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd()
        .filter(|c| !matches!(c, '\u{300}'..='\u{36F}' | '\u{AD}' | '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{FEFF}'))
        .nfc()
        .flat_map(char::to_lowercase)
        .map(|c| if c == '’' { '\'' } else { c })
        .collect()
}

/// The terms of `text`, in order, with repeats.
pub fn terms(text: &str) -> Vec<Term> {
    let folded = fold(text);
    let stemmer = Stemmer::create(Algorithm::English);
    let in_word = |c: char| !is_han(c) && (c.is_alphanumeric() || c == '\'' || is_combining_mark(c));
    let mut terms = Vec::new();
    let mut rest = folded.as_str();
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let chinese = rest.starts_with(is_han);
        let run;
        (run, rest) =
            rest.split_at(rest.find(|c| if chinese { !is_han(c) } else { !in_word(c) }).unwrap_or(rest.len()));
        if chinese {
            chinese_terms(run, &mut terms);
        } else if !STOP_WORDS.contains(run) {
            let word = BASE_FORMS.get(run).unwrap_or(&run);
            // Hashes and encoded blobs have no stem, and the stemmer is slow on them.
            terms.push(Term::word(&if word.len() > 40 { Cow::from(*word) } else { stemmer.stem(word) }));
        }
    }
    terms
}

fn chinese_terms(run: &str, terms: &mut Vec<Term>) {
    let words = JIEBA.cut_for_search(run, true);
    terms.extend(words.iter().filter(|token| !STOP_WORDS.contains(token.word)).map(|token| Term::word(token.word)));
    let starts = || run.char_indices().map(|(at, _)| at).chain([run.len()]);
    let pairs = starts().zip(starts().skip(2)).map(|(start, end)| &run[start..end]);
    terms.extend(pairs.filter(|pair| !STOP_WORDS.contains(pair)).map(Term::pair));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_and_inflection_make_no_difference() {
        assert_eq!(terms("She bought the ＣＡＦÉ’s paintings"), terms("buying a cafe\u{301} painting"));
        assert_ne!(terms("port 8081"), terms("port 8082"));
    }

    #[test]
    fn chinese_is_cut_into_words_even_beside_latin_letters() {
        let found = terms("登录模块用Python校验用户身份");
        for word in ["身份", "python", "模块"] {
            assert!(found.contains(&Term::word(word)), "{word}");
        }
        assert!(found.contains(&Term::pair("户身")));
    }
}
