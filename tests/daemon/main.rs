//! End-to-end tests: the real binary with the real default model, called over JSON and gRPC.

mod harness;
mod scenarios;
