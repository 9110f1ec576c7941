//! What one daemon has acknowledged, the others know.

use std::thread;

use serde_json::{Value, json};

use super::{fleet, new_key, status};
use crate::{
    cluster::Cluster,
    harness::{Daemon, new_user, wait_for},
    shorthand::{column, new_scope},
    streaming::{ALLERGY, SNACK, Stream},
};

#[tokio::test]
async fn writes_forgets_settings_and_page_tokens_hold_on_another_daemon_and_in_its_streams() {
    let ([one, other], scope) = (fleet(&Cluster::shared().database(), &[]), json!({"user_id": new_user()}));
    let recalled = |daemon: &Daemon| {
        column(&daemon.call("recall", json!({"scope": scope, "query": "peanut allergy"}))["hits"], "content")
    };
    assert!(recalled(&other).is_empty());
    let id = one.remember(&scope, json!({"content": ALLERGY}));
    assert_eq!(recalled(&other), [ALLERGY]);
    other.call("update_settings", json!({"scope": scope, "settings": {"max_memories": 9}}));
    assert_eq!(one.call("get_settings", json!({"scope": scope}))["settings"]["max_memories"], 9);

    other.remember(&scope, json!({"content": "I keep bees."}));
    for (call, entries) in [("list", "memories"), ("export", "records")] {
        let first = one.call(call, json!({"scope": scope, "page_size": 1}));
        let rest = other.call(call, json!({"scope": scope, "page_token": first["next_page_token"]}));
        let ids = |page: &Value| page[entries].as_array().unwrap().len();
        assert_eq!(ids(&first) + ids(&rest), ids(&one.call(call, json!({"scope": scope}))));
    }

    let mut told = Stream::open(&other, json!({"scope": scope})).await;
    let untold = Stream::open(&other, json!({"scope": scope})).await;
    told.send(json!({"text": SNACK}));
    assert_eq!(told.next().await["push"]["hit"]["id"], id);
    one.call("forget", json!({"scope": scope, "ids": [id]}));
    untold.send(json!({"text": SNACK}));
    assert_eq!(untold.close().await.unwrap(), [] as [Value; 0]);
    assert_eq!(told.next().await, json!({"withdrawal": {"id": id}}));
    assert!(!recalled(&other).contains(&ALLERGY.into()));
}

#[test]
fn a_key_in_the_database_locks_every_daemon_and_its_revocation_reaches_them() {
    let (cluster, url) = (Cluster::shared(), Cluster::shared().database());
    let daemons @ [one, _] = &fleet(&url, &[]);
    let all_answer = |key: &str, code| {
        wait_for("the keys", || daemons.iter().all(|daemon| status(daemon, key) == code).then_some(()));
    };
    one.remember(&new_scope(), json!({"content": "I keep bees."}));
    let keys =
        thread::scope(|threads| [(); 4].map(|()| threads.spawn(|| new_key(one, &url))).map(|it| it.join().unwrap()));
    all_answer("", 401);
    keys.iter().for_each(|key| all_answer(key, 200));
    assert_eq!(one.key_command(&["list", "--store", &url]).out().lines().count(), 4);
    assert!(!cluster.sql(&url, "SELECT encode(value, 'escape') FROM recalld.shared_values").contains(&keys[0][5..]));

    one.key_command(&["revoke", &keys[0], "--store", &url]).out();
    all_answer(&keys[0], 401);
    all_answer(&keys[1], 200);
    for fault in ["UPDATE recalld.shared_values SET value = '[{'", "DELETE FROM recalld.shared_values"] {
        cluster.sql(&url, fault);
        all_answer(&keys[1], 401);
        all_answer("", 401);
    }
    all_answer(&new_key(one, &url), 200);
    all_answer("", 401);
}
