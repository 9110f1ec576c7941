//! Background work is done once, and by another daemon if its own dies.

use serde_json::json;

use super::fleet;
use crate::{
    cluster::Cluster,
    harness::{Daemon, wait_for},
    llm::rig::{Api, OK, REFINED, Rig, refinement},
    shorthand::{column, new_scope},
};

#[test]
fn the_llm_is_asked_once_though_two_daemons_are_told_to_refine() {
    let mut rig = Rig::new(Api::Openai, &["--store", &Cluster::shared().database(), "--lease-seconds", "600"]);
    let (other, scope) = (rig.another_daemon(), rig.begin());
    let (call, _first) = (rig.next(), std::mem::replace(&mut rig.daemon, other));
    rig.daemon.call("update_settings", json!({"scope": scope, "settings": {"max_memories": 9}}));
    assert_eq!(rig.daemon.call("refine", json!({"scope": scope, "wait_ms": 500}))["pending"]["turns"], 1);
    call.answer(OK, &rig.whole(&refinement()));
    assert_eq!((&rig.settled(&scope)["done"], rig.memories(&scope)), (&json!(true), vec![REFINED.into()]));
    assert!(rig.calls.try_recv().is_err());
}

#[test]
fn what_a_killed_daemon_left_is_done_by_another_unasked() {
    let mut rig = Rig::new(Api::Openai, &["--store", &Cluster::shared().database(), "--lease-seconds", "1"]);
    let (other, refined, deferred) = (rig.another_daemon(), rig.begin(), new_scope());
    let _unanswered = rig.next();
    let texts = Vec::from_iter((0..40).map(|n| format!("Entry {n}. {}", "The hives are doing well. ".repeat(20))));
    let messages = Vec::from_iter(texts.iter().map(|text| json!({"role": "tool", "content": text.trim()})));
    let reply = rig.daemon.call("ingest", json!({"scope": deferred, "messages": messages, "background": true}));
    drop(std::mem::replace(&mut rig.daemon, other));
    assert_eq!(reply["deferred"], true);

    rig.next().answer(OK, &rig.whole(&refinement()));
    assert_eq!((&rig.settled(&refined)["done"], rig.memories(&refined)), (&json!(true), vec![REFINED.into()]));
    assert_eq!(rig.settled(&deferred)["done"], true);
    assert!(column(&rig.daemon.messages(&deferred), "content").iter().eq(texts.iter().map(|text| text.trim())));
}

#[test]
fn a_scheduled_backup_waits_for_whoever_has_its_lease() {
    let (cluster, url, folder) = (Cluster::shared(), Cluster::shared().database(), tempfile::tempdir().unwrap());
    let [mut daemon] = fleet(&url, &["--backup-dir", folder.path().to_str().unwrap(), "--log-level", "debug"]);
    let outcome = |daemon: &Daemon| {
        let lines = ["backup is done", "another daemon"];
        wait_for("the schedule", || lines.into_iter().find(|line| daemon.log().contains(line)))
    };
    assert_eq!(outcome(&daemon), "backup is done");
    let leases = cluster.sql(&url, "SELECT schemaname || '.leases' FROM pg_tables WHERE tablename = 'leases'");
    let is_held = || cluster.sql(&url, &format!("SELECT count(*) FROM {leases} WHERE name = 'backup'")) != "0";
    wait_for("the lease to be given up", || (!is_held()).then_some(()));

    std::fs::remove_dir_all(folder.path()).unwrap();
    for (ends, expected) in [("infinity", "another daemon"), ("now", "backup is done")] {
        cluster.sql(&url, &format!("DELETE FROM {leases}; INSERT INTO {leases} VALUES (decode(repeat('00', 16), 'hex'), 'backup', 1, '{ends}')"));
        daemon.restart();
        assert_eq!(outcome(&daemon), expected);
    }
}
