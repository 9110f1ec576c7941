//! Cuts a listing into pages.

use std::str::FromStr;

use recalld_core::{invalid::Invalid, limits};

const DEFAULT_PAGE: usize = 100;
/// A page ends early past this much text, to stay under the 4 MiB that gRPC clients accept by default.
const PAGE_BYTES: usize = 2 << 20;

/// Which page of a listing.
#[derive(Debug, Clone, Default)]
pub struct Paging {
    /// 0 is the default.
    pub size: usize,
    /// Empty for the first.
    pub token: String,
}

impl Paging {
    pub(crate) fn read<T: FromStr>(&self) -> Result<(usize, Option<T>), Invalid> {
        limits::PAGE.check("page_size", self.size)?;
        let unknown = |_| Invalid::new("page_token", "is not from this listing; pass back next_page_token as it came");
        let after = (!self.token.is_empty()).then(|| self.token.parse()).transpose().map_err(unknown)?;
        Ok((if self.size == 0 { DEFAULT_PAGE } else { self.size }, after))
    }
}

/// One page of a listing.
#[derive(Debug)]
pub struct Page<T> {
    /// In the listing's order.
    pub entries: Vec<T>,
    /// Empty on the last page.
    pub next_token: String,
}

impl<T> Page<T> {
    /// Takes from `all` the entries that fit, each with the token that resumes after it and its size in bytes.
    pub(crate) fn fill<K: ToString>(size: usize, mut all: impl Iterator<Item = (K, usize, T)>) -> Self {
        let (mut entries, mut bytes, mut last) = (Vec::new(), 0, None);
        let more = all.any(|(token, weight, entry)| {
            bytes += weight;
            let is_full = entries.len() == size || (bytes > PAGE_BYTES && !entries.is_empty());
            if !is_full {
                entries.push(entry);
                last = Some(token);
            }
            is_full
        });
        Self { entries, next_token: last.filter(|_| more).map(|token| token.to_string()).unwrap_or_default() }
    }
}
