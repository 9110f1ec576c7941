//! The exchanges that wait to be stored. Each user's are stored in order, and their next request can wait for them.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use recalld_core::id::Owner;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

/// Past this many, an exchange is not stored.
const MOST_PENDING: usize = 1024;

/// Closes once an exchange, and so each one before it, has been dealt with.
type Done = watch::Receiver<()>;

pub(super) struct Pending {
    places: Arc<Semaphore>,
    latest: Arc<Mutex<HashMap<Owner, Done>>>,
}

/// A place in a user's line, which is left by dropping it.
pub(super) struct InLine {
    owner: Owner,
    ahead: Option<Done>,
    done: watch::Sender<()>,
    latest: Arc<Mutex<HashMap<Owner, Done>>>,
    _place: OwnedSemaphorePermit,
}

impl Pending {
    pub fn new() -> Self {
        Self { places: Arc::new(Semaphore::new(MOST_PENDING)), latest: Arc::default() }
    }

    /// `None` when too many wait.
    pub fn join(&self, owner: Owner) -> Option<InLine> {
        let place = Arc::clone(&self.places).try_acquire_owned().ok()?;
        let (done, seen) = watch::channel(());
        let ahead = self.latest.lock().insert(owner.clone(), seen);
        Some(InLine { owner, ahead, done, latest: Arc::clone(&self.latest), _place: place })
    }

    /// Returns once all that is in the user's line now has left it.
    pub async fn settled(&self, owner: &Owner) {
        let latest = self.latest.lock().get(owner).cloned();
        wait(latest).await;
    }

    pub fn count(&self) -> usize {
        MOST_PENDING - self.places.available_permits()
    }
}

impl InLine {
    pub async fn turn(&mut self) {
        wait(self.ahead.take()).await;
    }
}

impl Drop for InLine {
    fn drop(&mut self) {
        let mut latest = self.latest.lock();
        if latest.get(&self.owner).is_some_and(|last| last.same_channel(&self.done.subscribe())) {
            latest.remove(&self.owner);
        }
    }
}

async fn wait(done: Option<Done>) {
    if let Some(mut done) = done {
        drop(done.changed().await);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use recalld_core::id::{TenantId, UserId};

    use super::*;

    fn owner(user: &str) -> Owner {
        Owner { tenant: TenantId::default(), user: UserId::new(user).unwrap() }
    }

    #[test]
    fn a_user_waits_for_their_own_exchanges_in_order_and_for_nobody_elses() {
        let (pending, ana) = (Pending::new(), owner("ana"));
        let (first, mut second) = (pending.join(ana.clone()).unwrap(), pending.join(ana.clone()).unwrap());
        assert!(pending.settled(&owner("ben")).now_or_never().is_some());
        let mut turn = Box::pin(second.turn());
        assert!(turn.as_mut().now_or_never().is_none());
        drop(first);
        assert!(turn.now_or_never().is_some());
        assert!(pending.settled(&ana).now_or_never().is_none());
        drop(second);
        assert!(pending.settled(&ana).now_or_never().is_some() && pending.latest.lock().is_empty());
    }

    #[test]
    fn only_so_many_wait() {
        let pending = Pending::new();
        let mut line: Vec<_> = std::iter::from_fn(|| pending.join(owner("ana"))).collect();
        assert_eq!((line.len(), pending.count()), (MOST_PENDING, MOST_PENDING));
        line.remove(0);
        assert!(pending.join(owner("ben")).is_some());
    }
}
