//! recalld's per-user indexes and operations.
