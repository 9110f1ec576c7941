//! recalld's durable, erasable records.
//!
//! The store is the only truth. It holds each user's records as opaque bytes, and knows nothing of what they mean.

mod contract;
mod embedded;

pub use contract::{Commit, RecordKey, Revision, Snapshot, Store, StoreError, Usage, UserPage};
pub use embedded::{DataDir, OpenError, SledStore, create_private_dir, sync_dir};
