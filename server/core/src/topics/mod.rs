//! The everyday topics that a statement or a request bears on.
