//! The store's tests, in one binary: what every store promises, then what each kind adds.

mod backups;
#[cfg(unix)]
#[path = "../../../../tests/cluster/mod.rs"]
mod cluster;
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
#[cfg(unix)]
mod postgres;
#[cfg(target_os = "linux")]
mod power_cuts;
#[cfg(unix)]
mod sharing;
#[cfg(target_os = "linux")]
mod volume;
