//! Background work, against a loopback LLM that answers as each test says.

mod failures;
mod rig;
mod working;
