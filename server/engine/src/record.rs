//! What the store's opaque bytes hold: MessagePack with named fields, so that fields can be added.

use std::sync::Arc;

use jiff::Timestamp;
use recalld_core::{item::Item, settings::Settings};
use recalld_store::StoreError;
use serde::{Deserialize, Serialize};

/// The key of a user's [`Account`]. Other records count up from 1, in the order they were stored.
pub(crate) const ACCOUNT_KEY: u64 = 0;

/// What is kept of a user apart from their items. It names nobody, and outlives a Forget of the user.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Account {
    /// Keys the digests of the user's messages.
    pub secret: [u8; 32],
    pub settings: Settings,
    /// The time of the user's last entry in the log of Forgets that these records already reflect.
    #[serde(default)]
    pub forgot_at: Timestamp,
}

impl Account {
    pub fn new() -> Result<Self, StoreError> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| StoreError::Unavailable(format!("no random numbers: {error}")))?;
        Ok(Self { secret, settings: Settings::default(), forgot_at: Timestamp::default() })
    }

    /// The digest of a message whose plain hash is `hash`.
    pub fn digest(&self, hash: &blake3::Hash) -> u128 {
        let keyed = blake3::keyed_hash(&self.secret, hash.as_bytes());
        u128::from_le_bytes(keyed.as_bytes().as_chunks().0[0])
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Account(Account),
    Item(Arc<Item>),
    /// The digests of messages that were erased, or never kept, and must not come back when history is replayed.
    Forgotten(Vec<u128>),
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("records hold only what MessagePack can")
    }

    pub fn decode(key: u64, bytes: &[u8]) -> Result<Self, StoreError> {
        // The decoder's own message may quote the record.
        rmp_serde::from_slice(bytes).map_err(|_| StoreError::Damaged(format!("record {key} is in no known format")))
    }
}
