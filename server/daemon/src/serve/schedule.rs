//! The daemon's own work: saving use counts, upkeep and backups. In a fleet, one daemon at a time does the latter two.

use std::{
    cell::Cell,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, TryRecvError},
    },
    thread::JoinHandle,
    time::{Duration, Instant, SystemTime},
};

use recalld_engine::{Engine, Error};

use crate::backup::scheduled::BackupFlags;

/// Use counts are saved this often. The first upkeep runs at the first tick, so a daemon that is often restarted gets one.
const TICK: Duration = Duration::from_secs(5 * 60);

pub(super) struct Schedule {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

pub(super) fn start(engine: Arc<Engine>, upkeep_hours: u32, backups: BackupFlags) -> std::io::Result<Schedule> {
    let (stop, stopped) = mpsc::channel();
    let thread = std::thread::Builder::new().name("schedule".into()).spawn(move || {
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
        while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            engine.save_usage();
            engine.sweep_queries();
            if upkeep_hours > 0 && SystemTime::now() >= due {
                let period = Duration::from_hours(upkeep_hours.into());
                alone(&engine, "upkeep", period, &go_on, |go_on| {
                    due = SystemTime::now() + period;
                    engine.upkeep_all(go_on).map(|changes| tracing::info!(changes, "upkeep is done"))
                });
            }
            back_up();
        }
    })?;
    Ok(Schedule { stop, thread })
}

/// Does `work` unless another daemon is at `duty`, or has done it within `period`. The work is told to stop if the
/// lease is lost. What was not finished is left to whichever daemon comes next.
fn alone(
    engine: &Engine,
    duty: &str,
    period: Duration,
    go_on: &dyn Fn() -> bool,
    work: impl FnOnce(&dyn Fn() -> bool) -> Result<(), Error>,
) {
    let (lease, began) = (engine.lease(duty, None), Instant::now());
    let renewed = Cell::new(Some(began));
    let holds = || {
        if renewed.get().is_some_and(|last| last.elapsed() > TICK / 5) {
            renewed.set(lease.hold(TICK).unwrap_or(false).then(Instant::now));
        }
        renewed.get().is_some() && go_on()
    };
    let outcome = lease.hold(TICK).and_then(|is_held| {
        if !is_held {
            tracing::debug!(duty, "it is left to another daemon");
            return Ok(());
        }
        work(&holds).inspect_err(|_| lease.release())?;
        lease.hold(if holds() { period.saturating_sub(began.elapsed()) } else { Duration::ZERO }).map(drop)
    });
    outcome.unwrap_or_else(|error| tracing::error!(%error, duty, "scheduled work failed"));
}

impl Schedule {
    /// Waits for upkeep to finish the user that it is on.
    pub fn stop(self) {
        drop(self.stop);
        drop(self.thread.join());
    }
}
