//! What the engine asks of a store.

use recalld_core::id::{Owner, TenantId, UserId};

use crate::{Pseudonym, Secret, Shared};

/// A record's number within its user. The engine chooses it.
pub type RecordKey = u64;

/// The version of one user's records. The default is that of a user who has never been written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Revision {
    /// Drawn at random at a user's first commit, so that a store that was rebuilt never repeats a revision.
    pub epoch: u64,
    /// Grows by one with each commit, and outlives the user's records.
    pub number: u64,
}

/// How often a record was recalled. It is kept outside the revision, and a crash may lose the latest counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of recalls that returned it.
    pub count: u32,
    /// The time of the last one, in seconds since 1970.
    pub last_second: i64,
}

impl Usage {
    /// Takes in further uses. The counts add up, as far as `u32::MAX`, and the later time stands.
    pub fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.last_second = self.last_second.max(more.last_second);
    }
}

/// All of one user's records at one revision.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// The revision that a commit on top of this snapshot must expect.
    pub revision: Revision,
    /// In key order.
    pub records: Vec<(RecordKey, Vec<u8>)>,
    /// In key order, for the records that have any.
    pub usage: Vec<(RecordKey, Usage)>,
    /// The records that are there but cannot be read, in key order. They stay until they are erased or replaced.
    pub damaged: Vec<RecordKey>,
    /// How many more records, at least, should be there and cannot be found.
    pub lost: u64,
}

impl Snapshot {
    /// How many of the user's records it lacks, at least.
    pub fn missing(&self) -> u64 {
        self.damaged.len() as u64 + self.lost
    }
}

/// Changes to one user that land together or not at all.
#[derive(Debug, Default)]
pub struct Commit {
    /// The revision that the changes were worked out from.
    pub expected: Revision,
    /// Records to add or replace. A replaced record's old bytes are erased. Keys are distinct, and not in `erase`.
    pub put: Vec<(RecordKey, Vec<u8>)>,
    /// Records to erase, with their usage.
    pub erase: Vec<RecordKey>,
    /// Whether `Store::users` names the user afterwards. If not, the user's id is erased too.
    pub listed: bool,
    /// Whether `Store::busy` names the user afterwards. It counts only for a user who is listed.
    pub busy: bool,
    /// Whether to erase the user's damaged and lost records too.
    pub purge: bool,
    /// Whether it must go on when the disk is too full for others, as a Forget must. It may use space that is held back.
    pub urgent: bool,
}

/// One page of a tenant's users.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct UserPage {
    /// In an order that is stable but means nothing.
    pub users: Vec<UserId>,
    /// Pass this as `after` for the next page. `None` on the last.
    pub next: Option<u128>,
}

/// A user of whom anything at all is held, if only their settings or their revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    /// What stands for them.
    pub pseudonym: Pseudonym,
    /// Who they are, if they are listed. Otherwise the store does not know.
    pub owner: Option<Owner>,
}

/// Why a call on a store failed. No message holds a record's content or a user's id.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// The user is no longer at the expected revision. Nothing was written.
    #[error("the user's records changed during the request")]
    Conflict,
    /// The disk or the database failed. A commit may or may not have landed, so load again before the next.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// A shared store is gone for good, and only a new start finds the one in its place.
    #[error("another recalld has replaced the store, by a restore or by re-embedding; start this one again")]
    Replaced,
    /// There is no room for the write. Nothing was written.
    #[error("the disk of the data directory is full, so nothing was written; free some space and send it again")]
    Full,
    /// What is stored cannot be read.
    #[error("the store is damaged: {0}")]
    Damaged(String),
}

/// Durable records, by user. The calls block, and may come from many threads at once.
pub trait Store: Send + Sync {
    /// Reads a user whole. It never sees half of a commit, and a damaged record costs only that record.
    fn load(&self, owner: &Owner) -> Result<Snapshot, StoreError>;

    /// Applies a commit if the user is still at the expected revision, and gives the new one.
    ///
    /// On success the changes survive a power cut, and what was erased can no longer be read from the store's files.
    fn commit(&self, owner: &Owner, commit: Commit) -> Result<Revision, StoreError>;

    /// Adds to use counts as [`Usage::add`] does, without waiting for the disk. Keys are distinct. Records that no
    /// longer exist are passed over.
    fn add_usage(&self, owner: &Owner, usage: Vec<(RecordKey, Usage)>) -> Result<(), StoreError>;

    /// The key of its pseudonyms.
    fn secret(&self) -> Secret;

    /// Lists the first `limit` users of any tenant, listed or not, in the order of their pseudonyms from `from` on.
    fn holders(&self, from: Pseudonym, limit: usize) -> Result<Vec<Holder>, StoreError>;

    /// As `load`, for a user whose id need not be known.
    fn load_holder(&self, user: Pseudonym) -> Result<Snapshot, StoreError>;

    /// Adds a part of another store's snapshot to a user, as one commit, whatever revision either is at.
    fn adopt(&self, holder: &Holder, part: Snapshot) -> Result<(), StoreError>;

    /// Lists up to `limit` of a tenant's users, but for any whose id is damaged.
    fn users(&self, tenant: &TenantId, after: Option<u128>, limit: usize) -> Result<UserPage, StoreError>;

    /// The users of every tenant whose last commit left work to do, in no order. It reads no other user.
    fn busy(&self) -> Result<Vec<Owner>, StoreError>;

    /// Whether it has met pages that it cannot read, or has set any aside. They may hold users that no load knows of.
    fn has_unreadable_pages(&self) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// `None` if no other process can write to it.
    fn shared(&self) -> Option<&dyn Shared> {
        None
    }
}

/// Every user of every tenant, read a page at a time. It ends after an error.
pub fn everyone(store: &dyn Store) -> impl Iterator<Item = Result<Holder, StoreError>> {
    everyone_from(store, Pseudonym::default())
}

/// The same, from one pseudonym on.
pub fn everyone_from(store: &dyn Store, first: Pseudonym) -> impl Iterator<Item = Result<Holder, StoreError>> {
    const PAGE: usize = 1024;
    let mut next = Some(first);
    let pages = std::iter::from_fn(move || match store.holders(next.take()?, PAGE) {
        Ok(page) => {
            next = page.get(PAGE - 1).and_then(|last| last.pseudonym.0.checked_add(1)).map(Pseudonym);
            Some(page.into_iter().map(Ok).collect())
        }
        Err(error) => Some(vec![Err(error)]),
    });
    pages.flatten()
}
