//! The Model Context Protocol: one set of `tools`, served on the daemon's port by `http` and to an editor by `stdio`.
//!
//! Whose memory they reach is settled by the transport's configuration. No tool has an argument for it.

pub(crate) mod http;
mod link;
pub(crate) mod stdio;
mod tools;
mod wording;
