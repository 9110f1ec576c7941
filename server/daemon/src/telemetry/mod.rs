//! What the daemon tells its operator. None of it holds a user's id or text, and none is sent anywhere.

pub(crate) mod log;
pub(crate) mod metrics;
pub(crate) mod trace;
