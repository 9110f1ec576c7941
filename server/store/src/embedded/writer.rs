//! The one thread that commits. All the plans that arrive during one sync share the next.
//!
//! It seals records under keys that are already on disk, commits the tree, and only then destroys the keys that were
//! freed. A crash between any two steps leaves keys that `Spares::sweep` finds, and never a record without its key.

use std::{
    iter,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread::{self, JoinHandle},
};

use super::{
    disk::{Disk, Mount, PATIENCE},
    keys::Slot,
    layout,
    tree::{Change, MAX_VALUE},
};
use crate::StoreError;

/// One commit, worked out in its user's turn.
#[derive(Default)]
pub struct Plan {
    /// Removals and plain values. They are applied before `records`.
    pub changes: Vec<Change>,
    /// The place in the tree and the plaintext of each record to seal.
    pub records: Vec<(Vec<u8>, Vec<u8>)>,
    /// The slots of the records that are erased or replaced.
    pub freed: Vec<Slot>,
}

type Job = (Plan, SyncSender<Result<(), StoreError>>);

pub struct Writer {
    /// `None` only while it is dropped.
    running: Option<(Sender<Job>, JoinHandle<()>)>,
    mount: Arc<Mount>,
}

impl Writer {
    pub fn start(mount: Arc<Mount>) -> Result<Self, StoreError> {
        let (jobs, queue) = mpsc::channel();
        let shared = Arc::clone(&mount);
        let thread = thread::Builder::new().name("store-writer".into()).spawn(move || serve(&shared, &queue))?;
        Ok(Self { running: Some((jobs, thread)), mount })
    }

    /// Returns once the plan is durable and its freed keys are destroyed.
    pub fn write(&self, plan: Plan) -> Result<(), StoreError> {
        let stopped = || StoreError::Unavailable("the writer has stopped".into());
        let (reply, outcome) = mpsc::sync_channel(1);
        self.running.as_ref().and_then(|(jobs, _)| jobs.send((plan, reply)).ok()).ok_or_else(stopped)?;
        loop {
            match outcome.recv_timeout(PATIENCE) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => self.mount.wake_if_failed(),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            // A panic there has been reported already, to the callers and on standard error.
            let _ = thread.join();
        }
    }
}

fn serve(mount: &Mount, queue: &Receiver<Job>) {
    while let Ok(first) = queue.recv() {
        let (plans, replies): (Vec<_>, Vec<_>) = iter::once(first).chain(queue.try_iter()).unzip();
        let outcome = mount.write(|disk| commit(disk, plans));
        for reply in replies {
            // Each caller waits for its reply, so this cannot fail.
            let _ = reply.send(outcome.clone());
        }
    }
}

fn commit(Disk { tree, keys, spares, .. }: &Disk, plans: Vec<Plan>) -> Result<(), StoreError> {
    let mut spares = spares.lock();
    spares.reserve(plans.iter().map(|plan| plan.records.len()).sum(), tree, keys)?;
    let (mut changes, mut freed) = (Vec::new(), Vec::new());
    for plan in plans {
        changes.extend(plan.changes);
        freed.extend(plan.freed);
        for (place, record) in plan.records {
            let sealed = spares.take().seal(&place, record)?;
            let parts = (0..).zip(sealed.chunks(MAX_VALUE));
            changes.extend(parts.map(|(part, bytes)| (layout::part(&place, part), Some(bytes.to_vec()))));
        }
    }
    changes.extend(spares.save(&freed));
    tree.commit(changes)?;
    spares.reclaim(freed, tree, keys)
}
