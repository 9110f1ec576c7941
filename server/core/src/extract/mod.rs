//! Decides which of a turn's sentences are worth keeping.
