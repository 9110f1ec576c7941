//! The recalld daemon and its command line.
//!
//! There is one service. `calls` turns each request into an engine operation, through the conversions in `wire`;
//! `serve` puts that on a port, behind `access`; and `cli` is a client of it.

mod access;
mod backup;
mod calls;
pub mod cli;
pub mod eval;
mod gateway;
mod hook;
mod import;
mod mcp;
mod on_demand;
pub mod proto;
mod remote;
mod repository;
mod serve;
mod setup;
pub mod startup;
mod telemetry;
pub mod transcript;
mod wire;
