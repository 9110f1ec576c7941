//! Kills and failed writes, in a child process that is this test binary again.

use std::{
    collections::BTreeMap,
    env,
    io::{BufRead, BufReader, Lines},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::Duration,
};

use recalld_store::{Commit, Revision, Store, StoreError};

use crate::fixture::{Records, bytes, commit, open, owner, put, records};

pub const CHILD_DIR: &str = "RECALLD_STORE_TEST_DIR";
pub const USERS: [&str; 2] = ["ana", "bo"];

/// Runs one test of this module again, after the shell commands in `setup`, with `CHILD_DIR` set.
fn spawn(test: &str, dir: &Path, setup: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = Command::new("sh")
        .args(["-c", &format!("{setup} exec \"$@\""), "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", &format!("crashes::{test}"), "--nocapture", "--quiet"])
        .env(CHILD_DIR, dir)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines)
}

/// All of a user's records at a revision. Every fourth revision is large enough for the journal.
pub fn records_at(number: u64) -> Records {
    let (count, length) = if number % 4 == 3 { (1200, 20) } else { (number.min(5), [3000, 1000][number as usize % 2]) };
    (number..number + count).map(|key| (key, bytes(key ^ (number << 20), length))).collect()
}

/// Takes a user from one revision's records to the next's.
pub fn advance(store: &dyn Store, user: &str, expected: Revision) -> Revision {
    let (old, new) = (records_at(expected.number), records_at(expected.number + 1));
    let erase = old.iter().map(|(key, _)| *key).filter(|key| !(new[0].0..=new[new.len() - 1].0).contains(key));
    store.commit(&owner(user), Commit { expected, erase: erase.collect(), ..put(new) }).unwrap()
}

fn write_until_killed(dir: &Path) {
    println!("opening");
    let store = &open(dir);
    thread::scope(|scope| {
        for user in USERS {
            scope.spawn(move || {
                let mut revision = store.load(&owner(user)).unwrap().revision;
                for _ in 0..1000 {
                    revision = advance(store, user, revision);
                    println!("{user} {}", revision.number);
                }
            });
        }
        (0..1000).for_each(|_| store.compact().unwrap());
    });
}

#[test]
fn a_kill_at_any_moment_loses_nothing_acknowledged() {
    if let Some(dir) = env::var_os(CHILD_DIR) {
        return write_until_killed(dir.as_ref());
    }
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..8 {
        let dir = tempfile::tempdir().unwrap();
        let mut acknowledged = BTreeMap::new();
        for round in 0..6 {
            let (mut child, mut lines) = spawn("a_kill_at_any_moment_loses_nothing_acknowledged", dir.path(), "");
            assert!(lines.any(|line| line.unwrap() == "opening"));
            // Even rounds aim at creation and opening, and odd ones at writing and rebuilding.
            let commits = if round % 2 == 0 { 0 } else { random.usize(1..16) };
            let mut said = Vec::from_iter(lines.by_ref().take(commits));
            thread::sleep(Duration::from_micros(random.u64(..15_000)));
            assert!(child.try_wait().unwrap().is_none(), "the child failed by itself");
            child.kill().unwrap();
            child.wait().unwrap();
            said.extend(lines);
            for line in said.into_iter().map(Result::unwrap) {
                let (user, number) = line.split_once(' ').unwrap();
                acknowledged.insert(user.to_owned(), number.parse::<u64>().unwrap());
            }
            // Left unchecked, the next child has to recover, and may be killed at that.
            if round == 5 || random.bool() {
                let store = open(dir.path());
                for user in USERS {
                    let snapshot = store.load(&owner(user)).unwrap();
                    assert!(snapshot.revision.number >= acknowledged.get(user).copied().unwrap_or(0));
                    assert!(snapshot.records == records_at(snapshot.revision.number));
                }
            }
        }
        assert!(!acknowledged.is_empty());
    }
}

fn write_until_the_file_is_full(dir: &Path) {
    let (store, ana) = (open(dir), owner("ana"));
    let mut expected = Revision::default();
    let error = loop {
        match store.commit(&ana, Commit { expected, ..put(records([expected.number], 30_000)) }) {
            Ok(revision) => expected = revision,
            Err(error) => break error,
        }
    };
    assert!(matches!(error, StoreError::Unavailable(_)), "{error}");
    println!("acknowledged {}", expected.number);
    // Reopening needs room too. What must not happen is that the failed commit is served from memory.
    match store.load(&ana) {
        Ok(snapshot) => println!("served {}", snapshot.revision.number),
        Err(error) => assert!(matches!(error, StoreError::Unavailable(_)), "{error}"),
    }
}

#[test]
fn a_failed_write_is_reported_and_never_served() {
    if let Some(dir) = env::var_os(CHILD_DIR) {
        return write_until_the_file_is_full(dir.as_ref());
    }
    for blocks in [1500, 2048, 3000] {
        let (dir, ana) = (tempfile::tempdir().unwrap(), owner("ana"));
        let limit = format!("trap '' XFSZ; ulimit -f {blocks};");
        let (mut child, lines) = spawn("a_failed_write_is_reported_and_never_served", dir.path(), &limit);
        let lines = Vec::from_iter(lines.map(Result::unwrap));
        assert!(child.wait().unwrap().success());
        let said = |word| lines.iter().find_map(|line| line.strip_prefix(word)?.parse::<u64>().ok());

        let store = open(dir.path());
        let snapshot = store.load(&ana).unwrap();
        let landed = snapshot.revision.number;
        assert!(landed >= said("acknowledged ").unwrap() && said("served ").is_none_or(|served| served == landed));
        assert!(snapshot.records == records(0..landed, 30_000));
        commit(&store, &ana, put(records([landed], 9)));
    }
}
