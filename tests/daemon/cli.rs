//! The client commands, as a user types them.

use std::{
    io::{Seek, Write},
    net::TcpListener,
    process::{Command, Stdio},
    sync::Arc,
};

use serde_json::{Value, json};

use crate::harness::{Daemon, new_user, recalld};

/// What a command printed, and its exit status.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
        let output = command.env("NO_COLOR", "1").stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn out(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.out()).unwrap()
    }

    /// The error of a command that must fail.
    #[track_caller]
    pub fn error(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)) && self.out.is_empty(), "{self:?}");
        self.err
    }
}

struct User {
    daemon: Arc<Daemon>,
    id: String,
}

impl User {
    fn new() -> Self {
        Self { daemon: Daemon::shared(), id: new_user() }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = recalld();
        command.args(line.split(' ')).args(["--server", &self.daemon.address, "--user", &self.id]);
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line), "")
    }

    fn remember(&self, words: &str) -> String {
        self.run(&format!("remember --json {words}")).json()["changes"][0]["id"].as_str().unwrap().to_owned()
    }

    fn ingest(&self, field: &str, items: Value) {
        self.daemon.call("ingest", json!({"scope": {"user_id": self.id, "session_id": "s1"}, field: items}));
    }
}

#[test]
fn a_memory_is_stored_found_reworded_and_erased() {
    let user = User::new();
    let id = user.remember("My cat is called Miso.");
    let found = user.run("recall what is my cat called --min-relevance 0").out();
    assert!(found.contains(&format!("{id}  My cat is called Miso.")), "{found}");
    assert!(user.run("recall my cat --min-relevance 0 --context").out().starts_with("<past_memory>"));

    user.run(&format!("update {id} My cat is called Tofu. --pin")).out();
    assert!(user.run("list").out().contains("pinned"));
    let memory = &user.run(&format!("update {id} --unpin --json")).json()["memory"];
    assert_eq!((&memory["content"], &memory["pinned"]), (&json!("My cat is called Tofu."), &json!(false)));

    assert!(user.run(&format!("forget {id} --dry-run")).out().contains("Tofu"));
    assert_eq!(user.run(&format!("forget {id}")).out(), "Erased 1 memory and 0 messages.\n");
    assert_eq!(user.run("list --status all").out(), "");
}

#[test]
fn archived_memories_and_other_projects_are_shown_on_request() {
    let user = User::new();
    let (archived, elsewhere) =
        (user.remember("I play the oboe."), user.remember("We deploy on Tuesdays. --project p"));
    user.run(&format!("update {archived} --archive")).out();
    assert_eq!(user.run("list").out() + &user.run("recall oboe --min-relevance 0").out(), "");
    assert!(user.run("list --status pending,archived").out().contains(&archived));
    assert!(user.run("recall oboe --min-relevance 0 --archived").out().contains(&archived));
    assert!(user.run("recall deploy --min-relevance 0 --all-projects").out().contains(&elsewhere));
    user.run(&format!("update {archived} --restore")).out();
    assert!(user.run("list").out().contains(&archived));
}

#[test]
fn as_of_takes_a_day() {
    let user = User::new();
    user.ingest("memories", json!([{"content": "I live in Berlin.", "time": "2020-06-15T12:00:00Z"}]));
    assert_eq!(user.run("recall Berlin --min-relevance 0 --as-of 2020-06-13").out(), "");
    assert!(user.run("recall Berlin --min-relevance 0 --as-of 2020-06-17").out().contains("Berlin"));
    assert!(user.run("recall Berlin --as-of June").error().contains("2026-03-01"));
}

#[test]
fn a_listing_holds_every_page() {
    let user = User::new();
    user.ingest("messages", (0..1001).map(|n| json!({"role": "assistant", "content": n.to_string()})).collect());
    let listed = user.run("list --messages --json").json();
    assert_eq!((&listed["messages"][1000]["content"], &listed["next_page_token"]), (&json!("1000"), &json!("")));
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let user = User::new();
    let text = "My motto is \u{1b}[2Jcarpe\r\u{9b}31m diem\u{7f} \u{202e}always\u{7}.";
    Ran::of(&mut user.command("remember -"), &format!("\u{FEFF}{text}\r\n")).out();
    let recall = "recall motto --min-relevance 0";
    for line in ["list", "list --json", recall, "doctor motto", "forget --entire user --dry-run"] {
        let shown = user.run(line).out();
        assert!(shown.contains("[2Jcarpe"), "{line}: {shown:?}");
        assert!(!shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{line}: {shown:?}");
    }
    assert_eq!(user.run("list --json").json()["memories"][0]["content"], text);
}

#[test]
fn an_entire_scope_is_erased_only_with_a_yes() {
    let user = User::new();
    let (kept, doomed) = (user.remember("I play the oboe."), user.remember("We deploy on Tuesdays. --project p"));
    let refusal = Ran::of(&mut user.command("forget --entire project --project p"), "y\n").error();
    assert!(refusal.contains("1 memory") && refusal.contains("--yes"), "{refusal}");
    assert!(user.run("forget --entire project --yes").error().contains("--project"));
    user.run("forget --entire user --project p --yes").error();
    assert!(user.run("list --project p").out().contains(&doomed));

    user.run("forget --entire project --project p --yes").out();
    let left = user.run("list --project p").out();
    assert!(left.contains(&kept) && !left.contains(&doomed), "{left}");
}

#[test]
fn the_doctor_says_why_nothing_was_found() {
    let user = User::new();
    assert!(user.run("doctor").out().contains("Nothing is stored for this user"));
    user.remember("I play the oboe.");
    let query = "doctor why do geysers erupt";
    let (shown, found) = (user.run(query).out(), user.run(&format!("{query} --json")).json());
    assert!(shown.contains("1 active memory") && shown.contains("I play the oboe."), "{shown}");
    let is_cut = found["hits"][0]["relevance"].as_f64() < found["min_relevance"].as_f64();
    assert_eq!(shown.contains("below the cut,"), is_cut, "{shown}");
}

#[test]
fn an_error_is_the_daemons_own_message() {
    let user = User::new();
    let (_, refusal) = user.daemon.post("recall", json!({"scope": {"user_id": user.id}, "query": "a", "limit": 999}));
    assert_eq!(
        user.run("recall a --limit 999").error(),
        format!("recalld: {}\n", refusal["message"].as_str().unwrap())
    );
}

#[test]
fn with_no_daemon_the_error_says_how_to_start_one() {
    // The port of a connected socket stays ours, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let error = Ran::of(recalld().args(["list", "--user", "ana", "--server", &address]), "").error();
    assert!(error.contains(&address) && error.contains("recalld serve"), "{error}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let user = User::new();
    user.remember("I play the oboe.");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = user.command("list").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
