//! recalld's pure logic: types, text, dates, ranking and the context block.
//!
//! Nothing here does I/O, reads a clock or knows the wire format.

pub mod id;
pub mod invalid;
pub mod limits;
pub mod model;
pub mod vector;
