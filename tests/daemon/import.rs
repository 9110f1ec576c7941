//! `recalld import`, with a real daemon.

use std::{
    fs,
    io::{Cursor, Write},
    path::PathBuf,
    sync::Arc,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    cli::Ran,
    harness::{Daemon, new_user, recalld},
    shorthand::column,
};

/// A new user of the shared daemon, with a folder to work in.
pub struct Mover {
    pub daemon: Arc<Daemon>,
    pub id: String,
    pub folder: TempDir,
}

impl Mover {
    pub fn new() -> Self {
        Self { daemon: Daemon::shared(), id: new_user(), folder: TempDir::new().unwrap() }
    }

    pub fn run(&self, line: &str, input: &str) -> Ran {
        let mut command = recalld();
        command.args(line.split(' ')).args(["--server", &self.daemon.address, "--user", &self.id]);
        Ran::of(command.current_dir(&self.folder).env("TZ", "UTC"), input)
    }

    pub fn import(&self, text: &str) -> Value {
        self.run("import - --json", text).json()
    }

    pub fn export(&self) -> String {
        self.run("export", "").out()
    }

    pub fn scope(&self) -> Value {
        json!({"user_id": self.id})
    }

    fn said(&self) -> Vec<String> {
        column(&self.daemon.messages(&self.scope()), "content")
    }
}

fn sample(name: &str) -> String {
    fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/data/import").join(name)).unwrap()
}

#[test]
fn each_format_is_recognised_stored_with_its_times_and_not_changed_by_a_second_run() {
    for (file, format, messages, question, answer, time) in [
        ("chatgpt.json", "chatgpt", 5, "What am I allergic to?", "peanuts", "2024-03-01T09:00:00.25Z"),
        ("claude.json", "claude.ai", 3, "Do I keep bees?", "bees", "2025-02-03T10:00:00Z"),
        ("claude-code.jsonl", "claude-code", 2, "Tabs or spaces?", "tabs", "2026-02-16T18:47:50.59Z"),
        ("mem0.json", "mem0", 0, "Who lives in Lisbon?", "Lisbon", "2025-06-01T08:00:00-07:00"),
        ("mcp-memory.jsonl", "mcp-memory", 0, "Where does Ben live?", "Oslo", ""),
        ("messages.jsonl", "messages", 6, "What is my cat called?", "Miso", "2025-05-21T09:00:00Z"),
        ("tickets.csv", "csv", 3, "我们公司在哪里？", "成都", "2025-03-25T14:05:00Z"),
        ("chat.csv", "csv", 5, "Who drives a van?", "van", "2025-03-25T14:05:00Z"),
    ] {
        let user = Mover::new();
        let first = user.import(&sample(file));
        assert_eq!((&first["formats"], &first["messages"]), (&json!([format]), &json!(messages)), "{file}");
        let (before, second) = (user.export(), user.import(&sample(file)));
        assert_eq!(["messages", "memories", "updated"].map(|count| &second[count]), [0; 3], "{file}");
        assert_eq!(user.export(), before, "{file}");

        let recall = user.daemon.call("recall", json!({"scope": user.scope(), "query": question, "min_relevance": 0}));
        let hits = recall["hits"].as_array().unwrap();
        let hit = hits.iter().find(|hit| hit["content"].as_str().unwrap().contains(answer)).expect(file);
        assert!(hit["status"] == "STATUS_ACTIVE" && hit["metadata"]["source"] == format, "{hit}");
        assert!(
            time.is_empty() || hit["time"].as_str().unwrap().parse::<jiff::Timestamp>().ok() == time.parse().ok(),
            "{hit}"
        );
    }
}

#[test]
fn no_statement_of_a_graph_replaces_or_absorbs_another() {
    let user = Mover::new();
    user.import(&sample("mcp-memory.jsonl"));
    assert_eq!(column(&user.daemon.memories(&user.scope()), "id").len(), 7);
}

#[test]
fn a_zip_gives_all_of_its_conversations_and_none_of_its_uploads() {
    let (user, chatgpt) = (Mover::new(), sample("chatgpt.json"));
    let conversations: Vec<_> = chatgpt.lines().map(|line| format!("[{}]", line.trim_end_matches(','))).collect();
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("export/conversations-001.json", conversations[2].as_str()),
        ("export/conversations-000.json", &conversations[1]),
        ("export/user.json", r#"{"id": "user-1"}"#),
        ("export/file-1-upload.csv", "text\nI live on Mars."),
        ("__MACOSX/export/._conversations-000.json", "\0"),
    ] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    let zip = zip.finish().unwrap().into_inner();
    fs::write(user.folder.path().join("download"), &zip).unwrap();
    fs::write(user.folder.path().join("half"), &zip[..zip.len() / 2]).unwrap();

    assert!(user.run("import download --dry-run", "").out().starts_with("Dry run: read 5 messages"));
    assert_eq!(user.said(), [""; 0]);
    let ran = user.run("import half missing download", "");
    assert!(ran.code == Some(1) && ran.out.starts_with("Added 5 messages"), "{ran:?}");
    assert!(ran.err.contains("half: is a zip that cannot") && ran.err.contains("cannot read missing"), "{ran:?}");
    assert_eq!(user.import(&chatgpt)["messages"], 0);
}

#[test]
fn a_later_dump_adds_what_is_new_and_revives_nothing() {
    let user = Mover::new();
    let memory = |id, memory, year| json!({"id": id, "memory": memory, "created_at": format!("{year}-01-01")});
    let earlier = [memory(1, "I live in Graz.", 2020), memory(2, "I play the oboe.", 2020)];
    user.import(&json!(earlier).to_string());
    let oboe = column(&user.daemon.memories(&user.scope()), "id").remove(1);
    user.daemon.call("forget", json!({"scope": user.scope(), "ids": [oboe]}));
    let later = json!([earlier[0], earlier[1], memory(3, "I live in Lisbon.", 2024)]).to_string();
    assert_eq!([user.import(&later), user.import(&later)].map(|it| it["memories"].clone()), [1, 0]);
    assert_eq!(column(&user.daemon.memories(&user.scope()), "content"), ["I live in Lisbon."]);
}

#[test]
fn a_record_that_the_daemon_refuses_is_named_and_costs_no_other() {
    let user = Mover::new();
    user.import("ticket,id,text\nt,2,Two");
    let ran = user.run("import -", "ticket,id,text\nt,1,One\nt,2,Other\nt,3,Three,3\nt,4,Four");
    assert!(ran.code == Some(1) && ran.err.contains("2 bad records"), "{ran:?}");
    assert!(ran.err.contains("stdin, line 3: id: the session already") && ran.err.contains("line 4: has 4"), "{ran:?}");
    assert_eq!(user.said(), ["Two", "One", "Four"]);
}

#[test]
fn a_long_log_with_its_newest_rows_first_is_stored_in_order() {
    let user = Mover::new();
    let rows = (0..600).rev().map(|n| format!("\n{},{},agent,Fine.", n % 20, 1_700_000_000 + n));
    assert_eq!(user.import(&format!("session,time,role,text{}", rows.collect::<String>()))["messages"], 600);
    let times = column(&user.daemon.messages(&json!({"user_id": user.id, "session_id": "7"})), "time");
    assert!(times.len() == 30 && times.is_sorted());
}

#[test]
fn a_file_of_several_users_is_stored_only_as_a_flag_says() {
    let [user, ana, ben] = [(); 3].map(|()| Mover::new());
    let table = format!("customer_id,text\n{},Hers\n{},His", ana.id, ben.id);
    let error = user.run("import -", &table).error();
    assert!(error.contains(&ben.id) && error.contains("--only-user") && user.said().is_empty(), "{error}");
    assert!(user.run("import - --only-user nobody", &table).error().contains("nothing of the user nobody"));
    user.run(&format!("import - --only-user {}", ben.id), &table).out();
    user.run("import - --each-user", &table).out();
    assert_eq!([&user, &ana, &ben].map(Mover::said), [["His"], ["Hers"], ["His"]]);
    user.run("import - --merge-users", &table).out();
    assert_eq!(user.said(), ["His", "Hers"]);
    assert_eq!(user.daemon.messages(&user.scope())[1]["name"], ana.id);
}

#[test]
fn an_ambiguous_date_stops_its_file_until_the_order_is_given() {
    let (user, table) = (Mover::new(), "Date;Text\r\n2025-01-01;One\r\n03/04/2025 09:00;Two\r\n");
    let error = user.run("import -", table).error();
    assert!(error.contains("line 3: the date 03/04/2025") && error.contains("--date-order"), "{error}");
    assert_eq!(user.said(), [""; 0]);
    user.run("import - --date-order dmy --time-zone Asia/Shanghai", table).out();
    assert_eq!(user.daemon.messages(&user.scope())[1]["time"], "2025-04-03T09:00:00+08:00");
    assert_eq!(user.run("import - --date-order dmy --json", table).json()["messages"], 0);
}
