//! One call at a time for each user.
//!
//! A commit keeps its turn until it is durable, so no load sees it half done or early. Other users never wait here.

use std::collections::HashSet;

use parking_lot::{Condvar, Mutex};

use super::layout::UserHash;

#[derive(Default)]
pub struct Turns {
    busy: Mutex<HashSet<UserHash>>,
    ended: Condvar,
}

/// Ends when dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    user: UserHash,
}

impl Turns {
    /// Waits until no other call is working on the user.
    pub fn take(&self, user: UserHash) -> Turn<'_> {
        self.ended.wait_while(&mut self.busy.lock(), |busy| !busy.insert(user));
        Turn { turns: self, user }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.busy.lock().remove(&self.user);
        self.turns.ended.notify_all();
    }
}
