//! The listings, page by page.

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, new_user},
    shorthand::{column, new_scope, with},
};

const FACTS: [&str; 7] = [
    "I keep bees.",
    "My sister is a pilot.",
    "I am allergic to latex.",
    "The office closes at six.",
    "I speak Finnish.",
    "My car is a Volvo.",
    "I collect stamps.",
];

/// After the first page, its last entry and the next one are forgotten, and one more is written.
fn page_through(
    call: &str,
    key: &str,
    field: &str,
    write: impl Fn(&str) -> Value,
    erase: impl Fn(&Value, &str) -> Value,
) {
    let (daemon, user) = (Daemon::shared(), json!({"user_id": new_user()}));
    let send = |call, mut request: Value| {
        request["scope"] = with(request.get("scope").unwrap_or(&user), user.clone());
        daemon.call(call, request)
    };
    let names: Vec<_> = FACTS.iter().zip(1..).map(|(fact, n)| format!("{n}. {fact}")).collect();
    let ids: Vec<_> = names[..6].iter().map(|name| send("ingest", write(name))["changes"][0]["id"].clone()).collect();
    let request = json!({"scope": user, "page_size": 2});
    assert_eq!(column(&daemon.all(call, key, request.clone()).into(), field), names[..6], "{call}");

    let first = daemon.call(call, request.clone());
    assert_eq!(column(&first[key], field), names[..2], "{call}");
    for n in [1, 2] {
        send("forget", erase(&ids[n], &names[n]));
    }
    send("ingest", write(&names[6]));
    let rest = daemon.all(call, key, with(&request, json!({"page_token": first["next_page_token"]})));
    assert_eq!(column(&rest.into(), field), names[3..], "{call}");
}

#[test]
fn writes_and_forgets_between_pages_neither_skip_nor_repeat_an_entry() {
    let _held = Daemon::shared();
    let said = |text: &str, scope| json!({"scope": scope, "messages": [{"role": "assistant", "content": text}]});
    let by_id = |id: &Value, _: &str| json!({"ids": [id]});
    page_through("list", "memories", "content", |text| json!({"memories": [{"content": text}]}), by_id);
    page_through("list_messages", "messages", "content", |text| said(text, json!({})), by_id);
    for (call, key, field, entire) in [
        ("list_sessions", "sessions", "session_id", "ENTIRE_SESSION"),
        ("list_projects", "projects", "project", "ENTIRE_PROJECT"),
    ] {
        let erase = |_: &Value, name: &str| json!({"scope": {field: name}, "entire": entire});
        page_through(call, key, "id", |name| said("Hello.", json!({field: name})), erase);
    }
}

#[test]
fn users_are_listed_once_each_though_some_are_forgotten_between_pages() {
    let daemon = Daemon::start();
    let mut users = ["*", "a", "a/b", "A", "安娜", "a b"];
    for user in users {
        daemon.remember(&json!({"user_id": user}), json!({"content": "I keep bees."}));
    }
    daemon.call("recall", json!({"scope": {"user_id": "only asked"}, "query": "bees"}));
    let listed = daemon.all("list_users", "user_ids", json!({"page_size": 2}));
    let mut sorted: Vec<_> = listed.iter().map(|user| user.as_str().unwrap()).collect();
    sorted.sort();
    users.sort();
    assert_eq!(sorted, users);

    let token = daemon.call("list_users", json!({"page_size": 2}))["next_page_token"].clone();
    for user in &listed[1..3] {
        daemon.call("forget", json!({"scope": {"user_id": user}, "entire": "ENTIRE_USER"}));
    }
    assert_eq!(daemon.all("list_users", "user_ids", json!({"page_size": 2, "page_token": token})), listed[3..]);
}

#[test]
fn pages_of_huge_messages_fit_a_grpc_clients_default_limit() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let content = "The nightly job ran to its end, and wrote no warning to the log.\n".repeat(24_000);
    let ids = ["a", "b", "c"];
    assert!(ids.len() * content.len() > 4 << 20);
    daemon.say(&scope, ids.map(|id| json!({"id": id, "role": "tool", "content": content})).into());
    let (mut listed, mut request) = (Vec::new(), json!({"scope": scope}));
    while request["page_token"] != "" {
        let page = daemon.grpc("list_messages", request.clone()).unwrap();
        assert!(column(&page["messages"], "content").iter().all(|whole| *whole == content));
        listed.extend(column(&page["messages"], "message_id"));
        request["page_token"] = page["next_page_token"].clone();
    }
    assert_eq!(listed, ids);
}

#[test]
fn a_listing_can_be_searched_reversed_and_counted() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let memories = FACTS.map(|content| json!({"content": content, "pinned": content.contains("bees")}));
    daemon.call("ingest", json!({"scope": scope, "memories": memories}));
    daemon
        .say(&scope, json!(["ÉCOLE 在杭州", "Hello."].map(|content| json!({"role": "assistant", "content": content}))));
    let request = |fields| with(&json!({"scope": scope, "page_size": 2, "newest_first": true, "count": true}), fields);
    let found = |call, key, fields| column(&daemon.all(call, key, request(fields)).into(), "content");
    assert!(found("list", "memories", json!({})).iter().eq(FACTS.iter().rev()));
    assert_eq!(found("list", "memories", json!({"containing": " IS  my"})), [FACTS[5], FACTS[1]]);
    assert_eq!(found("list", "memories", json!({"pinned": true})), [FACTS[0]]);
    assert_eq!(found("list_messages", "messages", json!({"containing": "杭州 école"})), ["ÉCOLE 在杭州"]);
    for (containing, total) in [("", 7), ("Volvo", 1), (".*", 0)] {
        assert_eq!(daemon.call("list", request(json!({"containing": containing})))["total"], total);
    }
    assert_eq!(daemon.post("list", request(json!({"containing": "a ".repeat(300)}))).1["field"], "containing");
}
