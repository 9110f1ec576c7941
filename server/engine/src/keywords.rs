//! The words that say what a text is about.
//!
//! One user's few memories cannot show that "add" is common and "peanut" is not, so the common words are listed.

use std::sync::LazyLock;

use recalld_core::text::{Term, is_han, list_entries, terms};
use rustc_hash::FxHashSet;

fn listed(file: &'static str) -> FxHashSet<Term> {
    list_entries(file).flat_map(terms).collect()
}

static ENGLISH: LazyLock<FxHashSet<Term>> = LazyLock::new(|| listed(include_str!("../data/common-words.en.txt")));
/// Apart, since reading it loads the segmenter's dictionary.
static CHINESE: LazyLock<FxHashSet<Term>> = LazyLock::new(|| listed(include_str!("../data/common-words.zh.txt")));

/// A text's distinct terms, by how much they tell.
#[derive(Default)]
pub(crate) struct Keywords {
    pub telling: FxHashSet<Term>,
    pub common: FxHashSet<Term>,
    /// Neighbouring Chinese characters, which match where the segmenter cut two texts differently.
    pub pairs: FxHashSet<Term>,
}

impl Keywords {
    pub fn of(text: &str) -> Self {
        let (mut keywords, has_chinese) = (Self::default(), text.contains(is_han));
        for term in terms(text) {
            match (ENGLISH.contains(&term) || (has_chinese && CHINESE.contains(&term)), term.is_pair()) {
                (false, false) => keywords.telling.insert(term),
                (true, false) => keywords.common.insert(term),
                (false, true) => keywords.pairs.insert(term),
                (true, true) => continue,
            };
        }
        keywords
    }
}
