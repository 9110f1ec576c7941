//! End-to-end tests: the real binary with the real default model, called over JSON and gRPC.

mod access;
mod backups;
mod bulk;
mod calls;
mod chat_formats;
mod cli;
#[cfg(unix)]
#[path = "../cluster/mod.rs"]
mod cluster;
mod convert;
mod crashes;
mod damage;
mod doors;
mod eval;
mod export;
#[cfg(target_os = "linux")]
mod full_disk;
mod gateway;
mod harness;
#[cfg(unix)]
mod home;
#[cfg(unix)]
mod hook;
mod import;
mod keys;
mod listening;
mod llm;
mod mcp;
#[cfg(unix)]
mod on_demand;
mod operation;
mod overview;
mod page;
mod paging;
#[cfg(unix)]
mod postgres;
#[cfg(unix)]
mod postgres_fleet;
mod privacy;
mod refusals;
mod review;
mod scenarios;
#[cfg(unix)]
mod setup;
mod shorthand;
mod starting;
#[cfg(unix)]
mod stopping;
mod streaming;
