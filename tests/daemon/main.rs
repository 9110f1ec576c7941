//! End-to-end tests: the real binary with the real default model, called over JSON and gRPC.

mod cli;
mod convert;
mod eval;
mod harness;
mod scenarios;
