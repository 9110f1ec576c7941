//! usearch's HNSW graph over a large user's first rows, extended in the background. Later rows are scanned.
//!
//! It lives in memory only. usearch must not reserve during a search, hence the lock; it may add during one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering},
};

use parking_lot::RwLock;
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use super::RowId;

/// Fewer new rows than this are cheaper to scan than to start a thread for.
const FEWEST_TO_ADD: usize = 2048;
/// The builder works on a copy of its rows, so it takes a bounded number.
const MOST_TO_ADD: usize = 131_072;
/// A search that finds every slot taken fails, and the caller scans instead.
const THREAD_SLOTS: usize = 64;
const CONNECTIVITY: usize = 16;

#[derive(Default)]
pub(super) struct Graph {
    index: RwLock<Option<Index>>,
    /// The rows below this are all in the graph.
    covered: AtomicU32,
    /// Stays set after a failure, which leaves the remaining rows to the scan.
    building: AtomicBool,
}

impl Graph {
    /// Starts adding the rows of `components` that are missing, unless that is under way.
    pub fn catch_up(self: &Arc<Self>, components: &[i8], dimensions: usize) {
        let missing = || &components[self.covered.load(Ordering::Acquire) as usize * dimensions..];
        if missing().len() < FEWEST_TO_ADD * dimensions || self.building.swap(true, Ordering::AcqRel) {
            return;
        }
        let (graph, rows) = (Arc::clone(self), missing()[..missing().len().min(MOST_TO_ADD * dimensions)].to_vec());
        let builder =
            std::thread::Builder::new().name("graph".into()).spawn(move || match graph.add(&rows, dimensions) {
                Ok(()) => graph.building.store(false, Ordering::Release),
                Err(error) => tracing::warn!(%error, "a search graph could not be built, so its user is scanned"),
            });
        if builder.is_err() {
            self.building.store(false, Ordering::Release);
        }
    }

    fn add(self: &Arc<Self>, rows: &[i8], dimensions: usize) -> Result<(), Box<dyn std::error::Error>> {
        let first = self.covered.load(Ordering::Acquire);
        let mut slot = self.index.write();
        let index = match &mut *slot {
            Some(index) => index,
            empty => empty.insert(Index::new(&IndexOptions {
                dimensions,
                metric: MetricKind::Cos,
                quantization: ScalarKind::I8,
                connectivity: CONNECTIVITY,
                ..IndexOptions::default()
            })?),
        };
        index.reserve_capacity_and_threads(first as usize + rows.len() / dimensions, THREAD_SLOTS)?;
        let slot = parking_lot::RwLockWriteGuard::downgrade(slot);
        let index = slot.as_ref().expect("it was made above");
        // Once this thread alone holds the graph, its user has been evicted.
        for (row, vector) in (first..).zip(rows.chunks(dimensions)).take_while(|_| Arc::strong_count(self) > 1) {
            if vector.iter().any(|&component| component != 0) {
                index.add(row.into(), vector)?;
            }
            self.covered.store(row + 1, Ordering::Release);
        }
        Ok(())
    }

    /// The number of rows that the graph covers, and the nearest of them that are admitted.
    pub fn search(&self, query: &[i8], wanted: usize, admit: impl Fn(RowId) -> bool) -> Option<(RowId, Vec<RowId>)> {
        let covered = self.covered.load(Ordering::Acquire);
        let index = self.index.try_read().filter(|_| covered > 0)?;
        let matches =
            index.as_ref()?.filtered_search(query, wanted, |key| key < covered.into() && admit(key as RowId)).ok()?;
        Some((covered, matches.keys.into_iter().map(|key| key as RowId).collect()))
    }

    pub fn bytes(&self, dimensions: usize) -> usize {
        self.covered.load(Ordering::Relaxed) as usize * (dimensions + 12 * CONNECTIVITY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_graph_finds_admitted_rows_while_it_grows_and_afterwards() {
        let (mut random, dimensions) = (fastrand::Rng::with_seed(5), 16);
        let components: Vec<i8> = (0..2 * FEWEST_TO_ADD * dimensions).map(|_| random.i8(-127..=127)).collect();
        let graph = Arc::new(Graph::default());
        for rows in [FEWEST_TO_ADD, 2 * FEWEST_TO_ADD] {
            graph.catch_up(&components[..rows * dimensions], dimensions);
            while graph.building.load(Ordering::Acquire) {
                let (covered, found) =
                    graph.search(&components[..dimensions], 5, |row| row % 2 == 1).unwrap_or_default();
                assert!(found.iter().all(|&row| row < covered && row % 2 == 1));
            }
        }
        let found_itself = (0..)
            .zip(components.chunks(dimensions))
            .step_by(20)
            .filter(|&(row, vector)| graph.search(vector, 5, |_| true).is_some_and(|(_, found)| found[0] == row));
        assert!(found_itself.count() >= 2 * FEWEST_TO_ADD / 20 - 2);
    }
}
