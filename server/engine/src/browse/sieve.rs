//! What a listing of items asks for beyond its filter: words in the text, an order, and a count.

use recalld_core::{invalid::Invalid, item::Item};

use super::{Page, Paging};
use crate::{
    error::Result,
    holdings::{Entry, Holdings},
};

/// Each word is looked for in each item.
const LONGEST_SEARCH: usize = 512;

/// Narrows and orders a listing. The default gives everything, oldest first.
#[derive(Debug, Clone, Default)]
pub struct Sieve {
    /// Only items whose text has each of these words, or parts of words, in any case.
    pub containing: String,
    /// Whether the last to be stored comes first.
    pub newest_first: bool,
    /// Whether to count the items on all pages, which reads every one.
    pub count: bool,
}

impl Sieve {
    /// A page of the `wanted` entries that pass, each made by `present` with its size in bytes, and their count or 0.
    pub(super) fn page<T>(
        &self,
        held: &Holdings,
        paging: &Paging,
        wanted: impl Fn(&Item) -> bool,
        present: impl Fn(&Entry) -> Option<(usize, T)>,
    ) -> Result<(Page<T>, usize)> {
        if self.containing.len() > LONGEST_SEARCH {
            let problem = format!("is over the limit of {LONGEST_SEARCH} bytes; give a few words, or use Recall");
            return Err(Invalid::new("containing", problem).into());
        }
        let ((size, last), search) = (paging.read()?, self.containing.to_lowercase());
        let words: Vec<_> = search.split_whitespace().collect();
        let has_words = |text: String| words.iter().all(|word| text.contains(word));
        let passes = |entry: &&Entry| {
            wanted(&entry.item) && (words.is_empty() || has_words(entry.item.content().to_lowercase()))
        };
        let all = || held.entries().map(|(_, entry)| entry);
        let rest: &mut dyn Iterator<Item = &Entry> = if self.newest_first {
            &mut all().rev().skip_while(|entry| last.is_some_and(|last| entry.key >= last))
        } else {
            &mut held.entries_after(last.unwrap_or(0))
        };
        let presented =
            rest.filter(passes).filter_map(|entry| present(entry).map(|(bytes, it)| (entry.key, bytes, it)));
        let page = Page::fill(size, presented);
        let total = match self.count {
            false => 0,
            true if last.is_none() && page.next_token.is_empty() => page.entries.len(),
            true => all().filter(passes).count(),
        };
        Ok((page, total))
    }
}
