//! `recalld eval`: scores a file of cases on a scratch store.

pub mod case;
