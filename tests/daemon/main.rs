//! End-to-end tests: the real binary with the real default model, called over JSON and gRPC.

mod access;
mod bulk;
mod calls;
mod chat_formats;
mod cli;
mod convert;
mod crashes;
mod doors;
mod eval;
mod gateway;
mod harness;
mod keys;
mod listening;
mod operation;
mod paging;
mod privacy;
mod refusals;
mod scenarios;
mod shorthand;
mod starting;
#[cfg(unix)]
mod stopping;
mod streaming;
