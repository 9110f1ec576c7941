//! The daemon's own work: saving use counts, upkeep and backups. In a fleet, one daemon at a time does the latter two.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, TryRecvError},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant, SystemTime},
};

use recalld_engine::{Engine, Error};

use crate::backup::scheduled::BackupFlags;

/// Use counts are saved this often. The first upkeep runs at the first tick, so a daemon that is often restarted gets one.
const TICK: Duration = Duration::from_secs(5 * 60);

/// Threads, each of which stops when its sender is dropped.
pub(super) struct Schedule([(mpsc::Sender<()>, JoinHandle<()>); 2]);

pub(super) fn start(engine: Arc<Engine>, upkeep_hours: u32, backups: BackupFlags) -> io::Result<Schedule> {
    let for_chores = Arc::clone(&engine);
    // On a thread of their own, since a duty may take hours.
    let chores = spawn("chores", move |stopped| {
        while has_waited(stopped, TICK) {
            for_chores.save_usage();
            for_chores.sweep_queries();
        }
    })?;
    let duties = spawn("duties", move |stopped| {
        // Wall time, since a laptop's monotonic clock stands still while it sleeps.
        let mut due = SystemTime::now();
        let go_on = || stopped.try_recv() == Err(TryRecvError::Empty);
        let back_up = || {
            if backups.is_scheduled() {
                // The names in the folder say when the next is due.
                alone(&engine, "backup", Duration::ZERO, &go_on, |go_on| {
                    backups.run_if_due(&engine, go_on);
                    Ok(())
                });
            }
        };
        back_up();
        while has_waited(stopped, TICK) {
            let (now, period) = (SystemTime::now(), Duration::from_hours(upkeep_hours.into()));
            if upkeep_hours > 0 && now >= due {
                alone(&engine, "upkeep", period, &go_on, |go_on| {
                    let changes = engine.upkeep_all(go_on)?;
                    if go_on() {
                        due = now + period;
                        tracing::info!(changes, "upkeep is done");
                    }
                    Ok(())
                });
            }
            back_up();
        }
    })?;
    Ok(Schedule([chores, duties]))
}

fn spawn(
    name: &str,
    work: impl FnOnce(&Receiver<()>) + Send + 'static,
) -> io::Result<(mpsc::Sender<()>, JoinHandle<()>)> {
    let (stop, stopped) = mpsc::channel();
    Ok((stop, thread::Builder::new().name(name.into()).spawn(move || work(&stopped))?))
}

/// False if it is told to stop meanwhile.
fn has_waited(stopped: &Receiver<()>, time: Duration) -> bool {
    stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
}

/// Does `work` unless another daemon is at `duty`, or has done it within `period`. The work is told to stop if the
/// lease is lost. What was not finished is left to whichever daemon comes next.
fn alone(
    engine: &Engine,
    duty: &'static str,
    period: Duration,
    go_on: &dyn Fn() -> bool,
    work: impl FnOnce(&dyn Fn() -> bool) -> Result<(), Error>,
) {
    let (lease, began) = (&engine.lease(duty, None), Instant::now());
    let outcome = lease.hold(TICK).and_then(|is_held| {
        if !is_held {
            tracing::debug!(duty, "it is left to another daemon");
            return Ok(());
        }
        let is_finished = thread::scope(|threads| {
            let (_working, ended) = mpsc::channel();
            // While the store is away, no other daemon can take the lease either.
            let renewing =
                threads.spawn(move || while has_waited(&ended, TICK / 5) && lease.hold(TICK).unwrap_or(true) {});
            let holds = || !renewing.is_finished() && go_on();
            work(&holds).map(|()| holds())
        });
        let is_finished = is_finished.inspect_err(|_| lease.release())?;
        lease.hold(if is_finished { period.saturating_sub(began.elapsed()) } else { Duration::ZERO }).map(drop)
    });
    outcome.unwrap_or_else(|error| tracing::error!(%error, duty, "scheduled work failed"));
}

impl Schedule {
    /// Waits for upkeep to finish the user that it is on.
    pub fn stop(self) {
        self.0.map(|(_stop, thread)| thread).into_iter().for_each(|thread| drop(thread.join()));
    }
}
