//! `kill -9` at seeded moments: under concurrent writers, and during start-up, a restore and re-embedding.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::PathBuf,
    process::Stdio,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    backups::{back_up, restore},
    harness::{Daemon, recalld, serve, wait_for},
    shorthand::{column, with},
    starting::{OTHER_MODEL, with_other_fit},
};

/// What one writer has been told. A request that got no answer is in neither set.
#[derive(Default)]
struct Acknowledged {
    /// By a request's name, the id of its memory.
    kept: BTreeMap<String, String>,
    forgotten: BTreeMap<String, String>,
}

/// Writers 0 and 2 share a user, and so do 1 and 3.
fn scope(writer: usize) -> Value {
    json!({"user_id": format!("writer-{}", writer % 2), "session_id": format!("session-{writer}")})
}

/// Each request stores or forgets a memory and a pair of messages, so that half of one would show.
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
            Ok::<_, ureq::Error>(reply)
        };
        for n in 0.. {
            let name = format!("{round}-{n}");
            let messages = pair(&name).map(|id| json!({"id": id, "role": "tool", "content": format!("Entry {id}.")}));
            let locker = format!("locker{}", fastrand::u64(..));
            let memories = [json!({"content": format!("I have {locker}."), "slot": {"attribute": locker}})];
            let reply = send("ingest", json!({"scope": scope, "messages": messages, "memories": memories}))?;
            self.kept.insert(name, column(&reply["changes"], "id").pop().unwrap());
            if n % 3 == 1 {
                self.forget_one(|request| send("forget", request).map(drop), scope)?;
            }
        }
        Ok(())
    }

    fn forget_one(
        &mut self,
        send: impl FnOnce(Value) -> Result<(), ureq::Error>,
        scope: &Value,
    ) -> Result<(), ureq::Error> {
        if let Some((oldest, memory)) = self.kept.pop_first() {
            send(json!({"scope": scope, "message_ids": pair(&oldest), "ids": [memory]}))?;
            self.forgotten.insert(oldest, memory);
        }
        Ok(())
    }

    fn check(&self, daemon: &Daemon, scope: &Value) {
        let stored = BTreeSet::from_iter(column(&daemon.messages(scope), "message_id"));
        let halves = |name: &str| pair(name).iter().filter(|id| stored.contains(*id)).count();
        let memories = BTreeSet::from_iter(column(&daemon.memories(scope), "id"));
        let parts = |name, memory| halves(name) + usize::from(memories.contains(memory));
        self.kept.iter().for_each(|(name, memory)| assert_eq!(parts(name, memory), 3, "{name} was lost"));
        self.forgotten.iter().for_each(|(name, memory)| assert_eq!(parts(name, memory), 0, "{name} came back"));
        stored.iter().for_each(|id| assert_eq!(halves(&id[..id.len() - 1]), 2, "{id} is half of a request"));
    }
}

struct Rig {
    daemon: Daemon,
    writers: [Acknowledged; 4],
    random: Rng,
    /// Holds the daemon's config file, and a backup.
    folder: TempDir,
    start_up: Duration,
}

impl Rig {
    /// Its first kill lands while the store is being created.
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config"), "").unwrap();
        let mut daemon = Daemon::spawn(|dir| {
            let mut command = serve(dir);
            with_other_fit(&mut command).arg("--config").arg(folder.path().join("config"));
            command
        });
        let keys = daemon.data_dir().join("keys");
        wait_for("the store's first file", || (keys.exists() || daemon.exit_status().is_some()).then_some(()));
        let started = Instant::now();
        daemon.restart();
        Self { daemon, writers: Default::default(), random: Rng::with_seed(7), folder, start_up: started.elapsed() }
    }

    fn kill_under_load(&mut self, round: usize) -> &'static str {
        let (answers, enough, daemon) = (&AtomicUsize::new(0), self.random.usize(20..50), &self.daemon);
        let file = self.folder.path().join("interrupted");
        thread::scope(|threads| {
            let running: Vec<_> = (self.writers.iter_mut().enumerate())
                .map(|(n, writer)| threads.spawn(move || writer.write(daemon, &scope(n), round, answers)))
                .collect();
            threads.spawn(|| while back_up(daemon, &file).code == Some(0) {});
            wait_for("writes", || {
                (answers.load(Ordering::Relaxed) >= enough || running.iter().any(|it| it.is_finished())).then_some(())
            });
            thread::sleep(Duration::from_micros(self.random.u64(..5000)));
            daemon.kill();
        });
        if file.exists() {
            restore(&daemon.data_dir(), &["--dry-run"], &file).out();
        }
        self.daemon.restart();
        "under load"
    }

    fn kill_at_start(&mut self) -> &'static str {
        self.daemon.respawn();
        // The store opens late in a start, after the model has loaded.
        thread::sleep(self.start_up.mul_f64(0.6 + 0.4 * self.random.f64()));
        self.daemon.restart();
        "at start"
    }

    /// Waits for a random stage of building a new store in `folder`, and a little longer.
    fn await_a_stage(&mut self, folder: &str, mut is_over: impl FnMut(&Daemon) -> bool) {
        let stages =
            [(folder.into(), 10_000), (format!("{folder}/manifest.json"), 200_000), ("successor".into(), 2000)];
        let (stage, most_micros): &(String, _) = &stages[self.random.usize(..stages.len())];
        while !self.path(stage).exists() && !is_over(&self.daemon) {
            thread::sleep(Duration::from_micros(200));
        }
        thread::sleep(Duration::from_micros(*most_micros).mul_f64(self.random.f64().powi(2)));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.daemon.data_dir().join(name)
    }

    fn kill_a_restore(&mut self, round: usize) -> &'static str {
        let file = self.folder.path().join("backup");
        back_up(&self.daemon, &file).out();
        for (n, writer) in self.writers.iter_mut().enumerate() {
            let send =
                |it| self.daemon.try_post("forget", &it).map(|(status, reply)| assert_eq!(status, 200, "{reply}"));
            writer.forget_one(send, &scope(n)).unwrap();
        }
        // Only the old store has these.
        let later = [0, 1].map(|n| with(&scope(n), json!({"session_id": format!("later-{round}")})));
        later.iter().for_each(|scope| drop(self.daemon.say(scope, json!([{"role": "tool", "content": "Later."}]))));
        self.daemon.kill();

        let mut command = recalld();
        with_other_fit(&mut command).args(["restore", "--replace", "--data-dir"]).args([self.daemon.data_dir(), file]);
        let mut restoring = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        self.await_a_stage("restoring", |_| restoring.try_wait().unwrap().is_some());
        restoring.kill().unwrap();
        let (code, was_moving_in) = (restoring.wait().unwrap().code(), self.path("successor").exists());
        assert!(code.is_none_or(|code| code == 0) || cfg!(windows));
        self.daemon.restart();
        match (later.map(|scope| self.daemon.messages(&scope) != json!([])), was_moving_in, code) {
            ([true, true], false, Some(1..) | None) => "restore, while building",
            ([false, false], true, _) => "restore, while moving in",
            ([false, false], false, _) => "restore, too late",
            outcome => panic!("the store is neither the old one nor the new one: {outcome:?}"),
        }
    }

    fn kill_reembedding(&mut self) -> &'static str {
        let model = |daemon: &Daemon| daemon.call("diagnose", json!({"scope": scope(0)}))["model"].clone();
        let old = model(&self.daemon);
        let new = if old == OTHER_MODEL { recalld_infer::DEFAULT_EMBEDDER } else { OTHER_MODEL };
        let config = self.folder.path().join("config");
        fs::write(&config, format!("model = '{new}'")).unwrap();
        self.daemon.respawn();
        self.await_a_stage("reembedding", |daemon| daemon.exit_status().is_some() || daemon.log().contains("ready"));
        self.daemon.kill();
        let (was_building, was_moving_in) = (self.path("reembedding").exists(), self.path("successor").exists());
        let forgets_the_flag = self.random.bool();
        if forgets_the_flag {
            fs::write(&config, "").unwrap();
        }
        self.daemon.restart();
        assert_eq!(model(&self.daemon), if forgets_the_flag && was_building { old } else { new.into() });
        fs::write(&config, "").unwrap();
        match (was_building, was_moving_in) {
            (true, _) => "re-embedding, while building",
            (_, true) => "re-embedding, while moving in",
            _ => "re-embedding, too late",
        }
    }
}

#[test]
fn no_acknowledged_write_is_lost_and_nothing_forgotten_returns() {
    let (mut rig, mut kills) = (Rig::new(), BTreeMap::<_, usize>::new());
    for round in 0..env::var("RECALLD_TEST_KILLS").map_or(8, |count| count.parse().unwrap()) {
        let moment = match round % 8 {
            2 | 6 => rig.kill_a_restore(round),
            3 => rig.kill_at_start(),
            4 => rig.kill_reembedding(),
            _ => rig.kill_under_load(round),
        };
        *kills.entry(moment).or_default() += 1;
        rig.writers.iter().enumerate().for_each(|(n, writer)| writer.check(&rig.daemon, &scope(n)));
        assert_eq!(["restoring", "reembedding", "successor"].map(|name| rig.path(name).exists()), [false; 3]);
    }
    let count = |set: fn(&Acknowledged) -> usize| rig.writers.iter().map(set).sum::<usize>();
    let (kept, forgotten) = (count(|it| it.kept.len()), count(|it| it.forgotten.len()));
    println!("{kept} requests kept and {forgotten} forgotten, through these kills: {kills:#?}");
    assert!(kept > 0 && forgotten > 0);
}
