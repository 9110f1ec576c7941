//! The one thread that commits. All the plans that arrive during one sync share the next.
//!
//! It seals records under keys that are already on disk, commits the tree, and only then destroys the keys that were
//! freed. A crash between any two steps leaves keys that `Spares::sweep` finds, and never a record without its key.
//!
//! A plan that the disk has no room for is refused before anything is written. An urgent one may use the ballast.

use std::{
    iter,
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread::{self, JoinHandle},
};

use super::{
    disk::{Disk, Mount},
    keys::Slot,
    layout,
    room::MIB,
    tree::{Change, MAX_VALUE, PATIENCE},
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
    /// The size of the entries that are removed.
    pub dropped_bytes: u64,
    /// Whether it must go on when the disk is full.
    pub urgent: bool,
}

/// sled writes a page again as it fills and as it splits, and a large commit is in the journal too.
const AMPLIFICATION: usize = 4;
/// What an entry costs in the journal and in sled's log, apart from its value.
const ENTRY_BYTES: usize = 64;

impl Plan {
    /// The free space that it may take.
    fn need(&self) -> u64 {
        let written = self.records.iter().map(|(_, record)| record.len() + ENTRY_BYTES).sum::<usize>();
        (written * AMPLIFICATION + self.changes.len() * ENTRY_BYTES) as u64
    }
}

type Reply = SyncSender<Result<(), StoreError>>;
type Job = (Plan, Reply);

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
    let room = &mount.room;
    while let Ok(first) = queue.recv() {
        let jobs = Vec::from_iter(iter::once(first).chain(queue.try_iter()));
        let (urgent, usual) = jobs.into_iter().partition(|(plan, _)| plan.urgent && room.is_short());
        // Half is for the write, and half for the ballast that insures it.
        let (admitted, need, unfit) = admit(usual, room.spare() / 2);
        if !admitted.is_empty() {
            let (plans, replies): (_, Vec<_>) = admitted.into_iter().unzip();
            let outcome = room.insuring(need, || commit_all(mount, plans));
            room.set_short(matches!(outcome, Err(StoreError::Full)));
            answer(replies, &outcome);
        }
        let (erasures, refused): (Vec<_>, _) = unfit.into_iter().chain(urgent).partition(|(plan, _)| plan.urgent);
        refuse(mount, refused);
        if !erasures.is_empty() {
            let (replies, outcome, unfit) = room.lending(|| {
                // The rest lets sled open again if the erasure fails.
                let (admitted, _, unfit) = admit(erasures, room.free().saturating_sub(MIB));
                let (plans, replies): (Vec<_>, _) = admitted.into_iter().unzip();
                (replies, if plans.is_empty() { Ok(()) } else { commit_all(mount, plans) }, unfit)
            });
            // Only now that the ballast is back, since whoever is answered may go on to write elsewhere on the disk.
            answer(replies, &outcome);
            refuse(mount, unfit);
        }
    }
}

/// The jobs that fit in `bytes` together, what they need, and the others.
fn admit(jobs: Vec<Job>, bytes: u64) -> (Vec<Job>, u64, Vec<Job>) {
    let mut need = 0;
    let (admitted, unfit) = jobs.into_iter().partition(|(plan, _)| {
        let with_it = need + plan.need();
        need = if with_it <= bytes { with_it } else { need };
        with_it <= bytes
    });
    (admitted, need, unfit)
}

fn refuse(mount: &Mount, jobs: Vec<Job>) {
    if !jobs.is_empty() {
        mount.room.set_short(true);
        answer(jobs.into_iter().map(|(_, reply)| reply).collect(), &Err(StoreError::Full));
    }
}

fn answer(replies: Vec<Reply>, outcome: &Result<(), StoreError>) {
    for reply in replies {
        // Each caller waits for its reply, so this cannot fail.
        let _ = reply.send(outcome.clone());
    }
}

fn commit_all(mount: &Mount, plans: Vec<Plan>) -> Result<(), StoreError> {
    mount.churn.fetch_add(plans.iter().map(|plan| plan.dropped_bytes).sum(), Ordering::Relaxed);
    let mut before = None;
    let mut outcome = mount.write(|disk| {
        before = Some(disk.spares.lock().commits());
        commit(disk, plans)
    });
    if let (Err(StoreError::Full), Some(before)) = (&outcome, before) {
        // `Full` promises that nothing was written. Recovery decides, and the count of commits tells which way.
        outcome = match mount.with(|disk| Ok(disk.spares.lock().commits() > before)) {
            Ok(true) => Ok(()),
            Ok(false) => Err(StoreError::Full),
            Err(_) => Err(StoreError::Unavailable("the disk filled up during a write".into())),
        };
    }
    outcome
}

fn commit(Disk { tree, keys, spares, .. }: &Disk, plans: Vec<Plan>) -> Result<(), StoreError> {
    let mut spares = spares.lock();
    spares.reserve(plans.iter().map(|plan| plan.records.len()).sum(), tree, keys)?;
    let (mut changes, mut freed) = (Vec::new(), Vec::new());
    for plan in plans {
        changes.extend(plan.changes);
        freed.extend(plan.freed.into_iter().filter(|&slot| spares.has_issued(slot)));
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
