//! `--store`, as an operator uses it.

use std::{fs, path::Path, process::Command};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    backups::{back_up, restore},
    cli::Ran,
    cluster::{Cluster, PASSWORD},
    harness::{Daemon, recalld, wait_for},
    shorthand::{column, new_scope},
    starting::{OTHER_MODEL, with_other_fit},
};

fn on(url: &str, arguments: &[&str]) -> Command {
    let mut command = recalld();
    command.args(arguments).args(["--store", url]);
    command
}

fn restore_into(url: &str, flags: &[&str], file: &Path) -> Ran {
    Ran::of(on(url, &["restore"]).args(flags).arg(file).arg("--data-dir").arg(file.with_extension("none")), "")
}

fn assert_shut_out(daemon: &Daemon) {
    assert!(!wait_for("the daemon to exit", || daemon.exit_status()).success());
    assert!(daemon.log().contains("replaced the store"));
}

#[test]
fn the_url_comes_from_a_flag_a_variable_or_the_file_and_its_password_is_never_shown() {
    let (url, folder) = (Cluster::shared().database(), TempDir::new().unwrap());
    let config = folder.path().join("recalld.toml");
    fs::write(&config, format!("store = '{url}'\nlog_level = 'debug'")).unwrap();
    let start = || {
        let mut command = recalld();
        command.args(["serve", "--listen", "127.0.0.1:0"]).env("RECALLD_DATA_DIR", folder.path().join("data"));
        command
    };
    let mut command = start();
    command.arg("--config").arg(&config);
    let daemon = Daemon::spawn(|_| command).ready();
    daemon.remember(&new_scope(), json!({"content": "I keep bees."}));
    assert!(daemon.log().contains("store=postgres://127.0.0.1") && !daemon.log().contains(PASSWORD));
    assert!(!folder.path().join("data").exists());

    let mut to_folder = recalld();
    to_folder.args(["restore", "--replace", "backup", "--data-dir", "data"]).env("RECALLD_STORE", &url);
    assert!(Ran::of(&mut to_folder, "").error().contains("names a database"));
    let help = Ran::of(start().arg("--config").arg(&config).arg("--help").env("RECALLD_STORE", &url), "").out();
    assert!(help.contains("RECALLD_STORE") && !help.contains(PASSWORD));
    let error = Ran::of(start().env("RECALLD_STORE", format!("{url}_missing")), "").error();
    assert!(error.contains("does not exist") && !error.contains(PASSWORD), "{error}");
    fs::write(&config, format!("log_level = 'debug'\nstore = {url}")).unwrap();
    let error = Ran::of(start().arg("--config").arg(&config), "").error();
    assert!(error.contains("line 2") && !error.contains(PASSWORD), "{error}");

    let mut doctor = on(&url.replace(&format!(":{PASSWORD}"), ""), &["doctor", "--json"]);
    assert_eq!(Ran::of(doctor.env("PGPASSWORD", PASSWORD), "").json()["users"], 1);
}

#[test]
fn a_store_moves_from_a_folder_to_a_database_and_back_and_no_forget_is_undone() {
    let (cluster, scope, [files, copies]) = (Cluster::shared(), new_scope(), [(); 2].map(|()| TempDir::new().unwrap()));
    let (url, monday, tuesday) = (cluster.database(), files.path().join("monday"), files.path().join("tuesday"));
    let contents = |daemon: &Daemon| column(&daemon.memories(&scope), "content");
    let mut lone = Daemon::start();
    let said = ["I keep bees.", "My boat is called Zephyrine.", "I take sertraline every day."];
    let ids = said.map(|content| lone.remember(&scope, json!({"content": content})));
    back_up(&lone, &monday).out();
    lone.call("forget", json!({"scope": scope, "ids": [ids[2]]}));
    lone.kill();

    assert!(restore_into(&url, &[], &monday).out().contains("replayed 1 later"));
    fs::remove_dir_all(lone.data_dir()).unwrap();
    let copying = ["--backup-dir", copies.path().to_str().unwrap()];
    let mut daemon = Daemon::with_flags(&[&["--store", &url, "--backup-hours", "0"], &copying[..]].concat());
    assert_eq!(contents(&daemon), said[..2]);
    Ran::of(on(&url, &["backup"]).arg(&tuesday), "").out();
    daemon.call("forget", json!({"scope": scope, "ids": [ids[1]]}));

    // The database alone knows of both Forgets.
    assert!(restore_into(&url, &[], &monday).error().contains("--replace"));
    assert!(restore_into(&url, &["--replace"], &monday).out().contains("replayed 2 later"));
    assert_shut_out(&daemon);
    daemon.restart();
    assert_eq!(contents(&daemon), said[..1]);

    // With no database, the backup knows of one and the daemon's copy of the other.
    assert!(restore(&lone.data_dir(), &copying, &tuesday).out().contains("replayed 1 later"));
    lone.restart();
    assert_eq!(contents(&lone), said[..1]);
}

#[test]
fn another_model_is_refused_until_the_store_is_embedded_anew_for_all() {
    let (url, scope) = (Cluster::shared().database(), new_scope());
    let old = Daemon::with_flags(&["--store", &url]);
    let said = ["I'm allergic to peanuts.", "My cat is called Miso.", "I drive a Volvo."];
    old.say(&scope, said.map(|content| json!({"role": "user", "content": content})).into());
    let with_other = |command: &[&str]| Ran::of(with_other_fit(on(&url, command).args(["--model", OTHER_MODEL])), "");
    assert!(with_other(&["serve", "--listen", "127.0.0.1:0"]).error().contains("recalld reembed"));

    with_other(&["reembed"]).out();
    assert_shut_out(&old);
    let mut command = on(&url, &["serve", "--listen", "127.0.0.1:0"]);
    with_other_fit(&mut command);
    let new = Daemon::spawn(|_| command).ready();
    assert_eq!(new.call("diagnose", json!({"scope": scope}))["model"], OTHER_MODEL);
    // No word is shared, so only the vectors can find it.
    let found = new.call("recall", json!({"scope": scope, "query": "Which car?", "min_relevance": 0}));
    assert_eq!(found["hits"][0]["content"], said[2]);
}
