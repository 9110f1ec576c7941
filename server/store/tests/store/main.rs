//! The store's tests, in one binary: what every store promises, then what the one in a folder adds.

mod backups;
#[cfg(unix)]
mod compaction;
mod conformance;
#[cfg(unix)]
mod crashes;
mod damage;
mod erasure;
mod fixture;
#[cfg(target_os = "linux")]
mod full_disk;
mod opening;
#[cfg(target_os = "linux")]
mod power_cuts;
#[expect(dead_code, reason = "no store is shared yet")]
mod sharing;
#[cfg(target_os = "linux")]
mod volume;
