//! Every call, through every door, with every kind of key.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use pbjson_types::FileDescriptorSet;
use prost::Message;
use recalld::proto::DESCRIPTORS;
use serde_json::{Value, json};
use tonic::Code;

use crate::{
    harness::Daemon,
    mcp::outcome,
    shorthand::{column, with},
};

/// In all that the owner stores, and in no request of the table.
const SECRET: &str = "Zebedee";
const QUESTION: &str = "What is my tortoise called?";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Needs {
    /// The right `read`, and the owner's reply has the secret.
    Reveals,
    Read,
    Write,
    Admin,
    Operator,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Door {
    Json,
    Grpc,
    Mcp,
}

fn scope() -> Value {
    json!({"user_id": "ana", "session_id": "s1"})
}

/// Each call, with a request that reaches the owner's data, of which `id` is a memory.
fn table(id: &Value) -> Vec<(&'static str, Needs, Value)> {
    use Needs::*;
    let (ana, asking) = (json!({"scope": {"user_id": "ana"}}), |fields| with(&json!({"scope": scope()}), fields));
    let ingest = asking(json!({"memories": [{"content": "My tortoise is called Shelly."}]}));
    let time = "2026-01-01T00:00:00Z";
    let exported = json!({
        "id": "0123456789", "message_id": "m", "role": "user", "content": "Hi", "time": time, "recorded_at": time,
    });
    vec![
        ("recall", Reveals, asking(json!({"query": QUESTION}))),
        ("recall_stream", Reveals, json!([{"open": {"scope": scope()}}, {"text": QUESTION}])),
        ("get_context", Reveals, asking(json!({"query": QUESTION}))),
        ("diagnose", Reveals, asking(json!({"query": QUESTION}))),
        ("check_reply", Read, asking(json!({"reply": "As you told me, your tortoise is called Shelly."}))),
        ("mask", Read, json!({"texts": ["Hello."]})),
        ("get", Reveals, asking(json!({"id": id}))),
        ("history", Reveals, asking(json!({"id": id}))),
        ("list", Reveals, ana.clone()),
        ("list_messages", Reveals, ana.clone()),
        ("list_sessions", Reveals, ana.clone()),
        ("list_projects", Reveals, ana.clone()),
        ("list_users", Admin, json!({})),
        ("backup", Operator, json!([{}])),
        ("get_board", Reveals, asking(json!({}))),
        ("get_profile", Reveals, ana.clone()),
        ("review", Reveals, asking(json!({"unconfirmed_days": 0}))),
        ("get_overview", Read, ana.clone()),
        ("get_access", Read, json!({})),
        ("get_settings", Read, ana.clone()),
        ("export", Reveals, ana.clone()),
        ("import", Write, with(&ana, json!({"records": [{"message": exported}]}))),
        ("get_pending", Read, ana.clone()),
        ("refine", Write, ana.clone()),
        ("ingest", Write, ingest.clone()),
        ("bulk_ingest", Write, json!([{"ingest": ingest}])),
        ("update", Write, asking(json!({"id": id, "content": "I have no pet."}))),
        ("confirm", Write, asking(json!({"id": id, "yes": false}))),
        ("answer_review", Write, asking(json!({"id": id, "yes": false}))),
        ("end_session", Write, asking(json!({}))),
        ("update_settings", Write, with(&ana, json!({"settings": {"max_memories": 1}}))),
        ("upkeep", Write, ana.clone()),
        ("forget", Write, asking(json!({"ids": [id]}))),
        ("forget", Write, with(&ana, json!({"entire": "ENTIRE_USER"}))),
    ]
}

/// The same for each MCP tool.
fn tools(id: &Value) -> Vec<(&'static str, Needs, Value)> {
    vec![
        ("recall", Needs::Reveals, json!({"query": QUESTION})),
        ("list", Needs::Reveals, json!({})),
        ("remember", Needs::Write, json!({"content": "My tortoise is called Shelly."})),
        ("update", Needs::Write, json!({"id": id, "content": "I have no pet."})),
        ("confirm", Needs::Write, json!({"id": id, "yes": false})),
        ("review", Needs::Read, json!({})),
        ("answer_review", Needs::Write, json!({"id": id, "yes": false})),
        ("forget", Needs::Write, json!({"ids": [id]})),
    ]
}

fn ask(daemon: &Daemon, door: Door, key: Option<&str>, call: &str, request: &Value) -> Result<Value, (Code, String)> {
    let bearer = key.map(|key| format!("Bearer {key}"));
    let headers = Vec::from_iter(bearer.as_deref().map(|bearer| ("authorization", bearer)));
    match door {
        Door::Grpc => daemon.grpc_with(&headers, call, request.clone()).map_err(|it| (it.code(), it.message().into())),
        Door::Mcp => match daemon.mcp("?user=ana", &headers, "tools/call", json!({"name": call, "arguments": request}))
        {
            // A tool's error has words, and no code.
            (200, reply) => outcome(&reply).map(Value::from).map_err(|text| match text {
                _ if text.contains("needs an API key with the right") => (Code::PermissionDenied, text),
                _ if text.contains("Take the id from") => (Code::NotFound, text),
                _ => (Code::Unknown, text),
            }),
            (_, error) => Err((Code::from(error["code"].as_i64().unwrap() as i32), error.to_string())),
        },
        Door::Json => match daemon.http("POST", &format!("/v1/{call}"), &headers, request.to_string().as_bytes()) {
            Ok((200, reply)) => Ok(reply),
            refusal => {
                let (_, error) = refusal.unwrap();
                Err((Code::from(error["code"].as_i64().unwrap() as i32), error.to_string()))
            }
        },
    }
}

/// Stores the secret in every kind of place, and gives the id of a memory.
fn fill(daemon: &Daemon, key: &str) -> Value {
    let ingest = |request| ask(daemon, Door::Json, Some(key), "ingest", &request).unwrap();
    let said = json!([{"role": "user", "content": format!("Hello from {SECRET}!")}]);
    ingest(json!({"scope": {"user_id": SECRET}, "messages": said}));
    ingest(json!({"scope": {"user_id": "ana", "project": SECRET}, "messages": said}));
    ingest(json!({"scope": {"user_id": "ana", "session_id": SECRET}, "messages": said}));
    ingest(json!({"scope": scope(), "memories": [{"content": format!("Weigh {SECRET}."), "section": "SECTION_TODO"}]}));
    let fact = json!({"scope": scope(), "memories": [{"content": format!("My tortoise is called {SECRET}.")}]});
    ingest(fact)["changes"][0]["id"].clone()
}

#[test]
fn the_table_has_every_call_in_the_schema() {
    let files = FileDescriptorSet::decode(DESCRIPTORS).unwrap().file;
    let methods = files.iter().flat_map(|file| &file.service).flat_map(|service| &service.method);
    let listed = BTreeSet::from_iter(table(&Value::Null).into_iter().map(|(call, ..)| call.to_owned()));
    assert_eq!(listed, methods.map(|method| method.name().to_snake_case()).collect());
}

#[test]
fn no_key_a_wrong_key_a_weak_key_and_another_tenants_key_get_nothing() {
    let daemon = Daemon::start();
    let [owner, writer, reader, revoked] = ["admin", "write", "read", "admin"].map(|it| daemon.new_key("acme", it));
    let (neighbour, wrong) = (daemon.new_key("acme/", "admin"), format!("rcld_{}", "0".repeat(64)));
    let operator = daemon.new_key("elsewhere", "operator");
    daemon.key_command(&["revoke", &revoked]).out();
    let id = fill(&daemon, &owner);
    let held = || {
        let listings = ["list", "list_messages", "get_board", "get_settings"];
        listings.map(|call| ask(&daemon, Door::Json, Some(&owner), call, &json!({"scope": scope()})).unwrap())
    };
    let rows = || table(&id).into_iter().flat_map(|row| [(Door::Grpc, row.clone()), (Door::Json, row)]);
    // A stream has no JSON door.
    let rows = || rows().filter(|(door, (.., request))| *door == Door::Grpc || !request.is_array());
    let rows = || rows().chain(tools(&id).into_iter().map(|row| (Door::Mcp, row)));
    let (_, listed) = daemon.mcp("", &[("x-recalld-key", &reader)], "tools/list", json!({}));
    let listed = BTreeSet::from_iter(column(&listed["result"]["tools"], "name"));
    assert_eq!(listed, tools(&id).into_iter().map(|(tool, ..)| tool.to_owned()).collect());

    for (door, (call, needs, request)) in rows().filter(|(_, (_, needs, _))| *needs != Needs::Write) {
        let key = match needs {
            Needs::Admin => &owner,
            Needs::Operator => &operator,
            _ => &reader,
        };
        let reply = ask(&daemon, door, Some(key), call, &request).unwrap_or_else(|error| panic!("{call}: {error:?}"));
        assert!(needs == Needs::Read || reply.to_string().contains(SECRET), "{door:?} {call}: {reply}");
    }

    let before = held();
    for (door, (call, needs, request)) in rows() {
        let code = |key| ask(&daemon, door, key, call, &request).map_err(|(code, _)| code);
        for key in [None, Some(""), Some(wrong.as_str()), Some(revoked.as_str())] {
            assert_eq!(code(key), Err(Code::Unauthenticated), "{door:?} {call} {key:?}");
        }
        let too_weak = match needs {
            Needs::Reveals | Needs::Read => vec![],
            Needs::Write => vec![&reader],
            Needs::Admin => vec![&reader, &writer],
            Needs::Operator => vec![&reader, &writer, &owner, &neighbour],
        };
        for key in too_weak {
            assert_eq!(code(Some(key)), Err(Code::PermissionDenied), "{door:?} {call}");
        }
        if needs == Needs::Operator {
            continue;
        }
        let outcome = ask(&daemon, door, Some(&neighbour), call, &request);
        assert!(matches!(outcome, Ok(_) | Err((Code::NotFound, _))), "{door:?} {call}: {outcome:?}");
        assert!(!format!("{outcome:?}").contains(SECRET), "{door:?} {call}: {outcome:?}");
    }
    assert_eq!(held(), before);

    for (key, status) in [("", 401), (wrong.as_str(), 401), (&writer, 403), (&owner, 200)] {
        assert_eq!(daemon.http("GET", "/metrics", &[("x-recalld-key", key)], b"").unwrap().0, status);
    }
    assert_eq!(daemon.http("POST", "/v1/ingest", &[], &vec![b' '; 20 << 20]).unwrap().0, 401);
    for probe in ["/livez", "/readyz"] {
        assert_eq!(daemon.http("GET", probe, &[("host", "10.1.2.3:7707")], b"").unwrap().0, 200);
    }
}
