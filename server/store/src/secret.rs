//! A store's secret, and the pseudonyms that it gives users.

use recalld_core::id::Owner;
use serde::{Deserialize, Serialize};

/// The key of one store's hashes. A backup carries it, so a restored store gives everyone the same pseudonym.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub [u8; 32]);

/// Stands for a user and their tenant, also once their id has been erased.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pseudonym(pub u128);

impl Secret {
    /// Tells this store, and those restored from it, from every other. It gives nothing away.
    pub fn store_id(&self) -> [u8; 32] {
        self.hash(&[])
    }

    /// What stands for `owner` in this store.
    pub fn pseudonym(&self, owner: &Owner) -> Pseudonym {
        Pseudonym(u128::from_be_bytes(self.hash(&[owner.tenant.as_str(), owner.user.as_str()])))
    }

    pub(crate) fn hash<const N: usize>(&self, names: &[&str]) -> [u8; N] {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for name in names {
            hasher.update(&(name.len() as u64).to_be_bytes()).update(name.as_bytes());
        }
        let mut hash = [0; N];
        hasher.finalize_xof().fill(&mut hash);
        hash
    }
}
