//! The store's tests, in one binary: what every store promises, then what the one in a folder adds.

mod backups;
mod conformance;
#[cfg(unix)]
mod crashes;
mod erasure;
mod fixture;
mod opening;
