//! The inverted index behind BM25.

use recalld_core::text::Term;
use rustc_hash::FxHashMap;

use super::RowId;

/// For each term, the rows that have it: in order, and once for each time that they do.
#[derive(Default)]
pub(crate) struct Words {
    rows: FxHashMap<Term, Vec<RowId>>,
    postings: usize,
}

impl Words {
    /// Adds the next row, and says how many of its words no earlier row had.
    pub(super) fn add(&mut self, row: RowId, terms: &[Term]) -> usize {
        self.postings += terms.len();
        let mut new_words = 0;
        for &term in terms {
            let rows = self.rows.entry(term).or_default();
            new_words += usize::from(rows.is_empty() && !term.is_pair());
            rows.push(row);
        }
        new_words
    }

    /// Dead rows are among them.
    pub fn rows(&self, term: Term) -> &[RowId] {
        self.rows.get(&term).map_or(&[], Vec::as_slice)
    }

    /// BM25's weight for a term that `having` of `among` texts have. A few imagined texts without it keep the
    /// weights sane for a user who has said almost nothing.
    pub fn rarity(having: usize, among: usize) -> f32 {
        ((among.saturating_sub(having) as f32 + 8.0) / (having as f32 + 0.5)).ln_1p()
    }

    pub(super) fn bytes(&self) -> usize {
        self.rows.capacity() * size_of::<(Term, Vec<RowId>)>() + self.rows.len() * 32 + self.postings * 6
    }
}
