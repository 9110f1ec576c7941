//! What an operator sees: metrics, logs, and the answer to overload.

use std::thread;

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, serve, wait_for},
    shorthand::new_scope,
};

fn metrics(daemon: &Daemon) -> String {
    daemon.http("GET", "/metrics", &[], b"").unwrap().1.as_str().unwrap().to_owned()
}

#[test]
fn metrics_count_what_happened_and_name_no_user() {
    let (daemon, scope) = (Daemon::start(), json!({"user_id": "zebedee", "session_id": "s1"}));
    let say = |text, day| {
        daemon.say(&scope, json!([{"role": "user", "content": text, "time": format!("2026-03-0{day}T09:00:00Z")}]))
    };
    daemon.call("recall", json!({"scope": scope, "query": "Where do I live?"}));
    say("I live in Berlin.", 1);
    say("What time is it?", 2);
    say("I moved to Lisbon.", 3);
    daemon.call("recall", json!({"scope": scope, "query": "Where do I live?"}));
    daemon
        .call("update", json!({"scope": scope, "id": daemon.memories(&scope)[0]["id"], "content": "I live in Faro."}));
    daemon.post("get", json!({"scope": scope, "id": "zebedee"}));
    daemon.post("zebedee", json!({}));

    let metrics = metrics(&daemon);
    for line in [
        r#"recalld_calls_total{call="ingest",code="OK"} 3"#,
        r#"recalld_call_duration_seconds_count{call="recall"} 2"#,
        r#"recalld_recalls_total{outcome="empty"} 1"#,
        r#"recalld_recalls_total{outcome="found"} 1"#,
        r#"recalld_statements_total{outcome="kept"} 2"#,
        r#"recalld_statements_total{outcome="skipped"} 1"#,
        r#"recalld_statements_total{outcome="superseded"} 1"#,
        r#"recalld_corrections_total{by="update"} 1"#,
        r#"recalld_queue_depth{queue="writes"} 0"#,
        r#"recalld_queue_depth{queue="request_bytes"} 0"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in\n{metrics}");
    }
    assert!(!metrics.contains("zebedee"));
}

#[test]
fn json_logs_carry_the_callers_trace() {
    let mut daemon = Daemon::spawn(|data_dir| {
        let mut command = serve(data_dir);
        command.args(["--log-format", "json", "--log-level", "debug"]);
        command
    });
    let line = |daemon: &Daemon, message: &str| {
        wait_for(message, || {
            let log = daemon.log();
            let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            whole.map(|line| serde_json::from_str::<Value>(line).unwrap()).find(|line| line["message"] == message)
        })
    };
    daemon.address = line(&daemon, "ready")["address"].as_str().unwrap().to_owned();
    let (trace, parent) = ("4b".repeat(16), "0f".repeat(8));
    daemon.http("POST", "/v1/list_users", &[("traceparent", &format!("00-{trace}-{parent}-01"))], b"{}").unwrap();
    let spans = &line(&daemon, "answered")["spans"];
    assert_eq!((&spans[0]["trace_id"], &spans[1]["call"]), (&json!(trace), &json!("list_users")));
}

#[test]
fn writes_past_the_limit_are_shed_whole_while_reads_and_probes_go_on() {
    let (daemon, scope) = (Daemon::with_flags(&["--max-calls", "1"]), new_scope());
    let write = |id: usize| {
        let message =
            json!({"id": id.to_string(), "role": "tool", "content": format!("Step {id} is done. ").repeat(99)});
        daemon.post("ingest", json!({"scope": scope, "messages": [message]}))
    };
    let (mut sent, mut stored) = (0, 0);
    let refusal = wait_for("a write to be shed", || {
        let replies: Vec<_> = thread::scope(|threads| {
            let writers: Vec<_> = (sent..sent + 8).map(|id| threads.spawn(move || write(id))).collect();
            daemon.call("list", json!({"scope": scope}));
            assert_eq!(daemon.http("GET", "/readyz", &[], b"").unwrap().0, 200);
            writers.into_iter().map(|writer| writer.join().unwrap()).collect()
        });
        (sent, stored) = (sent + 8, stored + replies.iter().filter(|(status, _)| *status == 200).count());
        replies.into_iter().find(|(status, _)| *status != 200)
    });
    assert_eq!((refusal.0, &refusal.1["code"]), (429, &json!(tonic::Code::ResourceExhausted as i32)));
    assert_eq!(daemon.messages(&scope).as_array().unwrap().len(), stored);
    assert_eq!(write(sent).0, 200);
}
