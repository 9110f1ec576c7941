//! The daemon's own work: saving use counts, upkeep and backups.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, TryRecvError},
    },
    thread::JoinHandle,
    time::{Duration, SystemTime},
};

use recalld_engine::Engine;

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
        backups.run_if_due(&engine, go_on);
        while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            engine.save_usage();
            engine.sweep_queries();
            if upkeep_hours > 0 && SystemTime::now() >= due {
                due = SystemTime::now() + Duration::from_hours(upkeep_hours.into());
                match engine.upkeep_all(go_on) {
                    Ok(changes) => tracing::info!(changes, "upkeep is done"),
                    Err(error) => tracing::error!(%error, "upkeep failed"),
                }
            }
            backups.run_if_due(&engine, go_on);
        }
    })?;
    Ok(Schedule { stop, thread })
}

impl Schedule {
    /// Waits for upkeep to finish the user that it is on.
    pub fn stop(self) {
        drop(self.stop);
        drop(self.thread.join());
    }
}
