//! What crosses the gateway unchanged, and what never does.

use std::time::Duration;

use serde_json::json;

use super::rig::{CHAT, Rig, Wire, chat, next_chunk};
use crate::harness::{new_user, wait_for};

#[test]
fn with_no_user_every_byte_and_end_to_end_header_passes_both_ways() {
    let rig = Rig::shared();
    let body =
        br#"{ "z":1.10, "messages":[{"content":"\u0048i","role":"user"}], "seed":123456789012345678901234567890 }"#;
    let passing = [("authorization", "Bearer sk-theirs"), ("accept-encoding", "br"), ("anthropic-beta", "a,b")];
    let staying = [
        ("x-recalld-key", "ours"),
        ("x-recalld-other", "1"),
        ("connection", "x-hop"),
        ("x-hop", "1"),
        ("te", "trailers"),
    ];
    let mut caller = rig.send("POST /v1/chat/completions?beta=true", &[&passing[..], &staying].concat(), body);
    let passed = caller.call().answer("429 Too Many Requests\r\nretry-after: 7\r\nkeep-alive: timeout=5", "Slow down.");
    assert_eq!((&*passed.first_line, &*passed.body), ("POST /team/v1/chat/completions?beta=true HTTP/1.1", &body[..]));
    assert_eq!(passed.headers["content-length"], body.len().to_string());
    assert!(passing.iter().all(|(name, value)| passed.headers[*name] == *value));
    assert!(staying.iter().all(|(name, _)| !passed.headers.contains_key(*name)), "{:?}", passed.headers);
    assert!(passed.headers["host"].starts_with("127.0.0.1:"));

    let response = caller.response();
    assert_eq!((response.status(), &*response.headers["retry-after"], &*response.body), (429, "7", &b"Slow down."[..]));
    assert!(!response.headers.contains_key("keep-alive") && response.headers["content-length"] == "10");
}

#[test]
fn other_calls_and_unreadable_bodies_pass_untouched_even_with_a_user() {
    let (rig, user) = (Rig::shared(), new_user());
    rig.daemon.remember(&json!({"user_id": user}), json!({"content": "I am allergic to peanuts."}));
    let request = chat(&["Am I allergic to peanuts?"]).to_string();
    let too_many_values = request.replace(r#""role""#, &format!(r#""x":[{}0],"role""#, "0,".repeat(510_000)));
    for (line, body) in [
        ("POST /v1/chat/completions", too_many_values.as_bytes()),
        ("GET /v1/models", b""),
        ("DELETE /v1/responses/resp_1", b""),
        ("POST /v1/embeddings", br#"{"input":"Am I allergic to peanuts?"}"#),
        ("POST /v1/messages/count_tokens", request.as_bytes()),
        ("POST /v1/messages", &request.as_bytes()[..30]),
        ("POST /v1/responses", b"\x1f\x8b\xff"),
    ] {
        let mut caller = rig.send(line, &[("x-recalld-user", &user)], body);
        let passed = caller.call().answer("307 Temporary Redirect\r\nlocation: /elsewhere", "");
        assert_eq!((passed.first_line, &*passed.body), (line.replace(" /", " /team/") + " HTTP/1.1", body));
        assert_eq!(caller.response().headers["location"], "/elsewhere");
    }
}

#[test]
fn a_body_past_the_limit_flows_through_whole() {
    let (rig, user) = (Rig::shared(), new_user());
    let body = format!(r#"{{"messages":[{{"role":"user","content":"{}"}}]}}"#, "a".repeat(32 << 20));
    let chunked = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    for (header, sent) in [(("accept", "*/*"), &body), (("transfer-encoding", "chunked"), &chunked)] {
        let mut caller = rig.send(&format!("POST {CHAT}"), &[("x-recalld-user", &user), header], sent.as_bytes());
        let passed = caller.call().answer("200 OK", "{}");
        assert!(passed.body == body.as_bytes());
        assert_eq!(passed.headers.contains_key("content-length"), header.0 == "accept");
        assert_eq!(caller.response().status(), 200);
    }
}

#[test]
fn a_mistyped_call_or_a_bad_header_is_refused_and_stays_here() {
    let rig = Rig::shared();
    let (ours, long) = (json!({"scope": {"user_id": "ana"}, "messages": []}), "a".repeat(600));
    for (path, user, body, status) in [
        ("/v1/injest", "", &ours, 404),
        ("/v1/messages", "", &ours, 404),
        ("/v1/models/../../key/list", "", &json!({}), 400),
        (CHAT, &long, &chat(&["Hi"]), 400),
    ] {
        let mut caller = rig.send(&format!("POST {path}"), &[("x-recalld-user", user)], body.to_string().as_bytes());
        assert_eq!(caller.response().status(), status, "{path}");
        assert!(caller.calls.try_recv().is_err());
    }
}

#[test]
fn each_event_arrives_before_the_next_is_sent_and_the_reply_counts_from_its_last() {
    let (rig, user) = (Rig::shared(), new_user());
    let headers = [("x-recalld-user", &*user), ("accept-encoding", "gzip, br")];
    let mut caller = rig.send(&format!("POST {CHAT}"), &headers, chat(&["I keep bees."]).to_string().as_bytes());
    let mut call = caller.call();
    assert_eq!(call.request.headers["accept-encoding"], "identity");
    call.begin_stream();
    assert_eq!(Wire::head(&mut caller.connection).unwrap().headers["content-type"], "text/event-stream");
    for (text, finish_reason) in [("How ", None), ("sweet.", None), ("", Some("stop"))] {
        assert_eq!(call.stream(text, finish_reason), next_chunk(&mut caller.connection).unwrap());
    }
    assert_eq!(rig.sessions(&user), [["I keep bees.", "How sweet."]]);
}

#[test]
fn a_caller_who_leaves_ends_the_upstream_call_and_keeps_their_own_turn_if_the_reply_had_begun() {
    let (rig, user) = (Rig::shared(), new_user());
    for has_begun in [false, true] {
        let request = chat(&["I keep bees."]).to_string();
        let mut caller = rig.send(&format!("POST {CHAT}"), &[("x-recalld-user", &user)], request.as_bytes());
        let mut call = caller.call();
        if has_begun {
            call.begin_stream();
            call.stream("How ", None);
            Wire::head(&mut caller.connection).unwrap();
        }
        drop(caller);
        call.connection.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        assert_eq!(call.connection.peek(&mut [0]).unwrap(), 0);
        let expected = if has_begun { vec![["I keep bees."]] } else { vec![] };
        wait_for("the turn to be stored", || (rig.sessions(&user) == expected).then_some(()));
    }
}
