//! The log and the count of what reads have passed over as damaged.

use std::sync::atomic::{AtomicU64, Ordering};

static MET: AtomicU64 = AtomicU64::new(0);

/// Logs and counts damaged records, if there are any. `what` says of which kind they are, and names nobody.
pub fn report_damage(what: &'static str, count: u64) {
    if count > 0 {
        MET.fetch_add(count, Ordering::Relaxed);
        tracing::error!(what, count, "damaged records were passed over; `recalld doctor --data-dir` lists them");
    }
}

/// The damaged records that this process has passed over. One that is read twice counts twice.
pub fn damage_met() -> u64 {
    MET.load(Ordering::Relaxed)
}
