//! Scores what the indexes found, and says how relevant it is.
//!
//! An [`Inquiry`] is what is known of a query, and [`Traits`] are what is known of an item before any query. The engine
//! measures one against the other into an [`Observation`]. `signals` turns that into a few dozen numbers, and the
//! score is their weighted sum. The weights are in `data/rank/weights.json`; `fit.py` beside it fits them.

mod cues;
mod days;
mod inquiry;
mod relevance;
mod signals;
mod traits;
mod weights;

pub use days::Days;
pub use inquiry::{Inquiry, Wording, leans_on_context};
pub use relevance::{Backdrop, RELEVANT, default_cut};
pub use signals::{Kinship, Match, Observation, Signals};
pub use traits::{Traits, addresses_listener};
