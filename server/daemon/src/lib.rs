//! The recalld daemon and its command line.
//!
//! There is one service. `calls` turns each request into an engine operation, through the conversions in `wire`;
//! `serve` puts that on a port, behind `access`; and `cli` is a client of it.

mod access;
mod calls;
pub mod cli;
pub mod eval;
mod gateway;
pub mod proto;
mod remote;
mod serve;
pub mod startup;
mod telemetry;
pub mod transcript;
mod wire;
