//! `recalld backup`, `recalld restore` and scheduled backups, as an operator uses them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    cli::Ran,
    harness::{Daemon, files, recalld, wait_for},
    shorthand::{column, new_scope, with},
};

pub fn back_up(daemon: &Daemon, file: &Path) -> Ran {
    Ran::of(recalld().args(["backup", "--server", &daemon.address]).arg(file), "")
}

pub fn restore(data_dir: &Path, flags: &[&str], file: &Path) -> Ran {
    Ran::of(recalld().args(["restore", "--data-dir"]).arg(data_dir).args(flags).arg(file), "")
}

fn ending_in(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    files(folder).into_iter().map(|(path, _)| path).filter(|path| path.to_string_lossy().ends_with(suffix)).collect()
}

fn turn(id: &str, content: &str) -> Value {
    json!([{"id": id, "role": "user", "content": content}])
}

#[test]
fn a_restore_refuses_whatever_would_lose_data_and_revives_nothing() {
    let (mut daemon, scope, folder) = (Daemon::start(), new_scope(), TempDir::new().unwrap());
    let (dir, file, other) = (daemon.data_dir(), folder.path().join("monday"), folder.path().join("other"));
    daemon.remember(&scope, json!({"content": "I keep bees."}));
    let id = daemon.remember(&scope, json!({"content": "My boat is called Zephyrine."}));
    fs::write(&other, "notes").unwrap();
    assert!(back_up(&daemon, &other).error().contains("is no backup"));
    assert!(back_up(&daemon, &file).out().contains("1 users"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    daemon.call("forget", json!({"scope": scope, "ids": [id]}));
    daemon.remember(&scope, json!({"content": "I drive a Volvo."}));
    assert!(restore(&dir, &["--replace"], &file).error().contains("in use"));
    daemon.kill();

    let before = files(&dir);
    assert!(restore(&dir, &[], &file).error().contains("--replace"));
    assert!(restore(&dir, &["--replace"], &other).error().contains("not a recalld backup"));
    let whole = fs::read(&file).unwrap();
    fs::write(&other, &whole[..whole.len() - 1]).unwrap();
    assert!(restore(&dir, &["--replace"], &other).error().contains("damaged"));
    assert!(restore(&dir, &["--replace", "--model", "./no-such-model"], &file).error().contains("no-such-model"));
    assert!(restore(&dir, &["--dry-run"], &file).out().contains("whole"));
    assert!(files(&dir) == before, "the directory changed");

    Ran::of(recalld().args(["backup", "--data-dir"]).args([&dir, &other]), "").out();
    fs::remove_file(dir.join("keys")).unwrap();
    assert!(restore(&dir, &["--replace"], &file).out().contains("replayed 1 later"));
    daemon.restart();
    assert_eq!(column(&daemon.memories(&scope), "content"), ["I keep bees."]);
    daemon.kill();
    assert!(restore(&dir, &["--replace"], &other).out().contains("replayed 0 later"));
    daemon.restart();
    assert_eq!(column(&daemon.memories(&scope), "content"), ["I keep bees.", "I drive a Volvo."]);
    assert_eq!(files(folder.path()).len(), 2);
}

#[test]
fn after_the_disk_is_lost_the_backup_folder_alone_brings_back_all_but_what_was_forgotten() {
    let folder = TempDir::new().unwrap();
    let mut daemon = Daemon::with_flags(&["--backup-dir", folder.path().to_str().unwrap()]);
    let (scope, leaver) = (new_scope(), json!({"user_id": "quagga"}));
    let private = with(&scope, json!({"session_id": "clinic"}));
    daemon.say(&scope, turn("m1", "I keep bees."));
    daemon.say(&private, turn("m2", "I take sertraline every day."));
    daemon.say(&leaver, turn("m3", "I live in Graz."));

    // Eight old backups of this store and one of another, and the remains of one that was interrupted.
    wait_for("the first backup", || daemon.log().contains("scheduled backup is done").then_some(()));
    let first = ending_in(folder.path(), ".backup").remove(0);
    let prefix = first.to_str().unwrap().rsplit_once('-').unwrap().0;
    let old = Vec::from_iter((1..=8).map(|day| PathBuf::from(format!("{prefix}-2020010{day}T000000Z.backup"))));
    let foreign = folder.path().join("recalld-000000000000-20190101T000000Z.backup");
    old.iter().chain([&foreign]).for_each(|path| _ = fs::copy(&first, path).unwrap());
    fs::rename(&first, first.with_extension("partial")).unwrap();
    daemon.restart();
    wait_for("the second backup", || daemon.log().contains("scheduled backup is done").then_some(()));
    let mut kept = ending_in(folder.path(), ".backup");
    let newest = kept.pop().unwrap();
    assert_eq!((kept, ending_in(folder.path(), ".partial")), ([&[foreign], &old[2..]].concat(), Vec::new()));

    daemon.say(&private, turn("m4", "My therapist is called Okonkwo."));
    daemon.call("forget", json!({"scope": private, "entire": "ENTIRE_SESSION"}));
    let log = ending_in(folder.path(), ".log").remove(0);
    let length = log.metadata().unwrap().len();
    daemon.call("forget", json!({"scope": leaver, "entire": "ENTIRE_USER"}));
    wait_for("the copy", || (log.metadata().unwrap().len() > length).then_some(()));
    daemon.kill();
    let logged = String::from_utf8_lossy(&fs::read(&log).unwrap()).into_owned();
    assert!(["quagga", "clinic", "sertraline", "Okonkwo", "Graz"].iter().all(|word| !logged.contains(word)));

    fs::remove_dir_all(daemon.data_dir()).unwrap();
    assert!(restore(&daemon.data_dir(), &[], &newest).out().contains("replayed 2 later"));
    daemon.restart();
    daemon.say(&private, turn("m2", "I take sertraline every day."));
    daemon.say(&private, turn("m4", "My therapist is called Okonkwo."));
    let user = json!({"user_id": scope["user_id"]});
    assert_eq!(column(&daemon.messages(&user), "content"), ["I keep bees."]);
    assert_eq!(column(&daemon.memories(&user), "content"), ["I keep bees."]);
    assert_eq!(daemon.all("list_users", "user_ids", json!({})), [scope["user_id"].clone()]);

    // With every copy of the log damaged, a restore has to be told to go on.
    daemon.kill();
    fs::remove_dir_all(daemon.data_dir()).unwrap();
    fs::write(&log, [b"?", &fs::read(&log).unwrap()[1..]].concat()).unwrap();
    assert!(restore(&daemon.data_dir(), &[], &newest).error().contains("--accept-damaged-log"));
    assert!(restore(&daemon.data_dir(), &["--accept-damaged-log"], &newest).out().contains("replayed 1 later"));
}
