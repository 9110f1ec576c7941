//! Decides how a new statement stands to a known one.
