//! The order of work, with a model that runs each step only when the test says so.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{JoinHandle, ThreadId};

use super::*;

const FOR_EVER: Duration = Duration::from_secs(3600);
/// A text is a label and a length in tokens. One of this length fills a batch.
const FULL: usize = BUDGET;

/// Announces each batch, and echoes its labels.
struct Puppet(Sender<Batch>);

struct Batch {
    labels: Vec<u32>,
    thread: ThreadId,
    orders: Sender<Order>,
}

enum Order {
    /// Give way, and then say so.
    Step(Sender<()>),
    Fail,
    Panic,
}

impl Model for Puppet {
    /// The batch ends when the test drops it.
    fn forward(&self, batch: &[&Tokens], pace: Pace) -> Outputs {
        let (orders, received) = channel();
        let labels: Vec<u32> = batch.iter().map(|tokens| tokens.ids[0]).collect();
        self.0.send(Batch { labels: labels.clone(), thread: thread::current().id(), orders }).unwrap();
        for order in received {
            match order {
                Order::Step(done) => {
                    (pace.give_way)();
                    done.send(()).unwrap();
                }
                Order::Fail => return Err(ModelError("failed".into())),
                Order::Panic => panic!("as ordered"),
            }
        }
        Ok(labels.into_iter().map(|label| vec![label as f32]).collect())
    }
}

struct Stage {
    batcher: Arc<Batcher>,
    model: Arc<dyn Model>,
    batches: Receiver<Batch>,
}

impl Stage {
    fn new(threads: usize, patience: Duration) -> Self {
        let (sender, batches) = channel();
        let batcher = Batcher { queue: Queue::new(threads, BUDGET, patience), ..Batcher::new(threads) };
        Self { batcher: Arc::new(batcher), model: Arc::new(Puppet(sender)), batches }
    }

    /// Calls with one text of `length` tokens for each label. The thread checks that it gets its own outputs.
    fn call(
        &self,
        priority: Priority,
        labels: std::ops::Range<u32>,
        length: usize,
    ) -> JoinHandle<Result<(), ModelError>> {
        let (batcher, model) = (self.batcher.clone(), self.model.clone());
        thread::spawn(move || {
            let texts: Vec<String> = labels.clone().map(|label| label.to_string()).collect();
            let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
            let tokenise = |text: &str| Ok(Tokens { ids: vec![text.parse().unwrap(); length], ..Tokens::default() });
            let outputs = batcher.run(&model, priority, &texts, texts.len() * length, &tokenise)?;
            assert_eq!(outputs, labels.map(|label| vec![label as f32]).collect::<Vec<_>>());
            Ok(())
        })
    }

    /// Makes a call that has to wait, and returns once it does.
    fn enqueue(&self, priority: Priority, label: u32, length: usize) -> JoinHandle<Result<(), ModelError>> {
        let before = self.batcher.queue.waiting();
        let call = self.call(priority, label..label + 1, length);
        self.until_waiting(before + 1);
        call
    }

    fn until_waiting(&self, count: usize) {
        while self.batcher.queue.waiting() != count {
            thread::yield_now();
        }
    }

    fn next(&self) -> Batch {
        self.batches.recv_timeout(Duration::from_secs(60)).expect("a batch should start")
    }
}

fn finish(calls: impl IntoIterator<Item = JoinHandle<Result<(), ModelError>>>) {
    calls.into_iter().for_each(|call| call.join().unwrap().unwrap());
}

#[test]
fn a_lone_query_runs_on_its_callers_thread() {
    let stage = Stage::new(4, FOR_EVER);
    let call = stage.call(Priority::Query, 0..1, 100);
    assert_eq!(stage.next().thread, call.thread().id());
    finish([call]);
}

#[test]
fn a_query_starts_at_once_and_bulk_work_stops_until_it_ends() {
    let stage = Stage::new(1, FOR_EVER);
    let (bulk_call, bulk) = (stage.call(Priority::Bulk, 0..1, FULL), stage.next());
    let (query_call, query) = (stage.call(Priority::Query, 1..2, 10), stage.next());
    let (done, stepped) = channel();
    bulk.orders.send(Order::Step(done)).unwrap();
    stage.until_waiting(1);
    assert!(stepped.try_recv().is_err());
    drop(query);
    stepped.recv().unwrap();
    drop(bulk);
    finish([bulk_call, query_call]);
}

#[test]
fn waiting_work_starts_by_priority_and_shares_batches_up_to_the_budget() {
    let stage = Stage::new(1, FOR_EVER);
    let (first_call, first) = (stage.call(Priority::Query, 0..1, 10), stage.next());
    let mut calls = vec![first_call, stage.enqueue(Priority::Bulk, 1, 10), stage.enqueue(Priority::Awaited, 2, 10)];
    calls.extend((3..7).map(|label| stage.enqueue(Priority::Query, label, FULL / 3)));
    drop(first);
    let order: Vec<Vec<u32>> = (0..4).map(|_| stage.next().labels).collect();
    assert_eq!(order, [vec![3, 4, 5], vec![6], vec![2], vec![1]]);
    finish(calls);
}

#[test]
fn two_models_never_share_a_batch() {
    let stage = Stage::new(1, FOR_EVER);
    let other = Stage { batcher: stage.batcher.clone(), ..Stage::new(1, FOR_EVER) };
    let (first_call, first) = (stage.call(Priority::Awaited, 0..1, 10), stage.next());
    let calls = [first_call, stage.enqueue(Priority::Awaited, 1, 10), other.enqueue(Priority::Awaited, 2, 10)];
    drop(first);
    assert_eq!(stage.next().labels, [1]);
    assert_eq!(other.next().labels, [2]);
    finish(calls);
}

#[test]
fn a_small_call_waits_for_one_batch_of_a_huge_one() {
    let stage = Stage::new(1, FOR_EVER);
    let (huge, first) = (stage.call(Priority::Bulk, 0..100, FULL), stage.next());
    let small = stage.enqueue(Priority::Bulk, 1000, 10);
    drop(first);
    assert_eq!(stage.next().labels, [1000]);
    finish([small]);
    (1..100).for_each(|label| assert_eq!(stage.next().labels, [label]));
    finish([huge]);
}

#[test]
fn one_call_uses_every_core_and_leaves_no_thread_behind() {
    let stage = Stage::new(4, FOR_EVER);
    let call = stage.call(Priority::Bulk, 0..20, FULL);
    let at_once: Vec<Batch> = (0..4).map(|_| stage.next()).collect();
    assert_eq!(stage.batcher.extra_threads[Priority::Bulk as usize].load(Relaxed), 3);
    drop(at_once);
    (4..20).for_each(|_| drop(stage.next()));
    finish([call]);
    assert_eq!(stage.batcher.extra_threads[Priority::Bulk as usize].load(Relaxed), 0);
}

#[test]
fn a_gpu_gets_a_call_in_few_large_batches() {
    let stage = Stage { batcher: Arc::new(Batcher::for_gpu(1)), ..Stage::new(1, FOR_EVER) };
    let call = stage.call(Priority::Bulk, 0..600, GPU_BUDGET / 256);
    assert_eq!([(); 3].map(|()| stage.next().labels.len()), [256, 256, 88]);
    finish([call]);
}

#[test]
fn queries_cannot_hold_up_bulk_work_for_ever() {
    let stage = Stage::new(1, Duration::from_millis(1));
    let (query_call, query) = (stage.call(Priority::Query, 0..1, 10), stage.next());
    let (bulk_call, bulk) = (stage.call(Priority::Bulk, 1..2, 10), stage.next());
    let (done, stepped) = channel();
    bulk.orders.send(Order::Step(done)).unwrap();
    stepped.recv().unwrap();
    drop((bulk, query));
    finish([bulk_call, query_call]);
}

#[test]
fn a_failed_batch_fails_all_its_callers_and_frees_its_core() {
    for order in [Order::Fail, Order::Panic] {
        let stage = Stage::new(1, FOR_EVER);
        let (first_call, first) = (stage.call(Priority::Query, 0..1, 10), stage.next());
        let (leader, follower) = (stage.enqueue(Priority::Query, 1, 10), stage.enqueue(Priority::Query, 2, 10));
        drop(first);
        stage.next().orders.send(order).unwrap();
        assert!(!matches!(leader.join(), Ok(Ok(()))));
        assert!(follower.join().unwrap().is_err());
        let later = stage.call(Priority::Query, 3..4, 10);
        assert_eq!(stage.next().labels, [3]);
        finish([first_call, later]);
    }
}
