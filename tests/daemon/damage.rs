//! A damaged record, as a caller and an operator meet it.

use std::fs;

use serde_json::json;

use crate::{
    cli::Ran,
    harness::{Daemon, files, recalld},
    shorthand::column,
};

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

    // The second slot has the key of the first memory.
    let mut keys = fs::read(dir.join("keys")).unwrap();
    keys[40 + 36] ^= 1;
    fs::write(dir.join("keys"), keys).unwrap();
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
