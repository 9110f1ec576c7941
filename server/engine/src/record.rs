//! What the store's opaque bytes hold: MessagePack with named fields, so that fields can be added.

use std::sync::Arc;

use jiff::Timestamp;
use recalld_core::{item::Item, settings::Settings};
use recalld_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::agenda::Paper;

/// The key of a user's [`Account`], unless that is damaged. Others count up from 1, in the order they were stored.
pub(crate) const ACCOUNT_KEY: u64 = 0;

/// What is kept of a user apart from their items. It names nobody, and outlives a Forget of the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Account {
    /// Keys the digests of the user's messages.
    pub secret: [u8; 32],
    /// The keys of the digests that came with imports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported_keys: Vec<[u8; 32]>,
    /// Keys the ids that are made from a user's words. Unlike the other keys, it is never exported.
    #[serde(default)]
    pub naming_key: [u8; 32],
    pub settings: Settings,
    /// The time of the user's last entry in the log of Forgets that these records already reflect.
    #[serde(default)]
    pub forgot_at: Timestamp,
}

impl Account {
    pub fn new() -> Result<Self, StoreError> {
        let mut keys = [[0; 32]; 2];
        getrandom::fill(keys.as_flattened_mut())
            .map_err(|error| StoreError::Unavailable(format!("no random numbers: {error}")))?;
        let [secret, naming_key] = keys;
        Ok(Self {
            secret,
            imported_keys: Vec::new(),
            naming_key,
            settings: Settings::default(),
            forgot_at: Timestamp::default(),
        })
    }

    /// The digest of a message whose plain hash is `hash`.
    pub fn digest(&self, hash: &blake3::Hash) -> u128 {
        keyed(&self.secret, hash)
    }

    /// Every key that a digest may have been made with, its own first.
    pub fn keys(&self) -> impl Iterator<Item = &[u8; 32]> {
        [&self.secret].into_iter().chain(&self.imported_keys)
    }

    /// Has it know the digests under `key` too.
    pub fn add_key(&mut self, key: &[u8; 32]) {
        if !self.keys().any(|known| known == key) {
            self.imported_keys.push(*key);
        }
    }

    /// The digest under each key.
    pub fn digests(&self, hash: &blake3::Hash) -> impl Iterator<Item = u128> {
        self.keys().map(move |key| keyed(key, hash))
    }

    /// A number for an id, which confirms no guess at the words that were hashed.
    pub fn name(&self, hash: &blake3::Hash) -> u64 {
        keyed(&self.naming_key, hash) as u64
    }
}

pub(crate) fn keyed(key: &[u8; 32], hash: &blake3::Hash) -> u128 {
    u128::from_le_bytes(blake3::keyed_hash(key, hash.as_bytes()).as_bytes().as_chunks().0[0])
}

/// An item as the engine stores it, by which a benchmark fills a store far quicker than by Ingest.
pub fn encoded(item: Item) -> Vec<u8> {
    Record::Item(item.into()).encode()
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Account(Account),
    Item(Arc<Item>),
    /// The digests of what was erased, never kept or given under an id, and must not come again when it is replayed.
    Forgotten(Vec<u128>),
    Paper(Paper),
    /// A day, and the LLM's tokens on it. No user has one.
    Tokens(i64, u64),
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("records hold only what MessagePack can")
    }

    /// Whether it waits to be done in the background.
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Paper(paper) if paper.is_work())
    }

    pub fn decode(key: u64, bytes: &[u8]) -> Result<Self, StoreError> {
        // The decoder's own message may quote the record.
        rmp_serde::from_slice(bytes).map_err(|_| StoreError::Damaged(format!("record {key} is in no known format")))
    }
}
