//! Lends the cores that no call is using to a batch, so that a lone query is not left to one of them.
//!
//! A crew's work is phases of equal parts, and a phase starts when the last has ended. Whichever thread is free takes
//! the next part. So no part waits for a thread that is slow to start, and a lent core is given back between any two
//! parts. The caller returns only once each of its threads has woken, even one that finds nothing left.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{hint, thread};

use super::sleepers::Sleepers;

/// A wait is usually a few microseconds. After this many turns, the awaited thread has probably lost its core.
const SPINS: u32 = 4000;
/// Cores are lent only while fewer than this are in use, which bounds the threads that a large machine keeps asleep.
const MOST_THREADS: usize = 16;

pub(crate) struct Cores {
    count: usize,
    /// May be more than `count`.
    wanted: AtomicUsize,
    sleepers: Option<Sleepers>,
}

/// One thread's use of a core, until it is dropped.
pub(super) struct Claim<'a>(&'a Cores);

/// The calling thread, and the cores that it has borrowed.
pub(crate) struct Crew<'a> {
    cores: &'a Cores,
    borrowed: Vec<Claim<'a>>,
}

/// Runs a part of a phase, and calls its last argument between steps.
type Task<'a> = dyn Fn(usize, usize, &dyn Fn()) + Sync + 'a;

impl Cores {
    pub fn new(count: usize) -> Self {
        Self { count, wanted: AtomicUsize::new(0), sleepers: Sleepers::new(count.min(MOST_THREADS) - 1) }
    }

    pub(super) fn claim(&self) -> Claim<'_> {
        self.wanted.fetch_add(1, Relaxed);
        Claim(self)
    }

    /// A crew of at least one and at most `most`.
    pub fn crew(&self, most: usize) -> Crew<'_> {
        let borrow = |_| {
            self.wanted.fetch_update(Relaxed, Relaxed, |n| (n < self.count.min(MOST_THREADS)).then_some(n + 1)).ok()
        };
        Crew { cores: self, borrowed: (1..most).map_while(borrow).map(|_| Claim(self)).collect() }
    }
}

impl Claim<'_> {
    fn is_wanted_back(&self) -> bool {
        self.0.wanted.load(Relaxed) > self.0.count
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.wanted.fetch_sub(1, Relaxed);
    }
}

impl Crew<'_> {
    pub fn size(&self) -> usize {
        self.borrowed.len() + 1
    }

    /// Runs `task` once for each phase and each of `size` parts.
    pub fn run(self, phases: usize, give_way: &dyn Fn(), task: &Task) {
        let job = &Job { phases, parts: self.size(), begun: AtomicUsize::new(0), ended: AtomicUsize::new(0), task };
        let Some(sleepers) = self.cores.sleepers.as_ref().filter(|_| job.parts > 1) else {
            return job.work(give_way, || false);
        };
        sleepers.scope(|scope| {
            for claim in self.borrowed {
                scope.spawn(move |_| job.work(&|| (), || claim.is_wanted_back()));
            }
            job.work(give_way, || false);
        });
    }
}

struct Job<'a> {
    phases: usize,
    parts: usize,
    begun: AtomicUsize,
    ended: AtomicUsize,
    task: &'a Task<'a>,
}

impl Job<'_> {
    fn work(&self, give_way: &dyn Fn(), must_leave: impl Fn() -> bool) {
        let mut spins = 0;
        while let next = self.begun.load(Relaxed)
            && next < self.phases * self.parts
            && !must_leave()
        {
            if self.ended.load(Acquire) < next - next % self.parts {
                spins += 1;
                if spins < SPINS { hint::spin_loop() } else { thread::yield_now() }
            } else if self.begun.compare_exchange(next, next + 1, Relaxed, Relaxed).is_ok() {
                let _ending = Ending(&self.ended);
                (self.task)(next / self.parts, next % self.parts, give_way);
                spins = 0;
            }
        }
    }
}

/// Counts a part as ended even if it panics, so that no thread waits for ever.
struct Ending<'a>(&'a AtomicUsize);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Release);
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn a_crew_borrows_only_idle_cores_and_gives_them_back() {
        let cores = Cores::new(4);
        let _callers = [cores.claim(), cores.claim()];
        let first = cores.crew(2);
        assert_eq!([first.size(), cores.crew(9).size()], [2, 2]);
        first.run(3, &|| (), &|_, _, _| ());
        assert_eq!(cores.crew(9).size(), 3);
    }

    #[test]
    fn each_part_runs_once_and_after_the_last_phase_even_if_the_cores_are_wanted_back() {
        let cores = Cores::new(3);
        for wanted_back_at in 0..12 {
            let (callers, order) = (Mutex::new(vec![cores.claim()]), Mutex::new(Vec::new()));
            cores.crew(3).run(10, &|| (), &|phase, part, _| {
                if phase == wanted_back_at {
                    callers.lock().push(cores.claim());
                }
                thread::yield_now();
                order.lock().push((phase, part));
            });
            let mut order = order.into_inner();
            assert!(order.is_sorted_by_key(|(phase, _)| *phase));
            order.sort_unstable();
            assert!(order.into_iter().eq((0..30).map(|n| (n / 3, n % 3))));
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_in_a_part_reaches_the_caller() {
        Cores::new(2).crew(2).run(50, &|| (), &|phase, part, _| assert_ne!((phase, part), (25, 1)));
    }
}
