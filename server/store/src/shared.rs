//! What daemons ask of a store that they have in common.

use std::time::Duration;

use recalld_core::id::Owner;

use crate::{Pseudonym, RecordKey, Revision, StoreError};

/// What has become of a user since a revision.
#[derive(Debug, PartialEq, Eq)]
pub enum Since {
    /// They are still at it.
    Unchanged,
    /// Later commits have been made.
    Changed(Changes),
    /// The store cannot tell, so load the user again. The revision is of another epoch or ahead of the store's, or the
    /// erasures since then are no longer on record.
    Unknown,
}

/// The net effect of some whole commits. Usage is no part of it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The revision that they lead to.
    pub revision: Revision,
    /// The records that were added or replaced and are still there, as they are now, in key order.
    pub put: Vec<(RecordKey, Vec<u8>)>,
    /// The records that were there and are gone, in any order. It may also name others, but none that is there.
    pub erased: Vec<RecordKey>,
}

/// The part of a [`Store`](crate::Store) that keeps several daemons in step.
///
/// No call depends on an earlier one's connection, and none writes to two users. Each sees every write that had
/// returned, on any daemon, when it began. While the database is away, each fails with `Unavailable` within seconds,
/// and so does every call of the `Store`; once it is back, they work again.
pub trait Shared: Send + Sync {
    /// Every request on a cached user begins with this, so `Unchanged` takes one round trip and waits for no writer.
    /// A user who has never been written is at the default revision.
    fn changes(&self, owner: &Owner, since: Revision) -> Result<Since, StoreError>;

    /// The revision of each of up to a thousand users, in their order, in one round trip.
    fn revisions(&self, owners: &[Owner]) -> Result<Vec<Revision>, StoreError>;

    /// Gives `holder` a user's lease `name` until `term` from now, unless another holder's has yet to run out, and
    /// says whether it did. Time is the database's. With a term of zero the holder gives it up, and none is kept.
    /// Every write begins with such a call, to learn whether another holds it, so that case is one quick round trip.
    fn lease(&self, user: Pseudonym, name: &str, holder: u64, term: Duration) -> Result<bool, StoreError>;

    /// A small value that belongs to no user and is in no backup, such as the API keys. Daemons read one often, and
    /// take a failure to mean that the database is away.
    fn value(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Durably sets a value if it is still `expected`, and otherwise fails with `Conflict`. Values need no embedding
    /// model, since the first API key is made before the first daemon starts.
    fn swap_value(&self, name: &str, expected: Option<&[u8]>, new: &[u8]) -> Result<(), StoreError>;
}
