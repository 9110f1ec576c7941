//! recalld's pure logic: types, text, dates, judging, ranking and the context block.
//!
//! Nothing here does I/O, reads a clock or knows the wire format.

pub mod blocks;
pub mod calibration;
pub mod context;
pub mod credentials;
pub mod dates;
pub mod extract;
pub mod fitted;
pub mod head;
pub mod hit;
pub mod id;
pub mod invalid;
pub mod item;
pub mod limits;
pub mod memory;
pub mod message;
pub mod model;
pub mod rank;
pub mod reconcile;
pub mod scope;
pub mod settings;
pub mod text;
pub mod topics;
pub mod vector;
