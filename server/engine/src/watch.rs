//! Tells open streams that their user's memory has changed.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use recalld_core::id::Owner;
use recalld_store::Revision;

use crate::Engine;

type Bell = Arc<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct Watched {
    bells: Vec<Bell>,
    /// Where a shared store last said that the user was.
    polled: Option<Revision>,
}

#[derive(Clone, Default)]
pub(crate) struct Watchers(Arc<Mutex<HashMap<Owner, Watched>>>);

/// Its bell is rung for as long as it is held.
pub struct Watch {
    watchers: Watchers,
    owner: Owner,
    bell: Bell,
}

impl Watchers {
    pub fn ring(&self, owner: &Owner) {
        let bells = self.0.lock().get(owner).map(|watched| watched.bells.clone());
        bells.into_iter().flatten().for_each(|bell| bell());
    }

    pub fn ring_if_moved(&self, owner: &Owner, revision: Revision) {
        let before = self.0.lock().get_mut(owner).and_then(|watched| watched.polled.replace(revision));
        if before != Some(revision) {
            self.ring(owner);
        }
    }

    pub fn owners(&self) -> Vec<Owner> {
        self.0.lock().keys().cloned().collect()
    }
}

impl Engine {
    /// Calls `bell` after each of the user's commits, before the write returns, and after other daemons' commits at the
    /// next [`poll_watched`](Self::poll_watched). It must not block.
    pub fn watch(&self, owner: &Owner, bell: impl Fn() + Send + Sync + 'static) -> Watch {
        let bell: Bell = Arc::new(bell);
        self.watchers.0.lock().entry(owner.clone()).or_default().bells.push(Arc::clone(&bell));
        Watch { watchers: self.watchers.clone(), owner: owner.clone(), bell }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut by_owner = self.watchers.0.lock();
        let bells = &mut by_owner.get_mut(&self.owner).expect("it holds this watch's bell").bells;
        bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
        if bells.is_empty() {
            by_owner.remove(&self.owner);
        }
    }
}
