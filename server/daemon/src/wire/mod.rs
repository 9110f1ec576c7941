//! Conversions between the proto's types and the engine's. Reading a request is where it is validated.

mod chat;
pub(crate) mod codec;
mod enums;
pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod json;
pub(crate) mod read;
pub(crate) mod status;
pub(crate) mod write;

pub(crate) use enums::Wired;
