//! Nothing that a caller sent can be read in the log or the data directory.

use serde_json::json;

use crate::{
    harness::{Daemon, serve},
    shorthand::with,
};

#[test]
fn the_fullest_log_and_the_files_hold_no_text_query_or_id() {
    let mut daemon = Daemon::spawn(|dir| {
        let mut command = serve(dir);
        command.args(["--log-level", "debug"]).env("RUST_LOG", "trace");
        command
    });
    daemon.wait_until_ready();
    // Every value holds one word, so that one search finds any of them.
    let scope = json!({"user_id": "quokka-user", "project": "quokka-project", "session_id": "quokka-session"});
    let id = daemon.remember(&scope, json!({"content": "My quokka is called Miso.", "slot": {"attribute": "quokka"}}));
    let message = json!({"id": "quokka-1", "role": "user", "name": "quokka", "content": "I feed a quokka. 我养了短尾矮袋鼠。", "metadata": {"quokka": "quokka"}});
    let calls = [
        ("ingest", json!({"messages": [message]}), true),
        ("recall", json!({"query": "What does the quokka eat?", "explain": true}), true),
        ("update", json!({"id": id, "content": "My quokka is called Tofu."}), true),
        ("list_messages", json!({"filter": {"metadata": {"quokka": "quokka"}}}), true),
        ("ingest", json!({"messages": [with(&message, json!({"content": "Another quokka."}))]}), false),
        ("ingest", json!({"messages": [with(&message, json!({"time": "quokka"}))]}), false),
        ("get", json!({"id": "quokka"}), false),
        ("forget", json!({"scope": with(&scope, json!({"project": ""})), "entire": "ENTIRE_SESSION"}), false),
    ];
    for (call, fields, succeeds) in calls {
        let request = with(&json!({"scope": scope}), fields);
        assert_eq!(daemon.post(call, request.clone()).0 == 200, succeeds, "{call}");
        assert_eq!(daemon.grpc(call, request).is_ok(), succeeds, "{call}");
    }
    for (path, body) in
        [("/v1/ingest", "quokka"), ("/v1/ingest", r#"{"messages": ["quokka"]}"#), ("/v1/quokka?quokka", "")]
    {
        assert_ne!(daemon.http("POST", path, &[], body.as_bytes()).unwrap().0, 200);
    }
    daemon.call("forget", json!({"scope": scope, "ids": [id]}));

    for _ in ["as it runs", "after it has recovered from a kill"] {
        assert!(daemon.messages(&scope).to_string().contains("I feed a quokka"));
        assert!(daemon.shows("list_messages") && daemon.shows("fingerprint"), "the log and the files are searched");
        assert!(!daemon.shows("quokka") && !daemon.shows("袋鼠"), "{}", daemon.log());
        daemon.restart();
    }
}
