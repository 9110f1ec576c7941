//! Bad input: each gets its status, names its field, and writes nothing.

use recalld_core::limits::{self, Limit};
use serde_json::{Map, Value, json};
use tonic::Code;
use tonic_types::StatusExt;

use crate::{
    harness::Daemon,
    shorthand::{column, new_scope, with},
};

/// A call, the fields that it has besides a good scope, and the field to be blamed.
type Case = (&'static str, Value, &'static str);

/// A user with one message, `m1`, and one memory.
struct Fixture {
    daemon: std::sync::Arc<Daemon>,
    scope: Value,
    id: Value,
}

impl Fixture {
    fn new() -> Self {
        let (daemon, scope) = (Daemon::shared(), new_scope());
        daemon.say(&scope, json!([{"id": "m1", "role": "assistant", "content": "Hello."}]));
        Self { id: daemon.remember(&scope, json!({"content": "I keep bees."})), daemon, scope }
    }

    fn held(&self) -> [Value; 3] {
        let settings = self.daemon.call("get_settings", json!({"scope": self.scope}));
        [self.daemon.memories(&self.scope), self.daemon.messages(&self.scope), settings]
    }

    /// Gives the error's message.
    #[track_caller]
    fn refused_in_json(&self, (call, fields, field): &Case, expected: u16) -> String {
        let before = self.held();
        let (status, reply) = self.daemon.post(call, with(&json!({"scope": self.scope}), fields.clone()));
        assert_eq!((status, &reply["field"]), (expected, &json!(field)), "{call}: {reply}");
        assert_eq!(self.held(), before, "{call}: {field}");
        let message = reply["message"].as_str().unwrap();
        assert!(message.starts_with(&format!("{field}: ")), "{message}");
        message.to_owned()
    }

    #[track_caller]
    fn refused_by_both_doors(&self, case: &Case, http: u16, code: Code) -> String {
        let (message, before) = (self.refused_in_json(case, http), self.held());
        let status = self.daemon.grpc(case.0, with(&json!({"scope": self.scope}), case.1.clone())).unwrap_err();
        assert_eq!((status.code(), status.message()), (code, message.as_str()));
        assert_eq!(status.get_details_error_info().unwrap().metadata["field"], case.2);
        assert_eq!(self.held(), before);
        message
    }
}

/// An ingest whose second message has these fields. Its first message and its memory are good, and must not be kept.
fn message(fields: Value) -> Value {
    let good = json!({"role": "user", "content": "I play the oboe."});
    json!({"messages": [good, with(&good, fields)], "memories": [{"content": "I speak Finnish."}]})
}

fn memory(fields: Value) -> Value {
    with(&message(json!({})), json!({"memories": [with(&json!({"content": "I speak Finnish."}), fields)]}))
}

#[test]
fn a_field_that_breaks_a_rule_is_named_by_both_doors() {
    let user = Fixture::new();
    let id = &user.id;
    let cases = [
        ("ingest", json!({"scope": {}}), "scope.user_id"),
        ("list", json!({"scope": {"user_id": "a", "project": " "}}), "scope.project"),
        ("ingest", message(json!({"role": ""})), "messages[1].role"),
        ("ingest", message(json!({"time": "yesterday"})), "messages[1].time"),
        ("ingest", message(json!({"time": "2026-03-01T09:00:00"})), "messages[1].time"),
        ("ingest", message(json!({"time": "2026-02-30T09:00:00Z"})), "messages[1].time"),
        ("ingest", message(json!({"time": "2026-03-01T09:00:00+25:00"})), "messages[1].time"),
        ("ingest", message(json!({"time": "-000001-03-01T09:00:00Z"})), "messages[1].time"),
        ("ingest", message(json!({"blocks": [{"type": "text"}]})), "messages[1].blocks[0]"),
        ("ingest", with(&message(json!({})), json!({"time_zone": "Mars/Olympus"})), "time_zone"),
        ("ingest", memory(json!({"content": " "})), "memories[0].content"),
        ("ingest", memory(json!({"importance": 6})), "memories[0].importance"),
        ("ingest", memory(json!({"slot": {"subject": "sister"}})), "memories[0].slot.attribute"),
        ("ingest", memory(json!({"expires_at": "soon"})), "memories[0].expires_at"),
        ("recall", json!({"query": " "}), "query"),
        ("recall", json!({"query": "bees", "min_relevance": 1.5}), "min_relevance"),
        ("recall", json!({"query": "bees", "as_of": "2026"}), "as_of"),
        ("recall", json!({"query": "bees", "filter": {"since": "May"}}), "filter.since"),
        ("list", json!({"page_token": "not a token"}), "page_token"),
        ("list", json!({"statuses": ["STATUS_UNSPECIFIED"]}), "statuses"),
        ("update", json!({"id": id}), "update_mask"),
        ("update", json!({"id": id, "pinned": true, "update_mask": "pinned,colour"}), "update_mask"),
        ("update", json!({"id": id, "update_mask": "content"}), "content"),
        ("update", json!({"id": id, "pinned": true, "status": "STATUS_SUPERSEDED"}), "status"),
        ("forget", json!({}), "ids"),
        ("forget", json!({"message_ids": ["m1", ""]}), "message_ids[1]"),
        ("forget", json!({"entire": "ENTIRE_USER"}), "entire"),
        ("forget", json!({"entire": "ENTIRE_PROJECT"}), "entire"),
        ("forget", json!({"entire": "ENTIRE_SESSION", "ids": [id]}), "entire"),
    ];
    for case in &cases {
        user.refused_by_both_doors(case, 400, Code::InvalidArgument);
    }
    let sessionless = json!({"scope": {"user_id": user.scope["user_id"]}});
    let cases = [
        ("confirm", json!({"id": id}), "yes"),
        ("confirm", json!({"id": id, "yes": true}), "id"),
        ("end_session", sessionless.clone(), "scope.session_id"),
        ("get_board", sessionless, "scope.session_id"),
        ("update_settings", json!({"settings": {"max_memories": 1, "time_zone": "Mars"}}), "settings.time_zone"),
    ];
    for case in &cases {
        user.refused_in_json(case, 400);
    }
}

#[test]
fn unknown_taken_and_stale_ids_have_statuses_of_their_own() {
    let (user, other) = (Fixture::new(), Fixture::new());
    let others = other.held();
    let cases = [
        ("get", json!({"id": other.id}), "id"),
        ("history", json!({"id": other.id}), "id"),
        ("update", json!({"id": other.id, "pinned": true}), "id"),
        ("forget", json!({"ids": [user.id, other.id]}), "ids[1]"),
        ("forget", json!({"message_ids": ["m1", "m2"]}), "message_ids[1]"),
    ];
    for case in &cases {
        user.refused_by_both_doors(case, 404, Code::NotFound);
    }
    assert_eq!(other.held(), others);
    user.refused_by_both_doors(&("ingest", message(json!({"id": "m1"})), "messages[1].id"), 409, Code::AlreadyExists);
    let stale = json!({"id": user.id, "pinned": true, "expected_revision": 99});
    user.refused_by_both_doors(&("update", stale, "expected_revision"), 409, Code::Aborted);
}

#[test]
fn json_of_the_wrong_shape_is_explained_without_being_quoted() {
    let user = Fixture::new();
    let cases = [
        (("ingest", json!({"memories": ["I play the oboe."]}), "memories[0]"), "expected an object"),
        (("ingest", json!({"messages": "I play the oboe."}), "messages"), "expected a list"),
        (("ingest", message(json!({"contnet": "oboe"})), "messages[1].contnet"), "`content`"),
        (("ingest", json!({"messages": [{"role": "assistant", "text": "oboe"}]}), "messages[0].text"), "`content`"),
        (("ingest", message(json!({"metadata": {"n": 3}})), "messages[1].metadata.n"), "expected a string"),
        (("ingest", memory(json!({"category": "oboe"})), "memories[0].category"), "CATEGORY_FACT"),
        (("ingest", memory(json!({"category": 99})), "memories[0].category"), "; expected one of"),
        (("forget", json!({"entire": "ENTIRE_SESSION", "dryrun": true}), "dryrun"), "`dry_run`"),
        (("recall", json!({"query": "bees", "limit": -1}), "limit"), "number"),
        (("recall", json!({"query": "bees", "limit": "oboe"}), "limit"), "number"),
        (("recall", json!({"query": "bees", "min_relevance": "NaN"}), "min_relevance"), "from 0 to 1"),
    ];
    for (case, fix) in &cases {
        let message = user.refused_in_json(case, 400);
        assert!(message.contains(fix) && !message.contains("oboe"), "{message}");
    }
    for body in [&b"{\"scope\": "[..], b"\xFF\xFE{}", b"7", &[b'['; 100_000]] {
        let (status, reply) = user.daemon.http("POST", "/v1/ingest", &[], body).unwrap();
        assert_eq!((status, &reply["field"]), (400, &json!("body")), "{reply}");
    }
}

#[test]
fn each_limit_is_stated_when_it_is_just_passed() {
    let user = Fixture::new();
    let text = |limit: Limit| "x".repeat(limit.max + 1);
    let many = |entry: Value| vec![entry; limits::BATCH.max + 1];
    let labels: Map<_, _> = (0..=limits::METADATA_ENTRIES.max).map(|n| (n.to_string(), json!(""))).collect();
    let cases = [
        (limits::MESSAGE, ("ingest", message(json!({"content": text(limits::MESSAGE)})), "messages[1].content")),
        (limits::MEMORY, ("ingest", memory(json!({"content": text(limits::MEMORY)})), "memories[0].content")),
        (limits::MEMORY, ("update", json!({"id": user.id, "content": text(limits::MEMORY)}), "content")),
        (limits::QUERY, ("recall", json!({"query": text(limits::QUERY)}), "query")),
        (limits::BATCH, ("ingest", json!({"messages": many(json!({"role": "user", "content": "Hi."}))}), "messages")),
        (limits::BATCH, ("ingest", json!({"memories": many(json!({"content": "Hi."}))}), "memories")),
        (limits::BATCH, ("forget", json!({"ids": many(user.id.clone())}), "ids")),
        (limits::BATCH, ("forget", json!({"message_ids": many(json!("m1"))}), "message_ids")),
        (limits::NAME, ("list", json!({"scope": {"user_id": text(limits::NAME)}}), "scope.user_id")),
        (limits::NAME, ("ingest", message(json!({"id": text(limits::NAME)})), "messages[1].id")),
        (limits::NAME, ("ingest", message(json!({"name": text(limits::NAME)})), "messages[1].name")),
        (limits::METADATA_ENTRIES, ("ingest", message(json!({"metadata": labels})), "messages[1].metadata")),
        (
            limits::METADATA,
            ("ingest", memory(json!({"metadata": {"": text(limits::METADATA)}})), "memories[0].metadata"),
        ),
        (limits::HITS, ("recall", json!({"query": "bees", "limit": limits::HITS.max + 1}), "limit")),
        (limits::PAGE, ("list", json!({"page_size": limits::PAGE.max + 1}), "page_size")),
    ];
    for (limit, case) in &cases {
        let message = user.refused_by_both_doors(case, 400, Code::InvalidArgument);
        assert!(message.contains(&format!("limit of {};", limit.max)), "{message}");
    }

    let (huge, limit) = (message(json!({"content": text(limits::REQUEST)})), limits::REQUEST.max.to_string());
    assert!(user.refused_in_json(&("ingest", huge.clone(), "body"), 400).contains(&limit));
    let status = user.daemon.grpc("ingest", huge).unwrap_err();
    assert!(status.code() == Code::OutOfRange && status.message().contains(&limit), "{status}");
}

#[test]
fn values_at_their_limits_are_accepted() {
    let daemon = Daemon::shared();
    let name = "x".repeat(limits::NAME.max);
    let scope = with(&new_scope(), json!({"project": name, "session_id": name}));
    let metadata = json!({"": "x".repeat(limits::METADATA.max)});
    daemon.remember(&scope, json!({"content": "bee ".repeat(limits::MEMORY.max / 4), "metadata": metadata}));
    let query = "bee ".repeat(limits::QUERY.max / 4);
    let found =
        daemon.call("recall", json!({"scope": scope, "query": query, "limit": limits::HITS.max, "min_relevance": 0}));
    assert_eq!(found["hits"][0]["metadata"], metadata);
}

#[test]
fn a_pasted_megabyte_of_log_is_stored_whole_and_searched() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    // Repeated passages are embedded once, which keeps this quick.
    let noise = "2026-03-01 09:00:00 INFO worker polled the queue and found no job\n".repeat(8000);
    let log = format!("{noise}2026-03-01 09:00:01 ERROR the invoice printer ran out of toner\n{noise}");
    assert!(log.len() > 1_000_000);
    daemon.say(&scope, json!([{"role": "user", "content": log}]));
    let found = daemon.call("recall", json!({"scope": scope, "query": "What went wrong with the invoice printer?"}));
    let hit = found["hits"][0]["content"].as_str().unwrap();
    assert!(hit.contains("toner") && hit.len() < 10_000);
    assert!(column(&daemon.messages(&scope), "content") == [log]);
}

#[test]
fn a_request_of_too_many_values_is_refused_at_both_doors_but_punctuation_in_text_is_no_value() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let request = json!({"scope": scope, "ids": vec!["ab"; 510_000]});
    let (status, refusal) = daemon.post("forget", request.clone());
    assert!(status == 400 && refusal["message"].as_str().unwrap().contains("values"), "{refusal}");
    assert!(daemon.grpc("forget", request).unwrap_err().message().contains("values"));

    let (_, refusal) = daemon.post("forget", json!({"scope": scope, "ids": ["\",{[".repeat(300_000)]}));
    assert_eq!(refusal["field"], "ids[0]");
}
