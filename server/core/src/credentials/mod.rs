//! Masks credentials before anything is stored.
