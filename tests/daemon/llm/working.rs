//! The queue at work.

use std::io::Read;

use serde_json::{Value, json};

use super::rig::*;
use crate::{
    cli::Ran,
    harness::{Daemon, serve},
    shorthand::{column, new_scope},
};

#[test]
fn each_api_is_asked_in_its_own_format_and_its_tokens_are_counted() {
    for (api, path, limit, schema) in [
        (Api::Openai, "/v1/chat/completions", "max_completion_tokens", "/response_format/json_schema/schema"),
        (Api::Anthropic, "/v1/messages", "max_tokens", "/output_config/format/schema"),
    ] {
        let rig = Rig::new(api, &["--llm-idle-seconds", "0"]);
        let scope = new_scope();
        rig.daemon.say(&scope, json!([{"role": "user", "content": SAID}]));
        let call = rig.next();
        let pending = rig.daemon.call("get_pending", json!({"scope": scope, "wait_ms": 1}));
        assert_eq!((&pending["pending"]["turns"], rig.memories(&scope).len()), (&json!(1), 1));

        let request = call.answer(OK, &rig.whole(&refinement()));
        let body = request.json();
        assert_eq!(request.first_line, format!("POST {path} HTTP/1.1"));
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(request.headers.contains_key("anthropic-version"), api == Api::Anthropic);
        assert_eq!((&body["model"], &body[limit]), (&json!("mock"), &json!(4096)));
        assert_eq!(body.pointer(schema).unwrap()["required"], json!(["memories"]));
        let input = column(&body["messages"], "content").pop().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&input).unwrap()["turns"][1]["text"], SAID);

        assert_eq!((&rig.settled(&scope)["done"], rig.memories(&scope)), (&json!(true), vec![REFINED.into()]));
        assert!(rig.metrics().contains(r#"recalld_llm_tokens_total{direction="input",job="extract"} 700"#));

        rig.daemon.call("end_session", json!({"scope": scope}));
        let lines = json!({"lines": [{"sources": [1], "text": "The user is allergic to peanuts."}]});
        rig.next().answer(OK, &rig.whole(&lines.to_string()));
        rig.settled(&scope);
        let sessions = rig.daemon.call("list_sessions", json!({"scope": scope}));
        assert_eq!(sessions["sessions"][0]["text"], lines["lines"][0]["text"]);
        assert!(!rig.daemon.shows(KEY) && !rig.daemon.shows("peanuts"));
    }
}

#[test]
fn a_job_in_flight_survives_kill_9_and_the_cap_does_too() {
    // More than either try costs, and less than both.
    let mut rig = Rig::new(Api::Openai, &["--llm-daily-tokens", "1200"]);
    let scope = rig.begin();
    let _unanswered = rig.next();
    rig.daemon.restart();
    rig.next().answer(OK, &rig.whole(&refinement()));
    assert_eq!(rig.settled(&scope)["done"], true);
    rig.daemon.restart();
    let memories = rig.daemon.memories(&scope);
    assert_eq!((column(&memories, "content"), &memories[0]["revision"]), (vec![REFINED.into()], &json!(2)));

    let pending = rig.settled(&rig.begin());
    assert_eq!((&pending["llm"], &pending["turns"]), (&json!("LLM_STATE_CAPPED"), &json!(1)));
    assert!(rig.calls.try_recv().is_err());
}

#[test]
fn a_forget_ends_the_request_in_flight_and_its_text_is_not_sent_again() {
    let rig = Rig::new(Api::Anthropic, &[]);
    let scope = new_scope();
    let turns = json!([{"id": "m1", "role": "user", "content": SAID}, {"role": "user", "content": "I keep bees."}]);
    rig.daemon.say(&scope, turns);
    rig.daemon.call("refine", json!({"scope": scope}));
    let mut first = rig.next();
    rig.daemon.call("forget", json!({"scope": scope, "message_ids": ["m1"]}));
    assert!(!matches!(first.connection.read(&mut [0]), Ok(1)));

    let again = String::from_utf8(rig.next().answer(OK, &rig.whole(&refinement())).body).unwrap();
    assert!(again.contains("bees") && !again.contains("peanuts"));
    assert_eq!((&rig.settled(&scope)["done"], rig.memories(&scope)), (&json!(true), vec!["I keep bees.".into()]));
}

#[test]
fn background_ingests_need_no_llm_and_survive_kill_9_in_every_tenant() {
    let mut daemon = Daemon::start();
    let (scope, key) = (new_scope(), format!("Bearer {}", daemon.new_key("acme", "write")));
    let call = |daemon: &Daemon, call, request| daemon.grpc_with(&[("authorization", &key)], call, request).unwrap();
    let turns = Vec::from_iter((0..40).map(|n| json!({"role": "user", "content": format!("Is {n} a prime?")})));
    assert_eq!(
        call(&daemon, "ingest", json!({"scope": scope, "messages": turns, "background": true}))["deferred"],
        true
    );
    daemon.restart();
    let pending = call(&daemon, "get_pending", json!({"scope": scope, "wait_ms": 120_000}))["pending"].take();
    assert_eq!((&pending["done"], &pending["llm"]), (&json!(true), &json!("LLM_STATE_OFF")));
    assert_eq!(column(&call(&daemon, "list_messages", json!({"scope": scope}))["messages"], "content").len(), 40);
}

#[test]
fn half_a_configuration_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, named) in [(["--llm-model", "mock"], "--llm-api"), (["--llm-api", "openai"], "--llm-model")] {
        assert!(Ran::of(serve(folder.path()).args(flags), "").error().contains(named));
    }
}
