//! Decides which slices run now, and which share a batch.
//!
//! A slice starts once fewer batches of its own priority or above are running than there are cores. Its thread takes
//! the slices waiting behind it along, up to the budget. Less urgent batches are not counted, so a query never waits
//! for one: they stop at their next step, and go on when a core is free again.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use recalld_core::model::ModelError;

use super::courtesy::Courtesy;
use super::{Cores, Model, Outputs, PRIORITIES, Pace, Priority};
use crate::tokenizer::Tokens;

pub(super) struct Queue {
    cores: usize,
    /// The tokens in a full batch.
    pub budget: usize,
    patience: Duration,
    state: Mutex<State>,
    courtesy: Courtesy,
}

/// Both arrays are indexed by priority.
#[derive(Default)]
struct State {
    running: [usize; PRIORITIES],
    waiting: [VecDeque<Waiter>; PRIORITIES],
}

struct Waiter {
    /// `None` for a batch that gave way, and waits to go on.
    slice: Option<Slice>,
    wake: SyncSender<Turn>,
}

struct Slice {
    model: Arc<dyn Model>,
    inputs: Vec<Tokens>,
}

enum Turn {
    /// The waiter has a core. Its own slice comes first in the batch. An overdue batch gives way no more.
    Run { batch: Vec<Waiter>, overdue: bool },
    /// Another thread ran the slice.
    Done(Outputs),
}

pub(super) fn abandoned() -> ModelError {
    ModelError("the encoder stopped unexpectedly".into())
}

impl Queue {
    pub fn new(cores: usize, budget: usize, patience: Duration) -> Self {
        Self { cores, budget, patience, state: Mutex::default(), courtesy: Courtesy::default() }
    }

    /// Blocks until the inputs have been run, on this thread or another.
    pub fn run(&self, model: &Arc<dyn Model>, priority: Priority, inputs: Vec<Tokens>, cores: &Cores) -> Outputs {
        if priority == Priority::Query {
            self.courtesy.expect_queries();
        }
        let (priority, own) = (priority as usize, inputs.len());
        let (wake, woken) = sync_channel(1);
        let mut state = self.state.lock();
        state.waiting[priority].push_back(Waiter { slice: Some(Slice { model: model.clone(), inputs }), wake });
        let (batch, overdue) = match self.wait(state, priority, &woken) {
            Turn::Run { batch, overdue } => (batch, overdue),
            Turn::Done(outputs) => return outputs,
        };

        let core = Core { queue: self, priority, overdue: Cell::new(overdue) };
        let inputs: Vec<&Tokens> = batch.iter().flat_map(Waiter::inputs).collect();
        let mut outputs = model.forward(&inputs, Pace { give_way: &|| core.give_way(), cores });
        drop(core);
        for other in &batch[1..] {
            let share = outputs.as_mut().map(|all| all.drain(own..own + other.inputs().len()).collect());
            let _ = other.wake.send(Turn::Done(share.map_err(|error| error.clone())));
        }
        outputs
    }

    fn wait(&self, mut state: MutexGuard<State>, priority: usize, woken: &Receiver<Turn>) -> Turn {
        state.fill(self);
        drop(state);
        loop {
            match woken.recv_timeout(self.patience) {
                Ok(turn) => return turn,
                Err(RecvTimeoutError::Disconnected) => return Turn::Done(Err(abandoned())),
                // Without this, an unbroken stream of queries would hold up every write.
                Err(RecvTimeoutError::Timeout) => {
                    let mut state = self.state.lock();
                    if state.running[priority] == 0 {
                        state.start(priority, self.budget, true);
                    }
                }
            }
        }
    }

    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        self.state.lock().waiting.iter().map(VecDeque::len).sum()
    }
}

impl State {
    fn running_at_or_above(&self, priority: usize) -> usize {
        self.running[..=priority].iter().sum()
    }

    fn fill(&mut self, queue: &Queue) {
        for priority in 0..PRIORITIES {
            while !self.waiting[priority].is_empty() && self.running_at_or_above(priority) < queue.cores {
                self.start(priority, queue.budget, false);
            }
        }
    }

    /// Gives a core to the first waiter, if there is one.
    fn start(&mut self, priority: usize, budget: usize, overdue: bool) {
        let waiting = &mut self.waiting[priority];
        let Some(first) = waiting.pop_front() else { return };
        let (wake, mut size) = (first.wake.clone(), first.size());
        let mut batch = vec![first];
        while let Some(next) = waiting.pop_front_if(|next| next.joins(&batch[0]) && size + next.size() <= budget) {
            size += next.size();
            batch.push(next);
        }
        self.running[priority] += 1;
        // A waiter listens until it has had its one turn, so this neither blocks nor fails.
        let _ = wake.send(Turn::Run { batch, overdue });
    }
}

impl Waiter {
    fn inputs(&self) -> &[Tokens] {
        self.slice.as_ref().map_or(&[], |slice| &slice.inputs)
    }

    fn size(&self) -> usize {
        self.inputs().iter().map(|tokens| tokens.ids.len()).sum()
    }

    fn joins(&self, other: &Self) -> bool {
        matches!((&self.slice, &other.slice), (Some(a), Some(b)) if Arc::ptr_eq(&a.model, &b.model))
    }
}

/// A running batch's claim on a core, which passes on when it is dropped.
struct Core<'a> {
    queue: &'a Queue,
    priority: usize,
    overdue: Cell<bool>,
}

impl Core<'_> {
    fn give_way(&self) {
        if self.priority == Priority::Query as usize || self.overdue.get() {
            return;
        }
        self.queue.courtesy.offer_core();
        let mut state = self.queue.state.lock();
        if state.running_at_or_above(self.priority) <= self.queue.cores {
            return;
        }
        // At the front, batches under way end before new ones begin, which bounds the scratch memory in use.
        let (wake, woken) = sync_channel(1);
        state.running[self.priority] -= 1;
        state.waiting[self.priority].push_front(Waiter { slice: None, wake });
        let turn = self.queue.wait(state, self.priority, &woken);
        self.overdue.set(matches!(turn, Turn::Run { overdue: true, .. }));
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.running[self.priority] -= 1;
        state.fill(self.queue);
    }
}
