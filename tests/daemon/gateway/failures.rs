//! When the upstream, the key or memory itself is the trouble.

use std::{
    collections::HashSet,
    io::Read,
    net::{Shutdown, TcpListener},
};

use serde_json::json;

use super::rig::{CHAT, Rig, Wire, chat, completion, next_chunk};
use crate::{
    harness::{new_user, recalld, wait_for},
    shorthand::column,
};

const FACT: &str = "I am allergic to peanuts.";
const QUESTION: &str = "What am I allergic to?";

#[test]
fn an_upstream_that_hangs_up_is_a_502_in_the_apis_own_shape_and_no_failure_is_stored() {
    let (rig, user) = (Rig::shared(), new_user());
    let send =
        |path| rig.send(&format!("POST {path}"), &[("x-recalld-user", &user)], chat(&[FACT]).to_string().as_bytes());
    for (path, kind) in [(CHAT, json!(null)), ("/v1/messages", json!("error"))] {
        let mut caller = send(path);
        caller.call().connection.shutdown(Shutdown::Both).unwrap();
        let (status, error) = Some(caller.response()).map(|response| (response.status(), response.json())).unwrap();
        assert_eq!((status, &error["type"], &error["error"]["type"]), (502, &kind, &json!("api_error")));
    }
    let mut caller = send(CHAT);
    caller.call().answer("500 Internal Server Error", &completion("Noted.").to_string());
    assert_eq!(caller.response().status(), 500);
    let mut caller = send(CHAT);
    let mut call = caller.call();
    call.begin_stream();
    call.stream("No", None);
    Wire::head(&mut caller.connection).unwrap();
    call.connection.shutdown(Shutdown::Both).unwrap();
    drop(caller.connection.read_to_end(&mut Vec::new()));
    assert!(rig.sessions(&user).is_empty());
}

#[test]
fn a_key_is_needed_a_reading_one_stores_nothing_and_none_goes_upstream() {
    let rig = Rig::start(|_| {});
    rig.daemon.remember(&json!({"user_id": "ana"}), json!({"content": FACT}));
    let [reader, admin, foreign] = [("default", "read"), ("default", "admin"), ("other", "write")]
        .map(|(tenant, right)| rig.daemon.new_key(tenant, right));
    let (bearer, wrong) = (format!("Bearer {reader}"), format!("rcld_{}", "0".repeat(64)));
    let asked = json!([{"role": "user", "content": QUESTION}]);
    for (path, field) in
        [(CHAT, "messages"), ("/v1/messages", "messages"), ("/v1/responses", "input"), ("/v1/models", "input")]
    {
        let request = json!({"model": "m", field: asked});
        for key in [("accept", "*/*"), ("authorization", &bearer), ("x-recalld-key", &wrong)] {
            let mut caller =
                rig.send(&format!("POST {path}"), &[("x-recalld-user", "ana"), key], request.to_string().as_bytes());
            assert!(caller.response().status() == 401 && caller.calls.try_recv().is_err(), "{path} {key:?}");
        }
        let tells = |key| {
            let passed = rig.exchange(path, &[("x-recalld-user", "ana"), ("x-recalld-key", key)], &request, &json!({}));
            passed.json().to_string().contains(FACT)
        };
        assert_eq!((tells(&reader), tells(&foreign)), (path != "/v1/models", false), "{path}");
    }

    let headers = [
        ("x-recalld-user", "ana"),
        ("x-recalld-key", &reader),
        ("authorization", &bearer),
        ("x-api-key", "sk-theirs"),
        ("x-goog-api-key", &wrong),
    ];
    let passed = rig.chat(&headers, &[QUESTION, "Nuts."]);
    assert!(passed.context().contains(FACT) && passed.headers["x-api-key"] == "sk-theirs");
    assert!(!passed.headers.values().any(|value| value.contains("rcld_")));
    assert_eq!(
        rig.chat(&[("x-recalld-user", "ana"), ("x-recalld-key", &foreign)], &[QUESTION, "Who knows?"]).context(),
        ""
    );

    let as_admin =
        |method, path, body: &[u8]| rig.daemon.http(method, path, &[("x-recalld-key", &admin)], body).unwrap().1;
    assert_eq!(as_admin("POST", "/v1/list_messages", br#"{"scope": {"user_id": "ana"}}"#)["messages"], json!([]));
    let metrics = as_admin("GET", "/metrics", b"");
    for line in [
        r#"recalld_gateway_ingests_total{outcome="read_only"} 4"#,
        r#"recalld_gateway_requests_total{api="chat",context="added"} 2"#,
        r#"recalld_gateway_added_seconds_count{api="chat"} 4"#,
    ] {
        assert!(metrics.as_str().unwrap().contains(line), "{line}");
    }
}

/// The model is stuck loading: it is asked of a hub on loopback that never answers.
#[test]
fn requests_go_through_while_the_model_loads() {
    let (hub, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::TempDir::new().unwrap());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut rig = Rig::spawn(|command| {
        let upstream = command.get_envs().find(|(name, _)| *name == "RECALLD_UPSTREAM").unwrap().1.unwrap().to_owned();
        *command = recalld();
        command
            .args(["serve", "--listen", &address, "--upstream"])
            .arg(upstream)
            .arg("--data-dir")
            .arg(folder.path().join("data"));
        command.env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap())).env("HF_HUB_CACHE", folder.path());
        command.env_remove("HF_HUB_OFFLINE").env_remove("HF_TOKEN").env("NO_PROXY", "127.0.0.1");
    });
    rig.daemon.address = address;
    wait_for("the port to open", || rig.daemon.http("GET", "/livez", &[], b"").ok());
    assert_eq!(rig.chat(&[("x-recalld-user", "ana")], &[FACT, "Noted."]).json(), chat(&[FACT]));
    assert_eq!(rig.daemon.http("GET", "/readyz", &[], b"").unwrap().0, 503);
}

#[test]
fn a_request_goes_on_without_a_context_that_is_late_and_is_still_stored() {
    let mut rig = Rig::start(|command| _ = command.env("RECALLD_CONTEXT_TIMEOUT_MS", "0"));
    let scope = json!({"user_id": "ana"});
    rig.daemon.remember(&scope, json!({"content": FACT}));
    rig.daemon.restart();
    // It takes a timer's tick to give up, and now and then a context is found within that.
    wait_for("a context to be late", || {
        rig.chat(&[("x-recalld-user", "ana")], &[&QUESTION.repeat(50), "Nuts."]).context().is_empty().then_some(())
    });
    wait_for("the exchange to be stored", || {
        column(&rig.daemon.messages(&scope), "content").contains(&"Nuts.".into()).then_some(())
    });
}

#[test]
fn a_stream_with_no_user_counts_as_open_until_it_ends() {
    let rig = Rig::start(|_| {});
    let open = || {
        let metrics = rig.daemon.http("GET", "/metrics", &[], b"").unwrap().1;
        metrics.as_str().unwrap().lines().find(|line| line.contains("open_requests")).unwrap().to_owned()
    };
    let idle = open();
    let mut caller = rig.send(&format!("POST {CHAT}"), &[], chat(&[FACT]).to_string().as_bytes());
    let mut call = caller.call();
    call.begin_stream();
    Wire::head(&mut caller.connection).unwrap();
    assert_ne!(open(), idle);
    drop(caller);
    wait_for("it to be closed", || (open() == idle).then_some(()));
}

#[cfg(unix)]
#[test]
fn a_stream_under_way_at_shutdown_ends_and_is_stored() {
    let mut rig = Rig::start(|_| {});
    let mut caller =
        rig.send(&format!("POST {CHAT}"), &[("x-recalld-user", "ana")], chat(&[FACT]).to_string().as_bytes());
    let mut call = caller.call();
    call.begin_stream();
    Wire::head(&mut caller.connection).unwrap();
    crate::stopping::terminate(&rig.daemon);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(call.stream("Noted.", Some("stop")), next_chunk(&mut caller.connection).unwrap());
    drop(caller);
    assert!(wait_for("the daemon to exit", || rig.daemon.exit_status()).success());
    rig.daemon.restart();
    assert_eq!(rig.sessions("ana"), [[FACT, "Noted."]]);
}

#[test]
fn requests_go_through_an_overloaded_daemon_on_connections_that_are_kept() {
    let rig = Rig::start(|command| _ = command.args(["--max-calls", "1"]));
    let (request, mut connections, mut calls) = (chat(&[&QUESTION.repeat(50)]).to_string(), HashSet::new(), 0);
    wait_for("a context to be shed and a connection to be used again", || {
        let send = |_| rig.send(&format!("POST {CHAT}"), &[("x-recalld-user", &new_user())], request.as_bytes());
        for mut caller in Vec::from_iter((0..8).map(send)) {
            let call = caller.call();
            connections.insert(call.connection.peer_addr().unwrap());
            calls += 1;
            call.answer("200 OK", "{}");
            assert_eq!(caller.response().status(), 200);
        }
        let metrics = rig.daemon.http("GET", "/metrics", &[], b"").unwrap().1;
        (metrics.as_str().unwrap().contains(r#"context="overloaded""#) && connections.len() < calls).then_some(())
    });
}
