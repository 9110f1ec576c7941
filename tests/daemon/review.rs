//! The review queue through the doors and the command line.

use serde_json::{Value, json};

use crate::{
    cli::Ran,
    harness::{Daemon, new_user, recalld},
    mcp::outcome,
    shorthand::column,
};

const FACTS: [&str; 5] =
    ["I keep bees.", "My sister is a pilot.", "My car is a Volvo.", "I am allergic to latex.", "I speak Finnish."];

/// A new user, who said each of the facts long ago.
fn overdue(daemon: &Daemon) -> Value {
    let scope = json!({"user_id": new_user()});
    let memories = FACTS.map(|content| json!({"content": content, "time": "2020-01-01T00:00:00Z"}));
    daemon.call("ingest", json!({"scope": scope, "memories": memories}));
    scope
}

#[test]
fn the_command_lists_the_queue_or_takes_an_answer_to_each_item() {
    let daemon = Daemon::shared();
    let scope = overdue(&daemon);
    let review = |flags: &[&str], input| {
        let user = scope["user_id"].as_str().unwrap();
        Ran::of(recalld().args(["review", "--server", &daemon.address, "--user", user]).args(flags), input)
    };
    assert_eq!(review(&[], "n\n").out().matches("unconfirmed").count(), 5);
    let dialogue = review(&["--ask"], "what?\ny\nN\ne\nMy car is a Saab.\nf\n\nf\ny\ns\n").out();
    assert!(dialogue.contains("5 of 5") && dialogue.contains("Erased 1 memory"), "{dialogue}");
    assert_eq!(column(&daemon.memories(&scope), "content"), ["I keep bees.", "My car is a Saab.", "I speak Finnish."]);
    let left = review(&["--json"], "").json();
    assert_eq!((&left["total"], &left["items"][0]["memory"]["content"]), (&json!(1), &json!("I speak Finnish.")));
    assert!(review(&["--ask", "--days", "0"], "y\ny\ny\ny\n").out().contains("3 of 3"));
}

#[test]
fn an_agent_reviews_over_mcp() {
    let daemon = Daemon::shared();
    let url = format!("?user={}", overdue(&daemon)["user_id"].as_str().unwrap());
    let tool = |name, arguments| {
        outcome(&daemon.mcp(&url, &[], "tools/call", json!({"name": name, "arguments": arguments})).1)
    };
    let asked = tool("review", json!({})).unwrap();
    let id = asked.split(['[', ']']).nth(1).unwrap();
    assert!(asked.contains(&format!("[{id}] Is this still true? \"I keep bees.\"")), "{asked}");
    assert!(tool("answer_review", json!({"id": id})).unwrap_err().starts_with("yes: is missing"));
    assert!(tool("answer_review", json!({"id": id, "yes": false, "content": "Wasps."})).is_err());
    tool("answer_review", json!({"id": id, "yes": true})).unwrap();
    assert!(!tool("review", json!({})).unwrap().contains("bees"));
}
