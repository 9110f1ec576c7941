//! Reads ranges of the tree, and goes on after a page that sled cannot read.

use std::{
    iter,
    ops::{Bound, RangeBounds},
};

use sled::IVec;

use super::tree::{Change, STEP, Tree};
use crate::StoreError;

/// Bounds what scans keep in memory beyond the cache's size, at 16,384 times this.
const BYTES_PER_ACCESS: usize = 512;
/// No key in the tree is longer.
const WIDTH: usize = 33;

/// How far a scan of the whole tree has come.
#[derive(Default)]
pub struct Cursor {
    last: Vec<u8>,
    ended: bool,
}

/// A part of such a scan.
#[derive(Default)]
pub struct Step {
    pub entries: Vec<Change>,
    /// The runs of unreadable pages among them.
    pub gaps: usize,
}

impl Step {
    pub fn bytes(&self) -> u64 {
        self.entries.iter().map(|(key, value)| (key.len() + value.as_ref().map_or(0, Vec::len)) as u64).sum()
    }
}

impl Tree {
    /// The entries in a range, in key order. A run of unreadable pages gives one `Damaged`, and the scan goes on.
    pub fn range(&self, keys: impl RangeBounds<Vec<u8>>) -> impl Iterator<Item = Result<(IVec, IVec), StoreError>> {
        let (start, end) = (keys.start_bound().cloned(), keys.end_bound().cloned());
        let mut last = match &start {
            Bound::Included(key) | Bound::Excluded(key) => IVec::from(&key[..]),
            Bound::Unbounded => IVec::default(),
        };
        let mut entries = Some(self.entries((start, end.clone())));
        iter::from_fn(move || {
            let entry = entries.as_mut()?.next()?.and_then(|entry| self.evictable(entry));
            match &entry {
                Ok((key, _)) => last = key.clone(),
                Err(StoreError::Damaged(_)) => {
                    let resumed = end_of_gap(&last, |key| self.scans_from(key));
                    last = resumed.as_deref().map(IVec::from).unwrap_or_default();
                    entries = resumed.map(|key| self.entries((Bound::Included(key), end.clone())));
                }
                Err(_) => entries = None,
            }
            Some(entry)
        })
    }

    /// The next entries of the whole tree, or `None` after the last.
    pub fn step(&self, cursor: &mut Cursor) -> Result<Option<Step>, StoreError> {
        if cursor.ended {
            return Ok(None);
        }
        let mut step = Step::default();
        for entry in self.range((Bound::Excluded(cursor.last.clone()), Bound::Unbounded)) {
            match entry {
                Ok((key, value)) => step.entries.push((key.to_vec(), Some(value.to_vec()))),
                Err(StoreError::Damaged(_)) => step.gaps += 1,
                Err(error) => return Err(error),
            }
            if let Some((last, _)) = step.entries.get(STEP - 1) {
                cursor.last = last.clone();
                return Ok(Some(step));
            }
        }
        cursor.ended = true;
        Ok(Some(step))
    }

    /// Each of the cache's 256 shards evicts only at every 64th access, and a scan counts as one for a whole page.
    /// Without these reads, up to 16,384 pages would stay in memory, whatever the cache's size.
    fn evictable(&self, (key, value): (IVec, IVec)) -> Result<(IVec, IVec), StoreError> {
        for _ in 0..value.len().div_ceil(BYTES_PER_ACCESS) {
            self.get(&key)?;
        }
        Ok((key, value))
    }

    fn scans_from(&self, key: &[u8]) -> bool {
        let first = self.entries((Bound::Included(key.to_vec()), Bound::Unbounded)).next();
        !matches!(first, Some(Err(StoreError::Damaged(_))))
    }
}

/// The least key after `start` from which a scan `works`. It must not work from just after `start`.
///
/// sled does not say which keys a page had. So the search takes ever longer strides, and then halves the last one.
fn end_of_gap(start: &[u8], works: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    // A scan from `start` itself works, and would meet the same gap again.
    let works = |key: &[u8]| key > start && works(key);
    let set = |key: &mut [u8; WIDTH], bit: usize, on: bool| {
        let mask = 0x80 >> (bit % 8);
        key[bit / 8] = if on { key[bit / 8] | mask } else { key[bit / 8] & !mask };
    };
    let mut key: [u8; WIDTH] = std::array::from_fn(|index| start.get(index).copied().unwrap_or(0));
    // Filling the key with ones from its end gives the last key of each ever larger block that it lies in.
    let block = (0..WIDTH * 8).rev().find(|&bit| {
        set(&mut key, bit, true);
        works(&key)
    })?;
    for bit in block + 1..WIDTH * 8 {
        set(&mut key, bit, false);
        if !works(&key) {
            set(&mut key, bit, true);
        }
    }
    // A shorter key sorts before the same key with zeroes added.
    let mut key = key.to_vec();
    while key.last() == Some(&0) && works(&key[..key.len() - 1]) {
        key.pop();
    }
    Some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_resumes_past_the_gap_whatever_key_came_before_it() {
        for start in [vec![7; WIDTH], vec![6; WIDTH], vec![7; 9]] {
            let works = |key: &[u8]| key <= &start[..] || key >= &[9, 1][..];
            assert_eq!(end_of_gap(&start, works), Some(vec![9, 1]));
        }
    }
}
