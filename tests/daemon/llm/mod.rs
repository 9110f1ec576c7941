//! Background work, against a loopback LLM that answers as each test says.

mod failures;
pub mod rig;
mod working;
