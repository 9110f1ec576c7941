//! Options, and the starts that are refused.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Once,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    backups::back_up,
    cli::Ran,
    harness::{Daemon, files, recalld, serve, wait_for},
    shorthand::{column, new_scope},
};

pub const OTHER_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Has `command` find the fit for [`OTHER_MODEL`], which is made once and kept with the build.
pub fn with_other_fit(command: &mut Command) -> &mut Command {
    fn with_cache(command: &mut Command) -> &mut Command {
        let users = env::var_os("XDG_CACHE_HOME").map_or(env::home_dir().unwrap().join(".cache"), PathBuf::from);
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        // The model's files stay where they were.
        command.env("HF_HOME", env::var_os("HF_HOME").unwrap_or(users.join("huggingface").into()))
    }
    static FITTED: Once = Once::new();
    FITTED.call_once(|| drop(Ran::of(with_cache(recalld().args(["download", "--model", OTHER_MODEL])), "").out()));
    with_cache(command)
}

/// What a start that must fail has printed.
#[track_caller]
fn refusal(command: Command) -> String {
    let daemon = Daemon::spawn(|_| command);
    let status = wait_for("the daemon to exit", || {
        assert!(!daemon.log().contains("ready address="), "the daemon started");
        daemon.exit_status()
    });
    assert!(!status.success());
    daemon.log()
}

#[test]
fn a_flag_wins_over_the_environment_and_that_over_the_file() {
    let scratch = TempDir::new().unwrap();
    let (file, dir) = (scratch.path().join("recalld.toml"), |name| scratch.path().join(name));
    fs::write(
        &file,
        "data_dir = 'from-file'\nlisten = '127.0.0.1:0'\nlog-level = 'debug'\nthreads = 1\ndevice = 'cpu'\n",
    )
    .unwrap();
    for (n, source) in ["from-file", "from-environment", "from-flag"].into_iter().enumerate() {
        let mut command = recalld();
        command.arg("serve").env("RECALLD_CONFIG", &file);
        if n >= 1 {
            command.env("RECALLD_DATA_DIR", dir("from-environment")).env("RECALLD_LOG_LEVEL", "info");
        }
        if n >= 2 {
            command.arg("--data-dir").arg(dir("from-flag")).args(["--log-level", "debug"]);
        }
        assert!(!dir(source).exists());
        let daemon = Daemon::spawn(|_| command).ready();
        daemon.call("list_users", json!({}));
        assert!(dir(source).join("manifest.json").exists(), "{source}");
        assert_eq!(daemon.log().contains("list_users"), n != 1, "{source}");
    }
}

#[test]
fn every_flag_is_also_a_variable_and_a_key_in_the_file() {
    let scratch = TempDir::new().unwrap();
    let (file, mut command) = (scratch.path().join("recalld.toml"), serve(&scratch.path().join("data")));
    fs::write(&file, "lisen = 1").unwrap();
    command.arg("--config").arg(file);
    let keys = refusal(command);
    assert!(keys.contains("lisen") && keys.contains("recalld.toml"), "{keys}");

    let help = String::from_utf8(recalld().args(["serve", "--help"]).output().unwrap().stdout).unwrap();
    let flags = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    let names: Vec<_> = flags.map(|flag| flag.replace('-', "_")).collect();
    assert!(names.contains(&"cache_mib".to_owned()));
    for name in names {
        assert!(help.contains(&format!("RECALLD_{}", name.to_uppercase())), "{name}");
        assert!(name == "config" || keys.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn a_bad_option_is_refused_before_anything_is_opened() {
    let scratch = TempDir::new().unwrap();
    let data_dir = scratch.path().join("data");
    let cases = [
        ("RECALLD_LISTEN", "0.0.0.0:0", "not a loopback address"),
        ("RECALLD_LISTEN", "[::]:0", "not a loopback address"),
        ("RECALLD_LISTEN", "7707", "HOST:PORT"),
        ("RECALLD_THREADS", "0", "--threads"),
        ("RECALLD_DEVICE", "gpu", "auto, cpu, cuda"),
        ("RECALLD_CONFIG", "absent.toml", "absent.toml"),
    ];
    for (variable, value, expected) in cases {
        let mut command = recalld();
        command.args(["serve", "--data-dir"]).arg(&data_dir).env("RECALLD_LISTEN", "127.0.0.1:0").env(variable, value);
        let said = refusal(command);
        assert!(said.contains(expected), "{said}");
        assert!(!data_dir.exists());
    }
}

#[test]
fn a_taken_port_is_named() {
    let (scratch, taken) = (TempDir::new().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (mut command, address) = (recalld(), taken.local_addr().unwrap().to_string());
    command.args(["serve", "--listen", &address, "--data-dir"]).arg(scratch.path());
    assert!(refusal(command).contains(&format!("cannot listen on {address}")));
}

#[test]
fn a_locked_or_newer_directory_or_a_mistyped_model_is_refused_and_keeps_every_byte() {
    let (mut daemon, scope) = (Daemon::start(), new_scope());
    daemon.remember(&scope, json!({"content": "I keep bees."}));
    daemon.kill();
    let dir = daemon.data_dir();
    let refused_for = |reason: &str, flags: &[&str]| {
        let (before, mut command) = (files(&dir), serve(&dir));
        command.args(flags);
        let said = refusal(command);
        assert!(said.contains(reason), "{said}");
        assert!(files(&dir) == before, "{reason}: the directory changed");
    };
    refused_for("./no-such-model", &["--model", "./no-such-model"]);
    if !cfg!(feature = "cuda") {
        refused_for("cannot use CUDA: this recalld was built without it", &["--device", "cuda"]);
    }

    // The test holds the lock itself here, since a live daemon's files may change at any moment.
    let lock = fs::File::open(dir.join("lock")).unwrap();
    lock.lock().unwrap();
    refused_for("in use by another recalld", &[]);
    lock.unlock().unwrap();

    let path = dir.join("manifest.json");
    let manifest = fs::read(&path).unwrap();
    let mut newer: Value = serde_json::from_slice(&manifest).unwrap();
    newer["format"] = 999.into();
    fs::write(&path, newer.to_string()).unwrap();
    refused_for("upgrade recalld", &[]);
    fs::write(&path, manifest).unwrap();

    daemon.restart();
    assert!(refusal(serve(&dir)).contains("in use by another recalld"));
    assert_eq!(daemon.memories(&scope)[0]["content"], "I keep bees.");
}

#[test]
fn another_model_is_calibrated_once_has_all_embedded_anew_and_stays_without_its_flag() {
    let (daemon, scope, folder) = (Daemon::start(), new_scope(), TempDir::new().unwrap());
    let said = ["I'm allergic to peanuts.", "My cat is called Miso.", "I drive a Volvo."];
    daemon.say(&scope, said.map(|content| json!({"role": "user", "content": content})).into());
    let (memories, dir, backup) = (daemon.memories(&scope), daemon.data_dir(), folder.path().join("backup"));
    back_up(&daemon, &backup).out();
    daemon.kill();

    let started_with = |flags: &[&str], reembeds: bool| {
        let mut command = serve(&dir);
        with_other_fit(&mut command).args(flags);
        let daemon = Daemon::spawn(|_| command).ready();
        assert!(!daemon.log().contains("calibrating"));
        assert_eq!(daemon.log().contains("re-embedding records"), reembeds);
        assert_eq!(daemon.call("diagnose", json!({"scope": scope}))["model"], OTHER_MODEL);
        assert_eq!(column(&daemon.memories(&scope), "id"), column(&memories, "id"));
        // No word is shared, so only the vectors can find it.
        let found = daemon.call("recall", json!({"scope": scope, "query": "Which car?", "min_relevance": 0}));
        assert_eq!(found["hits"][0]["content"], said[2]);
    };
    started_with(&["--model", OTHER_MODEL], true);
    started_with(&[], false);
    let restore = ["restore", "--replace", "--model", OTHER_MODEL, "--data-dir"];
    Ran::of(with_other_fit(recalld().args(restore).args([&dir, &backup])), "").out();
    started_with(&[], false);
}
