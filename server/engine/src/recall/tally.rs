//! A map from documents or threads to what one recall has found of them. It costs nothing for those that it lacks.

use parking_lot::Mutex;

/// Tables of zeroes that earlier recalls have handed back. Clearing a new one would take time for every item.
static SPARE: Mutex<Vec<Vec<u32>>> = Mutex::new(Vec::new());
/// They are outside the cache's budget, so no more are kept than have this many places together.
const MOST_SPARE: usize = 16 << 20;

pub(super) struct Tally<T> {
    /// By number: one more than its position in `entries`, or 0.
    positions: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T: Default + Copy> Tally<T> {
    /// A tally of about `expected` numbers, all below `end`.
    pub fn new(end: usize, expected: usize) -> Self {
        let mut positions = SPARE.lock().pop().unwrap_or_default();
        positions.resize(positions.len().max(end), 0);
        Self { positions, entries: Vec::with_capacity(expected.min(end)) }
    }

    pub fn get(&self, number: u32) -> T {
        self.positions[number as usize].checked_sub(1).map_or_else(T::default, |at| self.entries[at as usize].1)
    }

    pub fn entry(&mut self, number: u32) -> &mut T {
        let position = &mut self.positions[number as usize];
        if *position == 0 {
            self.entries.push((number, T::default()));
            *position = self.entries.len() as u32;
        }
        &mut self.entries[*position as usize - 1].1
    }

    /// In the order of their first mention.
    pub fn entries(&self) -> &[(u32, T)] {
        &self.entries
    }
}

impl<T> Drop for Tally<T> {
    fn drop(&mut self) {
        self.entries.iter().for_each(|&(number, _)| self.positions[number as usize] = 0);
        let mut spare = SPARE.lock();
        if spare.iter().map(Vec::len).sum::<usize>() < MOST_SPARE {
            spare.push(std::mem::take(&mut self.positions));
        }
    }
}
