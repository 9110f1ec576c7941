//! An LLM that fails. The local result stands, and the caller can see why.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use super::rig::*;

fn fails_in_every_way(api: Api) {
    let rig = Rig::new(api, &[]);
    let (good, quoting) = (refinement(), format!(r#"{{"error": {{"message": "{SAID} {KEY}"}}}}"#));
    let soon = |status| format!("{status} No\r\nconnection: close\r\nretry-after: 0");
    let unsound = good.replace(r#""id":2"#, r#""id":1"#);
    for (head, body, tries, reason) in [
        (soon(429), quoting.clone(), 5, "HTTP 429"),
        (soon(500), quoting.clone(), 5, "HTTP 500"),
        (soon(529), quoting.clone(), 5, "HTTP 529"),
        (soon(401), quoting.clone(), 1, "RECALLD_LLM_KEY"),
        (soon(307) + "\r\nlocation: /elsewhere", String::new(), 1, "redirects are not followed"),
        (OK.into(), rig.response(&good, ["length", "max_tokens"]), 3, "cut short"),
        (OK.into(), rig.response(&good, ["refusal", "refusal"]), 3, "refused"),
        (OK.into(), rig.response(&good, ["content_filter", "refusal"]), 3, "refused"),
        (OK.into(), rig.whole(&good[..40]), 3, "schema"),
        (OK.into(), rig.whole(r#"{"memories": [{"content": 7}]}"#), 3, "schema"),
        (OK.into(), "<html>".into(), 3, "schema"),
        (OK.into(), rig.whole(&(good.clone() + &" ".repeat(1 << 20))), 3, "too large"),
        (OK.into(), rig.whole(&unsound), 1, "not believed"),
    ] {
        let scope = rig.begin();
        for _ in 0..tries {
            // The daemon may hang up before it has read it all.
            drop(write!(rig.next().connection, "HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()));
        }
        let pending = rig.settled(&scope);
        assert!(
            pending["done"] == true && pending["failures"][0]["reason"].as_str().unwrap().contains(reason),
            "{pending}"
        );
        assert_eq!(pending["failures"][0]["ids"][0], rig.daemon.messages(&scope)[0]["id"]);
        assert!(rig.calls.try_recv().is_err() && rig.daemon.memories(&scope)[0]["revision"] == 1, "{reason}");
    }
    assert!(rig.metrics().contains(r#"recalld_llm_given_up_total{job="extract"} 13"#));
    assert!(!rig.daemon.shows(KEY) && !rig.daemon.shows("peanuts"));
}

#[test]
fn each_failure_of_openais_api_is_given_up_after_its_tries() {
    fails_in_every_way(Api::Openai);
}

#[test]
fn each_failure_of_anthropics_api_is_given_up_after_its_tries() {
    fails_in_every_way(Api::Anthropic);
}

#[test]
fn a_timeout_and_a_broken_connection_are_tried_again() {
    let rig = Rig::new(Api::Anthropic, &["--llm-timeout-seconds", "3"]);
    let (slow, _unanswered) = (rig.begin(), rig.next());
    let cut_off = rig.begin();
    drop(rig.next());
    for _ in 0..2 {
        rig.next().answer(OK, &rig.whole(&refinement()));
    }
    for scope in [slow, cut_off] {
        assert!(rig.settled(&scope)["done"] == true && rig.memories(&scope) == [REFINED]);
    }
    assert!(["timeout", "unreachable"].iter().all(|outcome| rig.metrics().contains(outcome)));
}

#[test]
fn retry_after_holds_back_every_user_and_requests_take_turns() {
    let rig = Rig::new(Api::Openai, &["--llm-concurrency", "1"]);
    let (scopes, first) = ([rig.begin(), rig.begin()], rig.next());
    assert!(rig.calls.try_recv().is_err());
    let refused_at = Instant::now();
    first.answer("429 No\r\nconnection: close\r\nretry-after: 2", "");
    for _ in &scopes {
        let call = rig.next();
        assert!(refused_at.elapsed() >= Duration::from_secs(2));
        call.answer(OK, &rig.whole(&refinement()));
    }
    for scope in &scopes {
        assert!(rig.settled(scope)["done"] == true && rig.memories(scope) == [REFINED]);
    }
}
