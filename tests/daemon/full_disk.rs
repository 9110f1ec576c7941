//! The daemon on a disk that another program has filled.

#[path = "../../server/store/tests/store/volume.rs"]
#[expect(dead_code, reason = "the store's tests use the rest")]
mod volume;

use std::{
    fs,
    io::{self, Write},
};

use serde_json::json;

use crate::{
    harness::{Daemon, serve},
    shorthand::column,
};

#[test]
fn it_refuses_writes_but_starts_recalls_and_forgets_and_then_recovers() {
    let volume = match volume::Volume::in_memory(24) {
        Ok(volume) => volume,
        // Past the harness, which would hide it.
        Err(refusal) => {
            return writeln!(io::stderr(), "skipped a full-disk test, which must mount: {refusal}").unwrap();
        }
    };
    let mut daemon = Daemon::spawn(|_| serve(&volume.path().join("data"))).ready();
    let (ana, bo, filler) = (json!({"user_id": "ana"}), json!({"user_id": "bo"}), volume.path().join("filler"));
    for scope in [&ana, &bo] {
        daemon.remember(scope, json!({"content": "I keep bees."}));
    }
    fs::write(&filler, vec![1; 24 << 20]).unwrap_err();
    daemon.restart();

    let (status, refusal) = daemon.post("ingest", json!({"scope": ana, "memories": [{"content": "I row."}]}));
    assert_eq!((status, &refusal["reason"]), (507, &json!("ERROR_REASON_STORE_FULL")));
    assert_eq!(column(&daemon.call("recall", json!({"scope": bo, "query": "bees"}))["hits"], "content").len(), 1);
    daemon.call("forget", json!({"scope": bo, "entire": "ENTIRE_USER"}));
    assert_eq!(daemon.memories(&bo), json!([]));
    daemon.call("forget", json!({"scope": {"user_id": "ana", "session_id": "none"}, "entire": "ENTIRE_SESSION"}));

    fs::remove_file(filler).unwrap();
    daemon.remember(&ana, json!({"content": "I play the oboe."}));
    assert_eq!(column(&daemon.memories(&ana), "content"), ["I keep bees.", "I play the oboe."]);
}
