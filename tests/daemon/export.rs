//! `recalld export`, and importing what it wrote.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    import::Mover,
    shorthand::{column, with},
};

/// A user who has something of every kind.
fn lived_in() -> Mover {
    let user = Mover::new();
    let call = |call, fields| user.daemon.call(call, with(&json!({"scope": user.scope()}), fields));
    let work = with(&user.scope(), json!({"project": "atlas", "session_id": "s1"}));
    call(
        "update_settings",
        json!({"settings": {"confirm_categories": ["CATEGORY_CONSTRAINT"], "time_zone": "Asia/Shanghai"}}),
    );
    let said =
        |time, content| json!({"role": "user", "time": time, "content": content, "metadata": {"a": "1", "b": "2"}});
    let turns = [
        said("2024-01-01T09:00:00-05:00", "I live in Graz. I play the oboe. What time is it?"),
        said("2025-01-01T09:00:00Z", "I moved to Lisbon. I'm allergic to peanuts."),
    ];
    user.daemon.say(&with(&user.scope(), json!({"session_id": "s0"})), json!(turns));
    user.daemon.say(&work, json!([{"role": "assistant", "name": "Bot", "content": "第一行。\n\t第二行\u{202E}"}]));
    user.daemon.remember(&work, json!({"content": "Write the changelog.", "section": "SECTION_TODO"}));
    let cat = user.daemon.remember(&user.scope(), json!({"content": "My cat is called Miso.", "pinned": true}));
    call("update", json!({"id": cat, "content": "My cat is called Mochi."}));
    let listed = user.daemon.memories(&user.scope());
    let oboe = column(&listed, "content").iter().position(|it| it.contains("oboe")).unwrap();
    call("forget", json!({"ids": [listed[oboe]["id"]]}));
    call("recall", json!({"query": "What is my cat called?"}));
    user
}

fn records(export: &str) -> Vec<Value> {
    export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn an_export_imports_as_another_user_without_loss_and_only_once() {
    let (user, copy) = (lived_in(), Mover::new());
    user.run("export -o all.jsonl", "").out();
    let export = fs::read_to_string(user.folder.path().join("all.jsonl")).unwrap();
    let parts =
        ["SUPERSEDED", "PENDING", "SECTION_TODO", "Miso", "digests\":[", "\"use_count\":1", "\"redacted\":true"];
    assert!(parts.iter().all(|part| export.contains(part)) && !export.contains("oboe"), "{export}");

    assert_eq!(copy.import(&export)["messages"], 3);
    assert_eq!(copy.import(&export)["messages"], 0);
    assert_eq!(copy.export().replace(&copy.id, &user.id), export);
    let [original, imported] = [&user, &copy].map(|it| {
        let statuses = ["STATUS_ACTIVE", "STATUS_PENDING", "STATUS_SUPERSEDED"];
        let listed = it.daemon.all("list", "memories", json!({"scope": it.scope(), "statuses": statuses}));
        let recalled = it.daemon.call("recall", json!({"scope": it.scope(), "query": "Where do I live?", "limit": 1}));
        (listed, recalled["context"].clone())
    });
    assert_eq!(imported, original);
    assert!(!user.run("export --no-digests", "").out().contains("digests\":["));
}

#[test]
fn a_damaged_or_newer_export_is_named_as_such() {
    let (export, user) = (lived_in().export(), Mover::new());
    let error = user.run("import -", &export.replacen("\"version\":1", "\"version\":2", 1)).error();
    assert!(error.contains("header.version: is 2"), "{error}");
    assert!(user.run("import - --project p", &export).error().contains("leave out --project"));
    assert!(user.run("export --project p", "").error().contains("whole user"));

    let edited = export.replace("What time is it?", "What?").replace("{\"end\":{}}", "");
    let ran = user.run("import -", &edited);
    assert!(ran.err.contains("message.passages: do not fit") && ran.err.contains("cut short"), "{ran:?}");
    assert!(ran.code == Some(1) && ran.out.starts_with("Added 2 messages"), "{ran:?}");
}

#[test]
fn no_edit_of_its_records_breaks_the_user_who_imports_them() {
    fn edit(json: &mut Value, ids: &[Value], random: &mut Rng) {
        match json {
            Value::Array(values) if random.u8(..30) == 0 => values.reverse(),
            Value::Array(values) => values.iter_mut().for_each(|value| edit(value, ids, random)),
            Value::Object(fields) => {
                for (field, value) in fields {
                    let is_link = ["superseded_by", "doubts"].contains(&field.as_str()) || ids.contains(value);
                    match value {
                        _ if is_link && random.u8(..5) == 0 => value.clone_from(random.choice(ids).unwrap()),
                        Value::Number(_) if random.u8(..30) == 0 => *value = random.choice([0, 2, u32::MAX]).into(),
                        Value::String(_) if random.u8(..90) == 0 => *value = Value::Null,
                        _ => edit(value, ids, random),
                    }
                }
            }
            _ => {}
        }
    }
    let (original, mut random) = (lived_in(), Rng::with_seed(1));
    let records = json!(records(&original.export())[1..]);
    let items =
        records.as_array().unwrap().iter().flat_map(|record| [&record["memory"]["id"], &record["message"]["id"]]);
    let ids: Vec<_> = items.filter(|id| id.is_string()).cloned().collect();
    for _ in 0..15 {
        let (user, mut records) = (Mover::new(), records.clone());
        edit(&mut records, &ids, &mut random);
        let post = |call, fields| user.daemon.post(call, with(&json!({"scope": user.scope()}), fields)).0;
        assert_eq!(post("import", json!({"records": records})), 200);
        assert_eq!(post("get_context", json!({"query": "Where do I live?"})), 200, "{records}");
        assert_eq!(post("upkeep", json!({})), 200, "{records}");
        for id in &ids {
            let calls = [
                ("history", json!({"id": id})),
                ("confirm", json!({"id": id, "yes": false})),
                ("forget", json!({"ids": [id]})),
            ];
            assert!(calls.into_iter().all(|(call, fields)| post(call, fields) < 500), "{records}");
        }
    }
}

#[test]
fn markdown_has_every_part_and_users_text_stays_text() {
    let user = lived_in();
    let scope = with(&user.scope(), json!({"project": "<b>", "session_id": "a\n# b"}));
    user.daemon.remember(&scope, json!({"content": "1. See ![x](http://a.test/x)\n# Owned"}));
    user.daemon.say(&scope, json!([{"role": "assistant", "name": "*me*", "content": "```\n# Owned\n<script>"}]));
    user.run("export -o all.md", "").out();
    let markdown = fs::read_to_string(user.folder.path().join("all.md")).unwrap();
    for part in [
        "- Time zone: Asia/Shanghai\n",
        "### Superseded memories\n\n- I live in Graz.\n",
        "  - Source (session s0, 2024-01-01T09:00:00-05:00): I live in Graz.\n",
        "): My cat is called Miso.\n",
        "#### Board\n\n- Write the changelog.\n",
        "\n## Project \\<b\\>\n",
        "\n### Session a \\# b\n",
        "\n- 1\\. See !\\[x\\](http\\://a.test/x) \\# Owned\n",
        "**assistant** (\\*me\\*, ",
        "\n````text\n```\n# Owned\n<script>\n````\n",
    ] {
        assert!(markdown.contains(part), "{part} is not in:\n{markdown}");
    }
    assert!(!markdown.contains('\u{202E}'));
}

#[test]
fn a_key_that_may_only_read_is_given_no_digests() {
    let daemon = crate::harness::Daemon::start();
    let [writer, reader] = ["write", "read"].map(|right| format!("Bearer {}", daemon.new_key("acme", right)));
    let call = |key: &str, call, fields| {
        daemon.grpc_with(&[("authorization", key)], call, with(&json!({"scope": {"user_id": "ana"}}), fields)).unwrap()
    };
    call(&writer, "ingest", json!({"memories": [{"id": "1", "content": "I keep bees."}]}));
    for (key, keys) in [(&writer, 1), (&reader, 0)] {
        let records = &call(key, "export", json!({}))["records"];
        assert_eq!(records[1]["account"]["digest_keys"].as_array().unwrap().len(), keys);
        assert_eq!([records[0]["header"]["digests_omitted"] == true, records[2]["digests"].is_null()], [keys == 0; 2]);
    }
}

#[test]
fn a_summary_and_a_profile_go_in_and_out_as_lines_and_as_markdown() {
    let (user, copy) = (Mover::new(), Mover::new());
    user.daemon
        .say(&with(&user.scope(), json!({"session_id": "s1"})), json!([{"role": "user", "content": "I keep bees."}]));
    let mut lines = records(&user.run("export", "").out());
    let hash = format!("{:016x}", u64::from_le_bytes(blake3::hash(b"I keep bees.").as_bytes().as_chunks().0[0]));
    let line = |kind: &str, content| {
        let id = lines.iter().find_map(|line| line[kind]["id"].as_str());
        json!({"content": content, "grounds": [{"id": id, "hash": hash}]})
    };
    let (summed, time) = (line("message", "The user *keeps* bees."), "2026-01-01T00:00:00Z");
    let portrayed = with(&line("memory", "I am a beekeeper."), json!({"aspect": "ASPECT_BACKGROUND"}));
    let notes = [
        json!({"summary": {"session_id": "s1", "lines": [summed], "written_at": time}}),
        json!({"profile": {"lines": [portrayed], "written_at": time}}),
        json!({"summary": {"session_id": "s2", "lines": [summed], "written_at": time}}),
        json!({"summary": {"session_id": "s1", "lines": [{"content": "It rests on nothing."}]}}),
    ];
    lines.splice(lines.len() - 1..lines.len() - 1, notes);
    let ran = copy.run("import -", &String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
    assert!(ran.err.contains("another session") && ran.err.contains("grounds: is missing"), "{ran:?}");

    let (export, again) = (copy.run("export", "").out(), Mover::new());
    again.run("import -", &export).out();
    assert_eq!(records(&again.run("export", "").out())[1..], records(&export)[1..]);
    let markdown = again.run("export --format markdown", "").out();
    assert!(markdown.contains("LLM\n\n- I am a beekeeper.") && markdown.contains(r"- The user \*keeps\* bees."));
}
