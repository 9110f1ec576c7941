//! recalld's pure logic: types, text, dates, judging, ranking and the context block.
//!
//! Nothing here does I/O, reads a clock or knows the wire format.

pub mod credentials;
pub mod dates;
pub mod extract;
pub mod head;
pub mod id;
pub mod invalid;
pub mod limits;
pub mod memory;
pub mod message;
pub mod model;
pub mod reconcile;
pub mod scope;
pub mod text;
pub mod topics;
pub mod vector;
