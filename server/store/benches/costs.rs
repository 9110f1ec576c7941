//! Measures the store's calls on the temporary folder's disk: `cargo bench -p recalld-store [-- RECORDS]`.

use std::{
    env, fs,
    io::Write,
    ops::Range,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use recalld_core::{
    id::{Owner, TenantId, UserId},
    model::ModelIdentity,
};
use recalld_store::{Commit, DataDir, Revision, SledStore, Store};

/// About a chat message with its vector.
const RECORD_BYTES: usize = 700;
const RUNS: usize = 500;

fn main() {
    let large = env::args().find_map(|word| word.parse().ok()).unwrap_or(100_000);
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path());

    let mut plain = fs::File::create(dir.path().join("plain")).unwrap();
    spread("append and sync a plain file", |_| {
        plain.write_all(&[1; RECORD_BYTES]).and_then(|()| plain.sync_data()).unwrap();
    });
    let mut revision = Revision::default();
    spread("commit 1 record", |key| revision = put(&store, "one", revision, key as u64..key as u64 + 1, RECORD_BYTES));
    spread("erase 1 record", |key| revision = erase(&store, "one", revision, key as u64..key as u64 + 1));
    once("3,200 commits from 16 threads", || {
        thread::scope(|scope| {
            for user in (0..16).map(|number| format!("racer {number}")) {
                let store = &store;
                let step = move |revision, key| put(store, &user, revision, key..key + 1, RECORD_BYTES);
                scope.spawn(move || (0..200).fold(Revision::default(), step));
            }
        });
    });
    spread("commit 100 records", |user| _ = put(&store, &user.to_string(), Revision::default(), 0..100, RECORD_BYTES));
    drop(store);
    let store = once("open, after those writes", || open(dir.path()));
    spread("load 100 records, first time", |user| _ = store.load(&owner(&user.to_string())).unwrap());

    once("commit 5 records of 20 MB", || put(&store, "logs", Revision::default(), 0..5, 20_000_000));
    once("load them", || store.load(&owner("logs")).unwrap());
    let revision = once(&format!("commit {large} records of 100 bytes"), || {
        put(&store, "large", Revision::default(), 0..large, 100)
    });
    once("load them", || store.load(&owner("large")).unwrap());
    once("erase them", || erase(&store, "large", revision, 0..large));
}

fn open(dir: &Path) -> SledStore {
    let model = ModelIdentity { name: "none".into(), fingerprint: "none".into(), dimensions: 384 };
    SledStore::open(DataDir::lock(dir).unwrap(), &model).unwrap()
}

fn owner(user: &str) -> Owner {
    Owner { tenant: TenantId::default(), user: UserId::new(user).unwrap() }
}

fn put(store: &SledStore, user: &str, expected: Revision, keys: Range<u64>, length: usize) -> Revision {
    let put = keys.map(|key| (key, vec![1; length])).collect();
    store.commit(&owner(user), Commit { expected, put, listed: true, ..Commit::default() }).unwrap()
}

fn erase(store: &SledStore, user: &str, expected: Revision, keys: Range<u64>) -> Revision {
    store.commit(&owner(user), Commit { expected, erase: keys.collect(), listed: true, ..Commit::default() }).unwrap()
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn once<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let (time, result) = timed(work);
    println!("{name:40} {time:.2?}{}", resident());
    result
}

fn spread(name: &str, mut work: impl FnMut(usize)) {
    let mut times = Vec::from_iter((0..RUNS).map(|run| timed(|| work(run)).0));
    times.sort();
    println!("{name:40} p50 {:.2?}, p99 {:.2?}{}", times[RUNS / 2], times[RUNS * 99 / 100], resident());
}

/// The process's resident memory, where the system says it as Linux does.
fn resident() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("VmRSS:")).map(|size| format!(", RSS {}", size.trim())).collect()
}
