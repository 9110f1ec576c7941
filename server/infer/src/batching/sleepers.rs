//! Threads that sleep until a crew needs them, and then wake on another core than their caller's.
//!
//! In a virtual machine, Linux often leaves an idle core alone, and queues a new or woken thread behind the one that
//! asked for it. It would start only after the work that it was to share.

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

pub(super) struct Sleepers {
    pool: ThreadPool,
    #[cfg(target_os = "linux")]
    placement: linux::Placement,
}

impl Sleepers {
    /// `None` for no threads, or if they cannot be started.
    pub fn new(count: usize) -> Option<Self> {
        let threads = ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "recalld-crew".into());
        let pool = (count > 0).then(|| threads.build().ok())??;
        Some(Self {
            #[cfg(target_os = "linux")]
            placement: linux::Placement::of(&pool),
            pool,
        })
    }

    /// Runs `work` on this thread, and then waits for what it has given to the sleepers.
    pub fn scope<'a>(&self, work: impl FnOnce(&Scope<'a>)) {
        #[cfg(target_os = "linux")]
        self.placement.avoid_this_core();
        self.pool.in_place_scope(work);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library cannot place a thread")]
mod linux {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    pub(super) struct Placement {
        threads: Vec<libc::pid_t>,
        avoided: AtomicI32,
    }

    impl Placement {
        pub fn of(pool: &rayon::ThreadPool) -> Self {
            // SAFETY: it takes nothing, and cannot fail.
            Self { threads: pool.broadcast(|_| unsafe { libc::gettid() }), avoided: AtomicI32::new(-1) }
        }

        /// Allows the threads each of the caller's cores but its present one. A failure costs only speed.
        pub fn avoid_this_core(&self) {
            // SAFETY: zeros are a valid set, each call is given its size, and the core's number is within it.
            unsafe {
                let (core, mut cores, size) = (libc::sched_getcpu(), std::mem::zeroed(), size_of::<libc::cpu_set_t>());
                let has_moved = (0..libc::CPU_SETSIZE).contains(&core) && self.avoided.swap(core, Relaxed) != core;
                if has_moved && libc::sched_getaffinity(0, size, &mut cores) == 0 {
                    libc::CPU_CLR(core as usize, &mut cores);
                    for &thread in &self.threads {
                        libc::sched_setaffinity(thread, size, &cores);
                    }
                }
            }
        }
    }
}
