//! Tells open streams that their user's memory has changed.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use recalld_core::id::Owner;

use crate::Engine;

type Bell = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Watchers(Arc<Mutex<HashMap<Owner, Vec<Bell>>>>);

/// Its bell is rung for as long as it is held.
pub struct Watch {
    watchers: Watchers,
    owner: Owner,
    bell: Bell,
}

impl Watchers {
    pub fn ring(&self, owner: &Owner) {
        let bells = self.0.lock().get(owner).cloned();
        bells.into_iter().flatten().for_each(|bell| bell());
    }
}

impl Engine {
    /// Calls `bell` after each of the user's commits, before the write returns. It must not block.
    pub fn watch(&self, owner: &Owner, bell: impl Fn() + Send + Sync + 'static) -> Watch {
        let bell: Bell = Arc::new(bell);
        self.watchers.0.lock().entry(owner.clone()).or_default().push(Arc::clone(&bell));
        Watch { watchers: self.watchers.clone(), owner: owner.clone(), bell }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut by_owner = self.watchers.0.lock();
        let bells = by_owner.get_mut(&self.owner).expect("it holds this watch's bell");
        bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
        if bells.is_empty() {
            by_owner.remove(&self.owner);
        }
    }
}
