//! Three daemons under concurrent writes to the same users, while one is killed and PostgreSQL crashes.

use std::{
    collections::VecDeque,
    env,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

use fastrand::Rng;
use serde_json::{Value, json};

use super::fleet;
use crate::{
    cluster::Cluster,
    harness::{Daemon, wait_for},
    shorthand::column,
};

#[derive(Default)]
struct Round {
    acknowledged: AtomicUsize,
    failed: AtomicUsize,
    is_over: AtomicBool,
}

/// A client that sends each request to any daemon, and again until it is acknowledged.
struct Writer {
    scope: Value,
    random: Rng,
    sent: usize,
    /// The ids of the messages that its session must have, in order.
    kept: VecDeque<String>,
}

impl Writer {
    /// Three writers share each user.
    fn new(number: u64) -> Self {
        let scope = json!({"user_id": format!("writer-{}", number % 2), "session_id": format!("session-{number}")});
        Self { scope, random: Rng::with_seed(number), sent: 0, kept: VecDeque::new() }
    }

    fn call(&mut self, daemons: &[Daemon], round: &Round, call: &str, mut request: Value) -> Value {
        request["scope"] = self.scope.clone();
        let mut is_retry = false;
        wait_for("an acknowledgement", || {
            match daemons[self.random.usize(..daemons.len())].try_post(call, &request) {
                Ok((200, reply)) => return Some(reply),
                // The first try had landed.
                Ok((404, reply)) if is_retry && call == "forget" => return Some(reply),
                Ok((status, reply)) => assert!(status == 503 && !reply.to_string().contains("changed"), "{reply}"),
                Err(_) => {}
            }
            round.failed.fetch_add(usize::from(!std::mem::replace(&mut is_retry, true)), SeqCst);
            None
        })
    }

    /// Each request stores or forgets a pair of messages, so that half of one would show.
    fn write(&mut self, daemons: &[Daemon], round: &Round) {
        let (forgets, background) = (self.random.u8(..4) == 0 && !self.kept.is_empty(), self.random.u8(..3) == 0);
        if forgets {
            let ids = Vec::from_iter(self.kept.drain(..2));
            self.call(daemons, round, "forget", json!({"message_ids": ids}));
        } else {
            self.sent += 1;
            let ids = ["a", "b"].map(|half| format!("{}{half}", self.sent));
            let messages = ids.each_ref().map(|id| json!({"id": id, "role": "tool", "content": "An entry."}));
            self.call(daemons, round, "ingest", json!({"messages": messages, "background": background}));
            self.kept.extend(ids);
        }
        round.acknowledged.fetch_add(1, SeqCst);
        if forgets || !background {
            let page = self.call(daemons, round, "list_messages", json!({"page_size": 1000}));
            assert!(column(&page["messages"], "message_id").iter().eq(self.kept.iter().take(1000)), "{page}");
        }
    }
}

fn lose_and_duplicate_nothing(cluster: &Cluster, url: &str) {
    let mut daemons: [_; 3] = fleet(url, &["--lease-seconds", "2"]);
    let (mut writers, mut random) = (Vec::from_iter((0..6).map(Writer::new)), Rng::with_seed(7));
    let rounds = env::var("RECALLD_TEST_FLEET_ROUNDS").map_or(1, |count| count.parse().unwrap());
    for number in 1..=rounds {
        let (round, victim) = (&Round::default(), random.usize(..3));
        thread::scope(|threads| {
            let daemons = &daemons;
            let running = Vec::from_iter(writers.iter_mut().map(|writer| {
                threads.spawn(move || {
                    while !round.is_over.load(SeqCst) {
                        writer.write(daemons, round);
                    }
                })
            }));
            let let_some_through = |count| {
                let enough = round.acknowledged.load(SeqCst) + count;
                let is_done = || round.acknowledged.load(SeqCst) >= enough;
                wait_for("writes", || (is_done() || running.iter().any(|it| it.is_finished())).then_some(()));
            };
            let mut faults: [&dyn Fn(); 2] = [&|| daemons[victim].kill(), &|| cluster.restart()];
            random.shuffle(&mut faults);
            for fault in faults {
                let_some_through(random.usize(30..60));
                fault();
            }
            let_some_through(40);
            round.is_over.store(true, SeqCst);
        });
        if number < rounds {
            daemons[victim].restart();
        }
        for daemon in daemons.iter().filter(|daemon| daemon.exit_status().is_none()) {
            for Writer { scope, kept, .. } in &writers {
                let done = || daemon.post("get_pending", json!({"scope": scope})).1["pending"]["done"] == true;
                wait_for("deferred requests", || done().then_some(()));
                assert_eq!(*kept, column(&daemon.messages(scope), "message_id"));
            }
        }
        let [acknowledged, failed] = [&round.acknowledged, &round.failed].map(|count| count.load(SeqCst));
        println!("round {number}: {acknowledged} writes were acknowledged, and {failed} calls were sent again");
        assert!(failed > 0);
    }
}

#[test]
fn nothing_is_lost_or_duplicated() {
    let cluster = Cluster::start();
    lose_and_duplicate_nothing(&cluster, &cluster.database());
}

#[test]
fn nothing_is_lost_or_duplicated_through_pgbouncer() {
    let cluster = Cluster::start();
    lose_and_duplicate_nothing(&cluster, &cluster.through_pgbouncer(&cluster.database()));
}
