//! SIGTERM.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use futures_util::{StreamExt, stream};
use serde_json::json;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{
    bulk,
    harness::{Daemon, wait_for},
    shorthand::{column, new_scope},
};

pub fn terminate(daemon: &Daemon) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", daemon.id())).status().unwrap().success());
    wait_for("the daemon to begin stopping", || daemon.log().contains("stopping").then_some(()));
}

/// A daemon that waited out its grace period says so.
#[track_caller]
pub fn assert_prompt_exit(daemon: &Daemon) {
    assert!(wait_for("the daemon to exit", || daemon.exit_status()).success());
    assert!(!daemon.log().contains("cut off"), "{}", daemon.log());
}

#[test]
fn a_call_under_way_finishes_and_use_counts_are_saved() {
    let (mut daemon, scope) = (Daemon::start(), new_scope());
    let id = daemon.remember(&scope, json!({"content": "My cat is called Miso."}));
    daemon.call("recall", json!({"scope": scope, "query": "What is my cat called?"}));

    // The daemon asks for the body only once the call has begun.
    let body = json!({"scope": scope, "messages": [{"role": "tool", "content": "Late."}]}).to_string();
    let mut caller = TcpStream::connect(&daemon.address).unwrap();
    let head = "POST /v1/ingest HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length";
    write!(caller, "{head}: {}\r\n\r\n", body.len()).unwrap();
    caller.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    terminate(&daemon);
    std::thread::sleep(std::time::Duration::from_secs(1));
    caller.write_all(body.as_bytes()).unwrap();
    let mut reply = String::new();
    caller.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert_prompt_exit(&daemon);

    daemon.restart();
    assert_eq!(column(&daemon.messages(&scope), "content"), ["Late."]);
    assert_eq!(daemon.call("get", json!({"scope": scope, "id": id}))["memory"]["use_count"], 1);
}

/// The test's one thread blocks while it waits, so its gRPC clients answer no ping, like those of an idle program.
#[tokio::test]
async fn idle_connections_and_open_streams_do_not_hold_up_the_exit() {
    let daemon = Daemon::start();
    let _silent = TcpStream::connect(&daemon.address).unwrap();
    daemon.call("list_users", json!({}));
    let _watch = HealthClient::new(daemon.channel().await).watch(HealthCheckRequest::default()).await.unwrap();
    let unfinished = stream::iter([bulk::request(&new_scope(), 1, "tool", "Done.")]).chain(stream::pending());
    let mut responses = daemon.client().await.bulk_ingest(unfinished).await.unwrap().into_inner();
    responses.message().await.unwrap().unwrap();

    terminate(&daemon);
    assert_eq!(responses.message().await.unwrap_err().code(), Code::Unavailable);
    assert_prompt_exit(&daemon);
}
