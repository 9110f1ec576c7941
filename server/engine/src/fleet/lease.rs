//! The right to do something that only one daemon should. It runs out, so another takes over from one that has died.

use std::{sync::Arc, time::Duration};

use recalld_core::id::Owner;
use recalld_store::{Pseudonym, Store};

use crate::{Engine, error::Result};

/// One contender for a lease. Its clones are the same contender. On a store that is not shared, it always wins.
///
/// A holder that stalls can lose it unawares, so it only saves effort: what must hold is checked by the commit.
#[derive(Clone)]
pub struct Lease {
    store: Arc<dyn Store>,
    user: Pseudonym,
    duty: &'static str,
    holder: u64,
}

impl Lease {
    /// Takes or renews it until `term` from now, and says whether that could be done.
    pub fn hold(&self, term: Duration) -> Result<bool> {
        Ok(self.store.shared().map_or(Ok(true), |shared| shared.lease(self.user, self.duty, self.holder, term))?)
    }

    /// Whether no other contender holds it. This one then does not either.
    pub fn is_free(&self) -> Result<bool> {
        self.hold(Duration::ZERO)
    }

    /// Gives it up. If the store is away, it runs out by itself.
    pub fn release(&self) {
        drop(self.is_free());
    }
}

impl Engine {
    /// A new contender for `duty`, which is for one user or else for the whole store.
    pub fn lease(&self, duty: &'static str, owner: Option<&Owner>) -> Lease {
        let user = owner.map(|owner| self.store.secret().pseudonym(owner)).unwrap_or_default();
        Lease { store: Arc::clone(&self.store), user, duty, holder: fastrand::u64(..) }
    }
}
