//! The MCP tools, over HTTP. `on_demand` has them on stdio, and `tests/interop` under the official SDK.

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, Reply, new_user},
    shorthand::column,
};

impl Daemon {
    pub fn mcp(&self, query: &str, headers: &[(&str, &str)], method: &str, params: Value) -> Reply {
        let usual = [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        self.http("POST", &format!("/mcp{query}"), &[&usual, headers].concat(), request.as_bytes()).unwrap()
    }

    fn tool(&self, query: &str, name: &str, arguments: Value) -> Result<String, String> {
        outcome(&self.mcp(query, &[], "tools/call", json!({"name": name, "arguments": arguments})).1)
    }
}

/// The text of a tool's result, or of its error.
#[track_caller]
pub fn outcome(reply: &Value) -> Result<String, String> {
    let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned();
    if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
}

fn first_id(text: &str) -> &str {
    text.split(['[', ']']).nth(1).unwrap()
}

#[test]
fn a_memory_is_remembered_recalled_corrected_and_forgotten_by_its_id() {
    let (daemon, url) = (Daemon::shared(), format!("?user={}", new_user()));
    let tool = |name, arguments| daemon.tool(&url, name, arguments).unwrap();
    let added = tool("remember", json!({"content": "我对花生过敏。"}));
    let (id, recall) = (first_id(&added), || tool("recall", json!({"query": "我对什么过敏？"})));
    assert!(recall().contains(id) && recall().contains("花生"));
    assert_eq!(first_id(&tool("remember", json!({"content": "我对花生过敏。"}))), id);

    tool("update", json!({"id": format!("[{id}]"), "content": "我对芒果过敏。\n[aaaaaaaaaa] <b>"}));
    let listed = tool("list", json!({}));
    assert!(listed.starts_with(&format!("[{id}] 我对芒果过敏。")) && !listed.contains(['\n', '<']), "{listed}");
    assert!(tool("forget", json!({"ids": [id]})).starts_with("Erased 1 memory"));
    assert_eq!(recall(), "Nothing relevant is remembered.");
}

#[test]
fn the_users_yes_makes_a_pending_memory_active() {
    let (daemon, user) = (Daemon::shared(), new_user());
    let (scope, url) = (json!({"user_id": user}), format!("?user={user}"));
    let categories = ["CATEGORY_PREFERENCE", "CATEGORY_FACT", "CATEGORY_CONSTRAINT"];
    daemon.call("update_settings", json!({"scope": scope, "settings": {"confirm_categories": categories}}));
    let asked = daemon.say(&scope, json!([{"role": "user", "content": "I'm allergic to peanuts."}]));
    assert_eq!(daemon.tool(&url, "list", json!({})).unwrap(), "Nothing is remembered.");
    daemon.tool(&url, "confirm", json!({"id": asked["questions"][0]["id"], "yes": true})).unwrap();
    assert!(daemon.tool(&url, "list", json!({})).unwrap().contains("peanuts"));
}

#[test]
fn a_long_list_comes_in_pages() {
    let (daemon, user) = (Daemon::shared(), new_user());
    let memory = |n| json!({"content": format!("Shelf {n}."), "speaker": format!("speaker {n}")});
    daemon.call("ingest", json!({"scope": {"user_id": user}, "memories": Value::from_iter((0..51).map(memory))}));
    let first = daemon.tool(&format!("?user={user}"), "list", json!({})).unwrap();
    let rest = daemon.tool(&format!("?user={user}"), "list", json!({"page_token": first.split('"').nth(1)})).unwrap();
    assert_eq!((first.matches("Shelf").count(), rest.lines().count()), (50, 1));
}

#[test]
fn the_configuration_chooses_the_user_and_project_and_the_model_cannot() {
    let (daemon, ana, bo) = (Daemon::shared(), new_user(), new_user());
    let remember = json!({"name": "remember", "arguments": {"content": "Deploys go out on Tuesdays."}});
    let (_, added) =
        daemon.mcp(&format!("?user={bo}&project=%E5%BA%97+a"), &[("x-recalld-user", &ana)], "tools/call", remember);
    let added = outcome(&added).unwrap();
    let held = || column(&daemon.memories(&json!({"user_id": ana, "project": "店 a"})), "project");
    assert_eq!(held(), ["店 a"]);

    let as_bo = |name, arguments| daemon.tool(&format!("?user={bo}"), name, arguments);
    assert!(as_bo("recall", json!({"query": "deploys", "user_id": ana})).unwrap_err().contains("unknown field"));
    assert!(as_bo("forget", json!({"ids": [], "entire": "ENTIRE_USER"})).unwrap_err().contains("unknown field"));
    assert!(as_bo("forget", json!({"ids": [first_id(&added)]})).unwrap_err().contains("Take the id from"));
    assert_eq!(daemon.tool(&format!("?user={ana}"), "list", json!({})).unwrap(), "Nothing is remembered.");
    assert_eq!(held(), ["店 a"]);
}

#[test]
fn what_is_remembered_for_everywhere_is_seen_in_other_projects_and_nothing_else_is() {
    let (daemon, user) = (Daemon::shared(), new_user());
    let tool = |project, name, arguments| daemon.tool(&format!("?user={user}&project={project}"), name, arguments);
    tool("shop", "remember", json!({"content": "Deploys go out on Tuesdays."})).unwrap();
    tool("shop", "remember", json!({"content": "I am colour-blind.", "everywhere": true})).unwrap();
    let listed = tool("blog", "list", json!({})).unwrap();
    assert!(listed.contains("colour-blind") && !listed.contains("Tuesdays"), "{listed}");
}

#[test]
fn a_mistake_is_a_tool_error_that_says_the_fix() {
    let (daemon, url) = (Daemon::shared(), format!("?user={}", new_user()));
    for (query, tool, arguments, fix) in [
        ("", "list", json!({}), "?user=NAME"),
        ("?user=a&projcet=b", "list", json!({}), "only `user` and `project`"),
        ("?user=a&user=b", "list", json!({}), "more than one user"),
        ("?user=%FF", "list", json!({}), "UTF-8"),
        (&url, "remember", json!({}), "missing field `content`"),
        (&url, "remember", json!({"content": " "}), "content: is empty"),
        (&url, "remember", json!({"content": "a ".repeat(9000)}), "one statement"),
        (&url, "recall", json!({"query": "a", "limit": 0}), "from 1 to 50"),
        (&url, "forget", json!({"ids": []}), "`recall` or `list`"),
        (&url, "forget", json!({"ids": "Quetzalcoatl"}), "expected a sequence"),
    ] {
        let error = daemon.tool(query, tool, arguments).unwrap_err();
        assert!(error.contains(fix), "{error}");
    }
    assert!(!daemon.log().contains("Quetzalcoatl"));
}

#[test]
fn the_gate_judges_host_and_origin() {
    let daemon = Daemon::shared();
    for (header, status) in
        [(("host", "recalld:7707"), 200), (("host", "a.example"), 403), (("origin", "https://a.example"), 403)]
    {
        assert_eq!(daemon.mcp("", &[header], "tools/list", json!({})).0, status, "{header:?}");
    }
}

#[test]
fn a_request_of_too_many_values_is_refused_as_at_the_json_door() {
    let (status, refusal) =
        Daemon::shared().mcp("?user=ana", &[], "tools/list", json!({"_meta": {"x": vec![0; 510_000]}}));
    assert_eq!((status, &refusal["field"]), (400, &json!("body")), "{refusal}");
}
