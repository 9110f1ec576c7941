//! Shares the cores among the calls of all models.
//!
//! A call tokenises a slice of its texts on its own thread, and hands it to the `queue`,
//! where it either runs there and then or joins another thread's batch. A large call starts more threads to do the
//! same, which end with it. A batch may borrow the `cores` that are still idle. So a lone query waits for no other
//! thread to wake, an idle daemon runs nothing, and a huge call has only a slice for each core in the queue, ahead of a
//! small one.

mod cores;
mod courtesy;
mod queue;
mod sleepers;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use recalld_core::model::ModelError;

pub(crate) use self::cores::{Cores, Crew};
use self::queue::Queue;
use crate::tokenizer::Tokens;

/// The tokens in a full batch: enough to pay for reading the weights, and few enough to stay in a core's cache.
const BUDGET: usize = 192;
/// The same for a GPU: enough to pay for launching its kernels, and few enough for a query to wait behind.
const GPU_BUDGET: usize = 8192;
/// A GPU runs one batch while the next has its embeddings read.
const GPU_BATCHES: usize = 2;
/// Less work than one of this many parts of a batch is not worth a thread.
const MOST_SLICES: usize = 2;
/// How long work waits for more urgent work before one batch of it runs regardless.
const PATIENCE: Duration = Duration::from_millis(20);

/// One row of numbers for each input, in order.
pub(crate) type Outputs = Result<Vec<Vec<f32>>, ModelError>;

/// What runs a batch.
pub(crate) trait Model: Send + Sync {
    fn forward(&self, batch: &[&Tokens], pace: Pace) -> Outputs;
}

/// How a running batch shares the machine.
#[derive(Clone, Copy)]
pub(crate) struct Pace<'a> {
    /// To be called between steps. It blocks while more urgent work needs the core.
    pub give_way: &'a dyn Fn(),
    pub cores: &'a Cores,
}

/// Most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    Query,
    /// Longer work that a recall or a user's other writes wait for.
    Awaited,
    Bulk,
}

const PRIORITIES: usize = Priority::Bulk as usize + 1;

pub(crate) struct Batcher {
    threads: usize,
    cores: Cores,
    queue: Queue,
    /// The threads started by calls of each priority, and still at work.
    extra_threads: [AtomicUsize; PRIORITIES],
}

type Tokenise<'a> = dyn Fn(&str) -> Result<Tokens, ModelError> + Sync + 'a;

/// One call's texts, which its threads take in turn.
struct Call<'a> {
    model: &'a Arc<dyn Model>,
    priority: Priority,
    texts: &'a [&'a str],
    tokens_per_text: usize,
    tokenise: &'a Tokenise<'a>,
    next: AtomicUsize,
}

impl Call<'_> {
    fn texts_left(&self) -> usize {
        self.texts.len().saturating_sub(self.next.load(Relaxed))
    }

    fn tokens_left(&self) -> usize {
        self.texts_left() * self.tokens_per_text
    }
}

impl Batcher {
    pub fn new(threads: usize) -> Self {
        let (cores, queue) = (Cores::new(threads), Queue::new(threads, BUDGET, PATIENCE));
        Self { threads, cores, queue, extra_threads: Default::default() }
    }

    /// The threads only tokenise, and wait for the GPU.
    pub fn for_gpu(threads: usize) -> Self {
        Self { queue: Queue::new(GPU_BATCHES, GPU_BUDGET, PATIENCE), ..Self::new(threads) }
    }

    fn smallest_slice(&self) -> usize {
        self.queue.budget / MOST_SLICES
    }

    /// Runs the model on each text. `estimate` is roughly how many tokens they have in all.
    pub fn run(
        &self,
        model: &Arc<dyn Model>,
        priority: Priority,
        texts: &[&str],
        estimate: usize,
        tokenise: &Tokenise,
    ) -> Outputs {
        let priority = if priority == Priority::Query && estimate > BUDGET { Priority::Awaited } else { priority };
        let tokens_per_text = estimate.div_ceil(texts.len().max(1));
        let call = Call { model, priority, texts, tokens_per_text, tokenise, next: AtomicUsize::new(0) };
        let extra_threads = &self.extra_threads[priority as usize];
        let take_core = |taken| (taken + 1 < self.threads).then_some(taken + 1);

        let _claim = self.cores.claim();
        let mut outputs = thread::scope(|scope| {
            let mut started = Vec::new();
            // Asked before each slice, so that a long call takes up the cores that other calls leave.
            let mut outputs = self.work(&call, &mut || {
                while started.len() + 1 < call.texts_left().min(call.tokens_left() / self.smallest_slice())
                    && extra_threads.fetch_update(Relaxed, Relaxed, take_core).is_ok()
                {
                    let (call, core) = (&call, (ExtraThread(extra_threads), self.cores.claim()));
                    let work = move || {
                        let _core = core;
                        self.work(call, &mut || ())
                    };
                    match thread::Builder::new().name("recalld-infer".into()).spawn_scoped(scope, work) {
                        Ok(thread) => started.push(thread),
                        Err(_) => break,
                    }
                }
            })?;
            for thread in started {
                outputs.extend(thread.join().map_err(|_| queue::abandoned())??);
            }
            Ok(outputs)
        })?;
        outputs.sort_unstable_by_key(|(index, _)| *index);
        Ok(outputs.into_iter().map(|(_, output)| output).collect())
    }

    /// Runs slices of the call until none is left, and gives each output with the index of its text.
    fn work(&self, call: &Call, before_slice: &mut dyn FnMut()) -> Result<Vec<(usize, Vec<f32>)>, ModelError> {
        let mut outputs = Vec::new();
        while call.texts_left() > 0 {
            before_slice();
            // A failure leaves nothing for the call's other threads to take.
            outputs.extend(self.run_slice(call).inspect_err(|_| call.next.store(call.texts.len(), Relaxed))?);
        }
        Ok(outputs)
    }

    fn run_slice(&self, call: &Call) -> Result<Vec<(usize, Vec<f32>)>, ModelError> {
        // Slices shrink towards the end of a call, so that its threads finish together.
        let target = (call.tokens_left() / self.threads).clamp(self.smallest_slice(), self.queue.budget);
        let (mut indexes, mut slice, mut size) = (Vec::new(), Vec::new(), 0);
        while slice.is_empty() || size + call.tokens_per_text / 2 < target {
            let index = call.next.fetch_add(1, Relaxed);
            let Some(text) = call.texts.get(index) else { break };
            let tokens = (call.tokenise)(text)?;
            size += tokens.ids.len();
            indexes.push(index);
            slice.push(tokens);
        }
        if slice.is_empty() {
            return Ok(Vec::new());
        }
        Ok(indexes.into_iter().zip(self.queue.run(call.model, call.priority, slice, &self.cores)?).collect())
    }
}

/// Counts as one of `Batcher::extra_threads` until it is dropped.
struct ExtraThread<'a>(&'a AtomicUsize);

impl Drop for ExtraThread<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests;
