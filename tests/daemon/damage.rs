//! A damaged record, as a caller and an operator meet it.

use std::{fs, path::Path};

use futures_util::TryStreamExt;
use recalld::proto::BackupRequest;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    backups::{back_up, restore},
    cli::Ran,
    harness::{Daemon, files, recalld, serve, wait_for},
    shorthand::column,
    starting::{OTHER_MODEL, with_other_fit},
};

/// The second slot has its key. Doing it again mends it.
fn damage_the_first_memory(dir: &Path) {
    let mut keys = fs::read(dir.join("keys")).unwrap();
    keys[40 + 36] ^= 1;
    fs::write(dir.join("keys"), keys).unwrap();
}

#[test]
fn a_damaged_record_is_passed_over_reported_and_dropped_on_request() {
    let mut daemon = Daemon::start();
    let (ana, dir) = (json!({"user_id": "ana"}), daemon.data_dir());
    let doctor = |flags: &[&str]| Ran::of(recalld().args(["doctor", "--data-dir"]).arg(&dir).args(flags), "");
    daemon.remember(&ana, json!({"content": "I keep bees."}));
    daemon.remember(&ana, json!({"content": "I play the oboe."}));
    assert!(doctor(&[]).error().contains("stop its daemon"));
    daemon.kill();
    assert_eq!(doctor(&[]).out(), "3 sound records of 1 user\nNothing is damaged.\n");

    damage_the_first_memory(&dir);
    let (before, checked) = (files(&dir), doctor(&[]));
    assert!(checked.code == Some(1) && checked.out.contains("user ana of tenant default: 1 damaged"), "{checked:?}");
    assert!(files(&dir) == before);

    daemon.restart();
    assert_eq!(column(&daemon.memories(&ana), "content"), ["I play the oboe."]);
    assert_eq!(daemon.call("diagnose", json!({"scope": ana}))["damaged_records"], 1);
    let (_, metrics) = daemon.http("GET", "/metrics", &[], b"").unwrap();
    assert!(metrics.as_str().unwrap().contains("recalld_damaged_records_read 1"));
    assert!(daemon.log().contains("damaged records were passed over"));
    daemon.kill();

    assert_eq!(doctor(&["--drop-damaged", "--json"]).json()["damaged_users"][0]["user_id"], "ana");
    assert_eq!(doctor(&[]).out(), "2 sound records of 1 user\nNothing is damaged.\n");
}

#[test]
fn a_backup_says_what_it_lacks_and_replaces_none_that_has_it() {
    let (folder, scheduled) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let mut daemon = Daemon::with_flags(&["--backup-dir", scheduled.path().to_str().unwrap(), "--backup-keep", "1"]);
    let (dir, file) = (daemon.data_dir(), folder.path().join("monday"));
    wait_for("the first backup", || daemon.log().contains("scheduled backup is done").then_some(()));
    daemon.remember(&json!({"user_id": "ana"}), json!({"content": "I keep bees."}));
    back_up(&daemon, &file).out();
    daemon.kill();
    let backups = || {
        let names = files(scheduled.path()).into_iter().map(|(path, _)| path.display().to_string());
        Vec::from_iter(names.filter(|name| name.contains(".backup")))
    };
    let (whole, first) = (fs::read(&file).unwrap(), backups().remove(0));
    let old = |day| format!("{}-2020010{day}T000000Z.backup", first.rsplit_once('-').unwrap().0);
    fs::rename(&first, old(1)).unwrap();
    fs::write(old(2) + ".incomplete", "").unwrap();

    damage_the_first_memory(&dir);
    daemon.restart();
    wait_for("the second backup", || daemon.log().contains("scheduled backup is done").then_some(()));
    let kept = backups();
    assert!(kept.len() == 2 && kept[0] == old(1) && kept[1].ends_with(".incomplete"), "{kept:?}");
    assert!(daemon.log().contains("lacks 1 of"));

    let (ran, incomplete) = (back_up(&daemon, &file), file.with_extension("incomplete"));
    assert!(ran.code == Some(1) && ran.err.contains("lacks 1 of") && ran.out.contains("monday.incomplete"), "{ran:?}");
    assert!(fs::read(&file).unwrap() == whole);
    let checked = restore(&dir, &["--dry-run"], &incomplete);
    assert!(checked.code == Some(0) && checked.err.contains("lacks 1 of"), "{checked:?}");
    let parts = tokio::runtime::Runtime::new().unwrap().block_on(async {
        daemon.client().await.backup(BackupRequest {}).await?.into_inner().try_collect::<Vec<_>>().await
    });
    assert_eq!(parts.unwrap().last().unwrap().missing_records, 1);
}

#[test]
fn another_model_is_refused_while_that_would_destroy_a_damaged_record() {
    let (mut daemon, ana) = (Daemon::start(), json!({"user_id": "ana"}));
    daemon.remember(&ana, json!({"content": "I keep bees."}));
    daemon.kill();
    let dir = daemon.data_dir();
    damage_the_first_memory(&dir);
    let mut command = serve(&dir);
    with_other_fit(&mut command).args(["--model", OTHER_MODEL]);
    let other = Daemon::spawn(|_| command);
    wait_for("its end, or the new store", || {
        other.exit_status().map(drop).or(other.log().contains("re-embedding records").then_some(()))
    });
    assert!(other.log().contains("--drop-damaged"), "{}", other.log());

    damage_the_first_memory(&dir);
    daemon.restart();
    assert_eq!(column(&daemon.memories(&ana), "content"), ["I keep bees."]);
}
