//! recalld's durable, erasable records.
//!
//! The store is the only truth. It holds each user's records as opaque bytes, and knows nothing of what they mean.

pub mod backup;
mod contract;
mod damage;
mod embedded;
mod postgres;
mod secret;
mod shared;

pub use contract::{
    Commit, Holder, RecordKey, Revision, Snapshot, Store, StoreError, Usage, UserPage, everyone, everyone_from,
};
pub use damage::{damage_met, report_damage};
pub use embedded::{
    Audit, DataDir, Decodes, Harm, OpenError, Purpose, SledStore, Successor, create_private_dir, sync_dir,
};
pub use postgres::{Database, DatabaseError, Limits, PostgresStore};
pub use secret::{Pseudonym, Secret};
pub use shared::{Changes, Shared, Since};
