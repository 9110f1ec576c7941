//! Who may do what.
//!
//! `gate` is the one layer in front of every door. It finds the [`Caller`], from `keys` or, on a daemon that has
//! none, by `origin`, and hands the door a service that is bound to them. A door has no other way to the engine.

pub(crate) mod gate;
pub(crate) mod key_file;
pub(crate) mod keys;
mod origin;
pub(crate) mod shared_keys;

use clap::ValueEnum;
use recalld_core::id::TenantId;
use serde::{Deserialize, Serialize};

/// What a key may do. Only an operator's reaches beyond its tenant. Each takes in those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Right {
    /// Recall and browse
    Read,
    /// Also store, change and forget
    Write,
    /// Also list the tenant's users, and read the daemon's metrics
    Admin,
    /// Also back up the whole daemon, with every tenant's data
    Operator,
}

impl Right {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// On whose behalf a request is served.
#[derive(Debug, Clone)]
pub(crate) struct Caller {
    pub tenant: TenantId,
    pub right: Right,
    /// The digest of their key. `None` on a daemon that has no keys.
    pub key: Option<blake3::Hash>,
}
