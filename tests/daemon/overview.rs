//! GetOverview and GetAccess, and what a recall with `explain` leaves alone.

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, new_user},
    shorthand::with,
};

/// The recalls and the empty recalls of all hours.
fn recalls(overview: &Value) -> [u64; 2] {
    let hours = overview["hours"].as_array().unwrap();
    ["recalls", "empty_recalls"].map(|field| hours.iter().map(|hour| hour[field].as_u64().unwrap()).sum())
}

#[test]
fn a_recall_with_explain_gives_the_same_block_and_counts_nowhere() {
    let (daemon, scope) = (Daemon::shared(), json!({"user_id": new_user()}));
    let overview = || daemon.call("get_overview", json!({"scope": scope}));
    let question = json!({"scope": scope, "query": "What am I allergic to?"});
    daemon.call("recall", question.clone());
    daemon.remember(&scope, json!({"content": "I am allergic to peanuts."}));
    let tried = daemon.call("recall", with(&question, json!({"explain": true})));
    assert_eq!((recalls(&overview()), &daemon.memories(&scope)[0]["use_count"]), ([1, 1], &json!(0)));
    assert_eq!(daemon.call("recall", question.clone())["context"], tried["context"]);
    daemon.call("get_context", question);
    assert_eq!(recalls(&overview()), [3, 1]);
    assert_eq!(daemon.post("get_overview", json!({"scope": scope, "days": 367})).1["field"], "days");

    daemon.call("forget", json!({"scope": scope, "entire": "ENTIRE_USER"}));
    assert_eq!((recalls(&overview()), &overview()["active_memories"]), ([0, 0], &json!(0)));
}

#[test]
fn a_tenant_learns_its_own_access_and_nothing_of_its_neighbours_user_of_the_same_name() {
    let daemon = Daemon::start();
    assert_eq!(daemon.call("get_access", json!({})), json!({"tenant": "default", "right": "RIGHT_OPERATOR"}));
    let (ours, theirs) = (daemon.new_key("acme", "write"), daemon.new_key("other", "read"));
    let call = |key: &str, call, request| daemon.grpc_with(&[("x-recalld-key", key)], call, request).unwrap();
    assert_eq!(call(&theirs, "get_access", json!({})), json!({"tenant": "other", "right": "RIGHT_READ"}));
    let ana = json!({"scope": {"user_id": "ana"}});
    call(&ours, "ingest", with(&ana, json!({"memories": [{"content": "I keep bees."}]})));
    call(&ours, "recall", with(&ana, json!({"query": "Do I keep bees?"})));
    for (key, count) in [(&ours, 1), (&theirs, 0)] {
        let overview = call(key, "get_overview", ana.clone());
        assert_eq!((recalls(&overview)[0], &overview["days"][29]["memories"]), (count, &json!(count)));
    }
}
