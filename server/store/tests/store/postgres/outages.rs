use std::{num::NonZeroUsize, thread, time::Duration};

use recalld_store::{Commit, Database, Limits, Shared, Since, Store, StoreError};

use super::{open, refusal};
use crate::{
    cluster::{Cluster, PASSWORD},
    fixture::{commit, model, owner, put, records},
};

#[test]
fn a_crash_loses_no_commit_and_the_next_call_after_it_works() {
    let (cluster, ana) = (Cluster::start(), owner("ana"));
    let url = cluster.database();
    let (writer, reader) = (open(&url), open(&url));
    let first = commit(&writer, &ana, put(records([1], 9)));
    assert_eq!(reader.changes(&ana, first).unwrap(), Since::Unchanged);

    cluster.restart();
    // The server that is back might be a standby on which another commit has that number.
    assert_eq!(reader.changes(&ana, first).unwrap(), Since::Unknown);
    assert!(writer.commit(&ana, Commit { expected: first, ..put(records([9], 9)) }).is_err());
    commit(&writer, &ana, put(records([2], 9)));

    cluster.stop();
    assert!(matches!(reader.load(&ana), Err(StoreError::Unavailable(_))));
    assert!(refusal(&url).contains("cannot be reached") && !refusal(&url).contains(PASSWORD));
    cluster.resume();
    assert_eq!(reader.load(&ana).unwrap().records, records([1, 2], 9));

    // It cannot know that its first attempt, on a dead connection, was not the one that moved the revision.
    let stale = || writer.commit(&ana, Commit { expected: first, ..put(records([3], 9)) });
    assert!(matches!(stale(), Err(StoreError::Unavailable(_))));
    assert!(matches!(stale(), Err(StoreError::Conflict)));
}

#[test]
fn calls_fail_while_the_server_hangs_and_work_again_afterwards() {
    let (cluster, ana) = (Cluster::start(), owner("ana"));
    let url = cluster.through_pgbouncer(&cluster.database());
    commit(&open(&url), &ana, put(records([1], 9)));
    let limits = Limits { connections: NonZeroUsize::MIN, patience: Duration::from_millis(500) };
    // On a busy machine, so little patience may run out by itself.
    let attempts = || 0..200;
    let store = attempts().find_map(|_| Database::open(&url, limits).ok()?.store(&model()).ok()).unwrap();

    cluster.signal_pgbouncer("STOP");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(matches!(store.load(&ana), Err(StoreError::Unavailable(_)))));
        }
    });
    cluster.signal_pgbouncer("CONT");
    assert_eq!(attempts().find_map(|_| store.load(&ana).ok()).unwrap().records, records([1], 9));

    cluster.restart();
    assert_eq!(attempts().find_map(|_| store.load(&ana).ok()).unwrap().records, records([1], 9));
}

#[test]
fn a_server_that_takes_no_writes_is_refused() {
    let cluster = Cluster::shared();
    let url = cluster.database();
    let name = url.rsplit('/').next().unwrap();
    cluster.sql(&url, &format!("ALTER DATABASE {name} SET default_transaction_read_only = on"));
    assert!(refusal(&url).contains("does not allow writes"));
}

#[test]
fn no_refusal_of_a_url_has_any_of_its_password() {
    let url = Cluster::shared().database();
    let with = |password: &str| url.replace(PASSWORD, password);
    let bare = url.replace(&format!(":{PASSWORD}"), "");
    for (url, cause) in [
        (with("hunter2"), "password authentication failed"),
        (with("hunter@hunter"), "%40"),
        (with("hunter/hunter"), "%2F"),
        (with("hunter?hunter"), "%3F"),
        (with("hunter2").replace("postgres:", "mysql:"), "no PostgreSQL URL"),
        (with("hunter2") + "?ssl=true", "unknown option `ssl`"),
        (with("hunter2") + "?sslmode=on", "verify-full"),
        (format!("{bare}?password=hunter&hunter=2"), "%26"),
        ("postgres://recalld:hunter2".into(), "port"),
        ("postgres://recalld:hunter2@/memory".into(), "no host"),
    ] {
        let refusal = refusal(&url);
        assert!(refusal.contains(cause) && !refusal.contains("hunter"), "{url}: {refusal}");
    }
    assert!(!super::connect(&format!(" {url}\n")).unwrap().to_string().contains(PASSWORD));
    super::connect(&with(&PASSWORD.replace('-', "%2D"))).unwrap();
}
