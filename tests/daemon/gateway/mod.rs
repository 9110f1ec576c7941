//! The gateway, between a plain HTTP client and an upstream that each test scripts.

mod failures;
mod passing;
mod remembering;
pub mod rig;
