//! `recalld hook`, as Claude Code runs it.

use std::{
    fs,
    io::Write,
    net::TcpListener,
    process::{Command, Stdio},
    sync::Arc,
};

use serde_json::{Value, json};

use crate::{
    cli::Ran,
    harness::{Daemon, new_user, wait_for},
    home::Home,
    shorthand::{column, with},
};

const PATIENT: &str = "--timeout-ms=600000";

struct Editor {
    home: Home,
    daemon: Arc<Daemon>,
    user: String,
}

fn turn(role: &str, id: &str, text: &str) -> String {
    let line = json!({"type": role, "uuid": id, "timestamp": "2026-02-16T18:47:50Z", "message": {"content": text}});
    format!("{line}\n")
}

fn event(home: &Home, name: &str, session: &str, fields: Value) -> String {
    let transcript = home.path(format!("{session}.jsonl"));
    let common =
        json!({"hook_event_name": name, "session_id": session, "transcript_path": transcript, "cwd": home.path("")});
    with(&common, fields).to_string()
}

impl Editor {
    fn new() -> Self {
        Self { home: Home::new(), daemon: Daemon::shared(), user: new_user() }
    }

    /// The context that the hook adds.
    #[track_caller]
    fn hook(&self, name: &str, session: &str, fields: Value) -> String {
        let flags = ["hook", PATIENT, "--no-start", "--server", &self.daemon.address, "--user", &self.user];
        let ran = Ran::of(&mut self.home.recalld(&flags), &event(&self.home, name, session, fields));
        assert_eq!(ran.err, "", "{:?}", self.home.read("daemon.log"));
        if ran.out.is_empty() {
            return ran.out();
        }
        let output = &ran.json()["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], name);
        output["additionalContext"].as_str().unwrap().into()
    }

    fn append(&self, session: &str, text: &str) {
        let file = fs::File::options().create(true).append(true).open(self.home.path(format!("{session}.jsonl")));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn stored(&self, field: &str) -> Vec<String> {
        let request = json!({"scope": {"user_id": self.user}, "filter": {"all_projects": true}, "page_size": 1000});
        column(&self.daemon.call("list_messages", request)["messages"], field)
    }
}

#[test]
fn what_was_said_in_one_session_is_context_in_the_next_and_after_compaction() {
    let editor = Editor::new();
    assert_eq!(editor.hook("SessionStart", "s1", json!({"source": "startup"})), "");
    editor.append(
        "s1",
        &(turn("user", "u1", "Remember that I'm allergic to peanuts.") + &turn("assistant", "a1", "OK.")),
    );
    assert_eq!(editor.hook("Stop", "s1", json!({})), "");
    assert!(editor.hook("SessionStart", "s2", json!({"source": "startup"})).contains("peanuts"));

    let ask = |session| editor.hook("UserPromptSubmit", session, json!({"prompt": "What am I allergic to?"}));
    let context = ask("s2");
    assert!(context.contains("peanuts") && context.ends_with("</past_memory>"), "{context}");
    assert_eq!(ask("s1"), "");
    editor.hook("SessionStart", "s1", json!({"source": "compact"}));
    assert!(ask("s1").contains("peanuts"));

    editor.append("s2", &(turn("user", "u2", &context) + &turn("user", "u3", &format!("{context}\nThanks."))));
    editor.hook("Stop", "s2", json!({}));
    assert_eq!(editor.stored("content"), ["Remember that I'm allergic to peanuts.", "OK.", "Thanks."]);
}

#[test]
fn a_sessions_own_turns_do_not_crowd_out_an_earlier_one() {
    let (editor, asked) = (Editor::new(), "Which port does the staging database listen on?");
    editor.append("s1", &turn("assistant", "a", "The staging database listens on port 6543."));
    editor.append(
        "s2",
        &String::from_iter((0..20).map(|n| turn("assistant", &format!("a{n}"), &format!("{n}. {asked}")))),
    );
    for session in ["s1", "s2"] {
        editor.hook("Stop", session, json!({}));
    }
    let context = editor.hook("UserPromptSubmit", "s2", json!({"prompt": asked}));
    assert!(context.contains("6543") && !context.contains(asked), "{context}");

    let request = json!({"scope": {"user_id": editor.user}, "query": asked, "exclude_ids": ["a0"]});
    assert!(editor.daemon.grpc("recall", request).unwrap_err().message().starts_with("exclude_ids[0]: "));
}

#[test]
fn a_forked_session_stores_only_its_own_turns_and_so_undoes_no_forget() {
    let editor = Editor::new();
    let (scope, copied) = (json!({"user_id": editor.user}), turn("user", "u1", "I'm allergic to peanuts."));
    editor.append("s1", &copied);
    editor.hook("Stop", "s1", json!({}));
    editor.daemon.call("forget", json!({"scope": scope, "ids": editor.stored("id")}));
    editor.append("s2", &(copied.clone() + &turn("user", "u2", "Try another way.")));
    editor.hook("Stop", "s2", json!({}));
    assert_eq!(editor.stored("content"), ["Try another way."]);

    let other = Editor { user: new_user(), ..editor };
    other.hook("Stop", "s1", json!({}));
    assert_eq!(other.stored("message_id"), ["u1"]);
}

#[test]
fn an_erased_session_stays_so_though_a_hook_that_has_lost_its_place_sends_it_again() {
    let editor = Editor::new();
    let (said, later) = (turn("user", "u1", "I'm allergic to peanuts."), turn("user", "u2", "Go on."));
    editor.append("s1", &said);
    editor.hook("Stop", "s1", json!({}));
    editor
        .daemon
        .call("forget", json!({"scope": {"user_id": editor.user, "session_id": "s1"}, "entire": "ENTIRE_SESSION"}));
    let elsewhere = Editor { home: Home::new(), ..editor };
    elsewhere.append("s1", &(said + &later));
    elsewhere.hook("Stop", "s1", json!({}));
    assert_eq!(elsewhere.stored("content"), ["Go on."]);
}

#[test]
fn each_stop_reads_on_from_the_last_and_a_replay_adds_nothing() {
    let (editor, half_written) = (Editor::new(), turn("user", "u2", "Second."));
    let (padding, path) =
        (format!("{}\n", json!({"type": "progress", "data": "x".repeat(2000)})), editor.home.path("s.jsonl"));
    editor.append("s", &[&turn("user", "u1", "First."), "damaged\n", &padding, &half_written[..20]].concat());
    editor.hook("Stop", "s", json!({}));
    assert_eq!(editor.stored("message_id"), ["u1"]);

    // A turn that appears behind the cursor would be stored only if the file were read again.
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("u1", "u0")).unwrap();
    editor.append("s", &half_written[20..]);
    editor.hook("Stop", "s", json!({}));
    assert_eq!(editor.stored("message_id"), ["u1", "u2"]);

    fs::write(&path, [turn("user", "u1", "Reworded."), half_written, turn("user", "u3", "Third.")].concat()).unwrap();
    editor.hook("Stop", "s", json!({}));
    assert_eq!(editor.stored("content"), ["First.", "Second.", "Third."]);
    assert!(editor.stored("time").iter().all(|time| time.starts_with("2026-02-1")));
}

#[test]
fn a_reply_that_is_written_after_the_stop_is_stored_once_and_the_end_clears_the_board() {
    let editor = Editor::new();
    let scope = json!({"user_id": editor.user, "session_id": "s"});
    editor.daemon.remember(&scope, json!({"content": "Write the tests.", "section": "SECTION_TODO"}));
    editor.append("s", &turn("user", "u1", "Hello."));
    editor.hook("Stop", "s", json!({"last_assistant_message": "Hi."}));
    editor.append("s", &turn("assistant", "a1", "Hi."));
    editor.hook("SessionEnd", "s", json!({"reason": "other"}));
    assert_eq!(editor.stored("content"), ["Hello.", "Hi."]);
    assert_eq!(editor.daemon.call("get_board", json!({"scope": scope}))["todos"], json!([]));
}

#[test]
fn a_repository_is_one_project_from_any_of_its_folders_and_its_namesake_is_another() {
    let editor = Editor::new();
    let git = |arguments: &str| {
        let mut git = editor.home.host(Command::new("git"));
        Ran::of(git.args(["-c", "user.name=a", "-c", "user.email=a@a.test"]).args(arguments.split(' ')), "").out();
    };
    for repository in ["a/shop", "b/shop", "c/shop", "c/clone"] {
        git(&format!("init {repository}"));
    }
    git("-C a/shop commit --allow-empty -m first");
    git("-C a/shop worktree add ../../tree");
    git("-C c/shop remote add origin https://ana:token@example.com/acme/shop.git");
    git("-C c/clone remote add origin git@example.com:acme/shop");
    editor.home.write("tree/src/lib.rs", "");
    let project = |folder: &str| {
        let session = new_user();
        editor.append(&session, &turn("user", &session, "Hello."));
        editor.hook("Stop", &session, json!({"cwd": editor.home.path(folder)}));
        editor.stored("project").pop().unwrap()
    };
    let shop = project("a/shop");
    assert!(shop.starts_with("shop-") && project("tree/src") == shop && project("b/shop") != shop);
    assert_eq!([project("c/shop"), project("c/clone")], ["example.com/acme/shop"; 2]);
    git("-C a/shop remote add origin git@example.com:acme/new");
    assert_eq!(project("a/shop"), shop);
}

#[test]
fn it_succeeds_and_prints_nothing_whatever_goes_wrong() {
    let (home, silent) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (silent, socket) = (silent.local_addr().unwrap().to_string(), home.socket());
    let prompt = event(&home, "UserPromptSubmit", "s", json!({"prompt": "Hello."}));
    for (server, flag, input) in [
        (socket.as_str(), "--no-such-flag", prompt.as_str()),
        (&socket, "--timeout-ms=soon", &prompt),
        (&socket, "--user= ", &prompt),
        ("nowhere", PATIENT, &prompt),
        (&socket, PATIENT, &prompt),
        (&silent, "--timeout-ms=200", &prompt),
        (&socket, PATIENT, ""),
        (&socket, PATIENT, "[1, 2"),
        (&socket, PATIENT, &event(&home, "SessionEnd", "s", json!({"transcript_path": "/"}))),
    ] {
        let ran = Ran::of(&mut home.recalld(&["hook", "--no-start", "--server", server, flag]), input);
        assert!(!ran.err.is_empty() && ran.out().is_empty(), "{server} {flag} {input}");
    }
    let mut waiting = home.recalld(&["hook", "--server", &socket, "--timeout-ms=100"]);
    let mut waiting = waiting.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert!(wait_for("it to give up on an open stdin", || waiting.try_wait().unwrap()).success());
}

#[test]
fn a_stop_starts_the_daemon_and_a_briefing_that_was_missed_comes_with_the_next_prompt() {
    let home = Home::new();
    let hook = |flag, event: String| {
        Ran::of(&mut home.recalld(&["hook", "--server", &home.socket(), PATIENT, flag]), &event).out()
    };
    assert_eq!(hook("--no-start", event(&home, "SessionStart", "s2", json!({}))), "");
    home.write("s1.jsonl", &turn("user", "u1", "Remember that I'm allergic to peanuts."));
    hook("--project=", event(&home, "Stop", "s1", json!({})));
    let prompt =
        || hook("--no-start", event(&home, "UserPromptSubmit", "s2", json!({"prompt": "Fix the failing build."})));
    assert!(prompt().contains("peanuts"));
    assert_eq!(prompt(), "");
}
