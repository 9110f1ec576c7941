//! `recalld setup`, on a scratch home folder.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use serde_json::{Value, json};

use crate::{cli::Ran, harness::files, home::Home};

const SETTINGS: &str = ".claude/settings.json";

fn setup(home: &Home, arguments: &[&str]) -> Ran {
    Ran::of(home.recalld(&["setup"]).args(arguments), "")
}

fn parsed(home: &Home, name: &str) -> Value {
    serde_json::from_str(home.read(name).unwrap().trim_start_matches('\u{FEFF}')).unwrap()
}

#[test]
fn it_prints_what_it_would_write_to_a_new_home() {
    let home = Home::new();
    let [desktop, code] = ["claude-desktop", "claude-code"].map(|app| setup(&home, &[app, "--user", "ana"]).json());
    assert_eq!(files(&home.path("")), []);
    assert_eq!(desktop["mcpServers"]["recalld"]["args"], json!(["mcp", "--user=ana"]));
    for app in ["claude-desktop", "claude-code"] {
        setup(&home, &[app, "--user", "ana", "--write"]).out();
    }
    assert_eq!(parsed(&home, "claude_desktop_config.json"), desktop);
    assert_eq!(parsed(&home, SETTINGS), json!({"hooks": code["hooks"]}));
    assert_eq!(parsed(&home, ".claude.json"), json!({"mcpServers": code["mcpServers"]}));
}

#[test]
fn merging_keeps_every_byte_the_link_and_the_permissions_and_is_done_once() {
    let home = Home::new();
    let settings = "\u{FEFF}{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\
                    \t\t\"Stop\": [{\"hooks\": [{\"command\": \"say 好\"}]}]\r\n\t},\r\n\t\"a\": []\r\n}\r\n";
    let real = home.write("dotfiles/settings.json", settings);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.path(".claude"))
        .and_then(|()| symlink("../dotfiles/settings.json", home.path(SETTINGS)))
        .unwrap();
    let servers = r#"{"cut": "\ud83d", "mcpServers": {"other": {}, "recalld": {"command": "old", "env": {"A": "b"}}}}"#;
    home.write(".claude.json", servers);

    setup(&home, &["claude-code", "--write", "--user", "old"]).out();
    setup(&home, &["claude-code", "--write"]).out();
    let (once, merged) = (files(&home.path("")), fs::read_to_string(&real).unwrap());
    assert!(setup(&home, &["claude-code", "--write"]).out().starts_with("already set up"));
    assert_eq!(files(&home.path("")), once);

    let mut rest = merged.chars();
    assert!(settings.chars().all(|c| rest.any(|other| other == c)), "{merged}");
    assert!(
        !merged.replace("\r\n", "").contains('\n') && !merged.contains("  ") && !merged.contains("--user"),
        "{merged}"
    );
    assert_eq!(parsed(&home, SETTINGS)["hooks"]["Stop"].as_array().unwrap().len(), 2);
    assert!(home.path(SETTINGS).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let servers = home.read(".claude.json").unwrap();
    assert!(servers.starts_with(r#"{"cut": "\ud83d", "mcpServers": {"other": {}, "recalld": {"command": "/"#));
    assert!(servers.contains(r#""env": {"A": "b"}"#));
}

#[test]
fn a_file_that_cannot_take_the_change_stops_all_writing() {
    for (text, cause) in [
        ("{\"a\": 1,\n}", "line 2"),
        ("[]", "not a JSON object"),
        (r#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        (r#"{"mcpServers": {"recalld": {"url": "http://localhost/mcp"}}}"#, "reached by URL"),
    ] {
        let home = Home::new();
        let path = home.write(".claude.json", text);
        let error = setup(&home, &["claude-code", "--write"]).error();
        assert!(error.contains(cause) && error.contains(".claude.json"), "{error}");
        assert_eq!(files(&home.path("")), [(path, text.into())]);
    }
}

#[test]
fn a_hook_that_the_user_built_around_ours_is_left_alone() {
    let (home, hooks) = (Home::new(), json!([{"hooks": [{"command": "RECALLD_USER=ana recalld hook"}]}]));
    home.write(SETTINGS, &json!({"hooks": {"Stop": hooks}}).to_string());
    setup(&home, &["claude-code", "--write"]).out();
    assert_eq!(parsed(&home, SETTINGS)["hooks"]["Stop"], hooks);
}

#[test]
fn a_shell_reads_the_hooks_command_as_it_was_meant() {
    let (home, user) = (Home::new(), "--user=o'neil; $(echo) \"a\"");
    // Beside the program, so that a link will do.
    let folder = tempfile::Builder::new().prefix("it's $HOME ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().canonicalize().unwrap().join("recalld");
    fs::hard_link(env!("CARGO_BIN_EXE_recalld"), &program).unwrap();
    for _ in 0..2 {
        Ran::of(
            home.host(Command::new(&program)).env_clear().env("HOME", home.path("")).args([
                "setup",
                "claude-code",
                "--write",
                user,
            ]),
            "",
        )
        .out();
    }
    let groups = &parsed(&home, SETTINGS)["hooks"]["Stop"];
    assert_eq!(groups.as_array().unwrap().len(), 1);
    let script = format!("printf '%s\\n' {}", groups[0]["hooks"][0]["command"].as_str().unwrap());
    let words = Ran::of(Command::new("sh").args(["-c", &script]), "").out();
    assert_eq!(words, format!("{}\nhook\n{user}\n", program.display()));
}
