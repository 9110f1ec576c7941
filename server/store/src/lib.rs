//! recalld's durable, erasable records.
//!
//! The store is the only truth. It holds each user's records as opaque bytes, and knows nothing of what they mean.

pub mod backup;
mod contract;
mod embedded;
mod secret;

pub use contract::{Commit, Holder, RecordKey, Revision, Snapshot, Store, StoreError, Usage, UserPage, everyone};
pub use embedded::{DataDir, OpenError, Purpose, SledStore, Successor, create_private_dir, sync_dir};
pub use secret::{Pseudonym, Secret};
