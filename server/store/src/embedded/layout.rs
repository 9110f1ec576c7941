//! Where each thing lies in sled's one tree. Tenants and users appear only as keyed hashes.
//!
//! Numbers are big-endian, so that keys sort by them. A user's entries are adjacent, and one scan loads them.

use recalld_core::id::{Owner, TenantId};

use super::error::damaged;
use crate::{RecordKey, Secret, StoreError};

/// The key of the `StoreId`.
pub const STORE_ID: &[u8] = &[0];
/// The key of the counts that bound the spare slots.
pub const LEDGER: &[u8] = &[1];
const SPARES: u8 = 2;
const LISTING: u8 = 3;
const USERS: u8 = 4;
const BUSY: u8 = 5;

/// The part number under which a record's usage lies, after all of its parts.
pub const USAGE_PART: u32 = u32::MAX;

/// Parts the tenant from the user in a listing, which fits in one value. UTF-8 never has this byte.
pub const BETWEEN_NAMES: u8 = 0xff;

/// Ties the manifest, the key file and the tree together, so that a mixture of two stores is noticed.
pub type StoreId = [u8; 32];

#[derive(Clone, Copy)]
pub struct TenantHash(pub u128);

/// Stands for a user and their tenant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct UserHash(pub u128);

impl Secret {
    pub(super) fn tenant(&self, tenant: &TenantId) -> TenantHash {
        TenantHash(u128::from_be_bytes(self.hash(&[tenant.as_str()])))
    }

    pub(super) fn user(&self, owner: &Owner) -> UserHash {
        UserHash(self.pseudonym(owner).0)
    }
}

/// The hash that follows a key's first byte.
fn first_hash(key: &[u8]) -> Result<u128, StoreError> {
    key.get(1..).and_then(<[u8]>::first_chunk).map(|hash| u128::from_be_bytes(*hash)).ok_or_else(malformed)
}

impl TenantHash {
    /// The tenant whom a key from `listing` names.
    pub fn of_listing(key: &[u8]) -> Result<Self, StoreError> {
        first_hash(key).map(Self)
    }

    /// The key of a user's sealed id.
    pub fn listing(self, user: UserHash) -> Vec<u8> {
        [&[LISTING][..], &self.0.to_be_bytes(), &user.0.to_be_bytes()].concat()
    }
}

impl UserHash {
    /// The user whom a key from `TenantHash::listing` or from `busy` names.
    pub fn of_listing(key: &[u8]) -> Result<Self, StoreError> {
        key.last_chunk().map(|hash| Self(u128::from_be_bytes(*hash))).ok_or_else(malformed)
    }

    /// The key of the user's revision, which is also the prefix of all their records.
    pub fn head(self) -> Vec<u8> {
        [&[USERS][..], &self.0.to_be_bytes()].concat()
    }

    /// The user whose head or record has this key.
    pub fn of_entry(key: &[u8]) -> Result<Self, StoreError> {
        first_hash(key).map(Self)
    }

    /// The key of the user's mark, whose value is the key of their listing.
    pub fn busy(self) -> Vec<u8> {
        [&[BUSY][..], &self.0.to_be_bytes()].concat()
    }

    /// The prefix of a record's entries.
    pub fn record(self, record: RecordKey) -> Vec<u8> {
        [&[USERS][..], &self.0.to_be_bytes(), &record.to_be_bytes()].concat()
    }
}

/// Whether an entry is about the store itself, and not about any user.
pub fn is_bookkeeping(key: &[u8]) -> bool {
    key.first().is_some_and(|&kind| kind <= SPARES)
}

pub fn is_listing(key: &[u8]) -> bool {
    key.first() == Some(&LISTING)
}

/// Whether an entry is a user's head, or belongs to one of their records.
pub fn is_users(key: &[u8]) -> bool {
    key.first() == Some(&USERS)
}

/// Whether an entry's value starts with a slot's number. A rebuild destroys the key of any that this leaves out.
pub fn is_sealed(key: &[u8]) -> bool {
    is_listing(key) || (is_users(key) && key.len() == 1 + size_of::<UserHash>() + size_of::<RecordKey>())
}

/// The key of one of a record's entries. Part 0 is the prefix itself.
pub fn part(prefix: &[u8], part: u32) -> Vec<u8> {
    if part == 0 { prefix.to_vec() } else { [prefix, &part.to_be_bytes()].concat() }
}

/// Reads the record and the part from what follows the user's head in a key.
pub fn record_and_part(suffix: &[u8]) -> Result<(RecordKey, u32), StoreError> {
    let (record, part) = suffix.split_first_chunk().ok_or_else(malformed)?;
    let part = if part.is_empty() { 0 } else { u32::from_be_bytes(part.try_into().map_err(|_| malformed())?) };
    Ok((RecordKey::from_be_bytes(*record), part))
}

/// The key of one page of the stack of spare slots.
pub fn spare_page(page: u64) -> Vec<u8> {
    [&[SPARES][..], &page.to_be_bytes()].concat()
}

/// Makes a plain value.
pub fn encode(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    numbers.into_iter().flat_map(u64::to_be_bytes).collect()
}

/// Reads a plain value of any length.
pub fn decode_all(value: &[u8]) -> Result<Vec<u64>, StoreError> {
    let (numbers, []) = value.as_chunks() else { return Err(malformed()) };
    Ok(numbers.iter().copied().map(u64::from_be_bytes).collect())
}

/// Reads a plain value of `N` numbers.
pub fn decode<const N: usize>(value: &[u8]) -> Result<[u64; N], StoreError> {
    decode_all(value)?.try_into().map_err(|_| malformed())
}

pub fn malformed() -> StoreError {
    damaged("an entry in sled is malformed")
}
