//! The life of an API key.

use std::fs;

use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tonic::Code;

use crate::{
    bulk,
    cli::Ran,
    harness::{Daemon, recalld},
    shorthand::{headed, new_scope},
};

fn list(daemon: &Daemon, key: &str, scope: &Value) -> (u16, Value) {
    let body = json!({"scope": scope}).to_string();
    daemon.http("POST", "/v1/list", &[("authorization", &format!("bearer {key}"))], body.as_bytes()).unwrap()
}

#[test]
fn the_first_key_locks_a_running_daemon_and_no_fault_of_the_file_opens_it_again() {
    let (daemon, scope) = (Daemon::with_flags(&["--log-level", "debug"]), new_scope());
    daemon.remember(&scope, json!({"content": "I keep bees."}));
    let key = daemon.key_command(&["create", "--name", "laptop"]).out().trim().to_owned();
    assert_eq!(daemon.post("list", json!({"scope": scope})).1["reason"], "ERROR_REASON_BAD_KEY");
    assert_eq!(list(&daemon, &key, &scope).1["memories"][0]["content"], "I keep bees.");

    let mut command = recalld();
    command.args(["list", "--server", &daemon.address, "--user", scope["user_id"].as_str().unwrap()]);
    assert!(Ran::of(&mut command, "").error().contains("RECALLD_API_KEY"));
    assert!(Ran::of(command.env("RECALLD_API_KEY", format!("{key}\r\n")), "").out().contains("bees"));

    let listed = daemon.key_command(&["list"]).out();
    assert!(listed.contains("write") && listed.contains("laptop"), "{listed}");
    assert!(!listed.contains(&key[5..]) && !daemon.shows(&key[5..]));

    let path = daemon.data_dir().join("api-keys.json");
    let whole = fs::read(&path).unwrap();
    for fault in [Some(&whole[..whole.len() / 2]), Some(b"[]"), None] {
        fault.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
        assert_eq!((list(&daemon, &key, &scope).0, daemon.post("list", json!({"scope": scope})).0), (401, 401));
    }
    fs::write(&path, whole).unwrap();
    assert_eq!(list(&daemon, &key, &scope).0, 200);

    assert!(daemon.key_command(&["revoke", "nonesuch"]).error().contains("no such key"));
    daemon.key_command(&["revoke", listed.split(' ').next().unwrap()]).out();
    assert_eq!((list(&daemon, &key, &scope).0, daemon.post("list", json!({"scope": scope})).0), (401, 401));
}

#[tokio::test]
async fn an_open_stream_stores_nothing_once_its_key_is_revoked() {
    let (daemon, scope) = (Daemon::start(), new_scope());
    let (key, witness) = (daemon.new_key("acme", "write"), daemon.new_key("acme", "read"));
    let (send, mut sent) = mpsc::unbounded_channel();
    let requests = headed(&[("x-recalld-key", &key)], stream::poll_fn(move |context| sent.poll_recv(context)));
    let mut responses = daemon.client().await.bulk_ingest(requests).await.unwrap().into_inner();
    send.send(bulk::request(&scope, 1, "user", "I keep bees.")).unwrap();
    assert!(json!(responses.message().await.unwrap())["ingested"].is_object());

    daemon.key_command(&["revoke", &key]).out();
    send.send(bulk::request(&scope, 2, "user", "I play the oboe.")).unwrap();
    assert_eq!(json!(responses.message().await.unwrap())["refused"]["code"], Code::Unauthenticated as i32);
    assert!(!list(&daemon, &witness, &scope).1.to_string().contains("oboe"));
}

#[test]
fn a_key_that_is_pasted_into_a_chat_is_masked() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let key = format!("rcld_{}", "5e".repeat(32));
    daemon.say(&scope, json!([{"role": "user", "content": format!("Why does {key} fail?")}]));
    let stored = daemon.messages(&scope).to_string();
    assert!(stored.contains("Why does") && !stored.contains("5e5e"), "{stored}");
}
