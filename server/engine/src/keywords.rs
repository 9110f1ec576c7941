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

/// A text's distinct terms, without the common ones.
pub(crate) struct Keywords {
    pub telling: FxHashSet<Term>,
    /// Neighbouring Chinese characters, which match where the segmenter cut two texts differently.
    pub pairs: FxHashSet<Term>,
}

impl Keywords {
    pub fn of(text: &str) -> Self {
        let has_chinese = text.contains(is_han);
        let is_common = |term: &Term| ENGLISH.contains(term) || (has_chinese && CHINESE.contains(term));
        let (pairs, telling) = terms(text).into_iter().filter(|term| !is_common(term)).partition(|term| term.is_pair());
        Self { telling, pairs }
    }
}
