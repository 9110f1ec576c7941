//! `kill -9` at seeded moments, under concurrent writers and during start-up.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, serve, wait_for},
    shorthand::column,
};

/// What one writer has been told. A request that got no answer is in neither set.
#[derive(Default)]
struct Acknowledged {
    kept: BTreeSet<String>,
    forgotten: BTreeSet<String>,
}

/// Writers 0 and 2 share a user, and so do 1 and 3.
fn scope(writer: usize) -> Value {
    json!({"user_id": format!("writer-{}", writer % 2), "session_id": format!("session-{writer}")})
}

/// Each request stores or forgets a pair of messages, so that half of one would show.
fn pair(name: &str) -> [String; 2] {
    ["a", "b"].map(|half| format!("{name}{half}"))
}

impl Acknowledged {
    /// Writes until the daemon is gone.
    fn write(
        &mut self,
        daemon: &Daemon,
        scope: &Value,
        round: usize,
        answers: &AtomicUsize,
    ) -> Result<(), ureq::Error> {
        let send = |call, request| {
            let (status, reply) = daemon.try_post(call, &request)?;
            assert_eq!(status, 200, "{reply}");
            answers.fetch_add(1, Ordering::Relaxed);
            Ok::<_, ureq::Error>(())
        };
        for n in 0.. {
            let name = format!("{round}-{n}");
            let messages = pair(&name).map(|id| json!({"id": id, "role": "tool", "content": format!("Entry {id}.")}));
            send("ingest", json!({"scope": scope, "messages": messages}))?;
            self.kept.insert(name);
            if n % 3 == 1 {
                let oldest = self.kept.pop_first().unwrap();
                send("forget", json!({"scope": scope, "message_ids": pair(&oldest)}))?;
                self.forgotten.insert(oldest);
            }
        }
        Ok(())
    }

    fn check(&self, daemon: &Daemon, scope: &Value) {
        let stored = column(&daemon.messages(scope), "message_id");
        let halves = |name: &str| pair(name).iter().filter(|id| stored.contains(id)).count();
        self.kept.iter().for_each(|name| assert_eq!(halves(name), 2, "{name} was lost"));
        self.forgotten.iter().for_each(|name| assert_eq!(halves(name), 0, "{name} came back"));
        stored.iter().for_each(|id| assert_eq!(halves(&id[..id.len() - 1]), 2, "{id} is half of a request"));
    }
}

#[test]
fn no_acknowledged_write_is_lost_and_nothing_forgotten_returns() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut writers: [Acknowledged; 4] = Default::default();
    let mut daemon = Daemon::spawn(serve);
    // The first kill lands while the store is being created.
    let keys = daemon.data_dir().join("keys");
    wait_for("the store's first file", || (keys.exists() || daemon.exit_status().is_some()).then_some(()));
    let started = Instant::now();
    daemon.restart();
    let start_up = started.elapsed();

    for round in 0..4 {
        let (answers, enough) = (&AtomicUsize::new(0), random.usize(20..50));
        thread::scope(|threads| {
            let daemon = &daemon;
            let running: Vec<_> = (writers.iter_mut().enumerate())
                .map(|(n, writer)| threads.spawn(move || writer.write(daemon, &scope(n), round, answers)))
                .collect();
            wait_for("writes", || {
                (answers.load(Ordering::Relaxed) >= enough || running.iter().any(|it| it.is_finished())).then_some(())
            });
            thread::sleep(Duration::from_micros(random.u64(..5000)));
            daemon.kill();
        });
        daemon.respawn();
        // The store opens late in a start, after the model has loaded.
        thread::sleep(start_up.mul_f64(0.6 + 0.4 * random.f64()));
        daemon.restart();
        writers.iter().enumerate().for_each(|(n, writer)| writer.check(&daemon, &scope(n)));
    }
    assert!(writers.iter().any(|writer| !writer.kept.is_empty() && !writer.forgotten.is_empty()));
}
