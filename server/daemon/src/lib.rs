//! The recalld daemon and its command line.
//!
//! There is one service. `calls` turns each request into an engine operation, through the conversions in `wire`;
//! `serve` puts that on a port, behind `access`; and `cli` is a client of it.

mod access;
mod background;
mod backup;
mod calls;
pub mod cli;
pub mod eval;
mod gateway;
mod hook;
mod import;
mod llm;
mod mcp;
mod on_demand;
mod outbound;
pub mod proto;
mod remote;
mod repository;
mod serve;
mod setup;
pub mod startup;
mod storage;
mod telemetry;
pub mod transcript;
mod wire;
