//! What each call does.

use serde_json::json;

use crate::{
    harness::{Daemon, new_user},
    shorthand::{column, new_scope, with},
};

#[test]
fn a_memory_is_stored_recalled_edited_and_erased_through_either_door() {
    let daemon = Daemon::shared();
    for over_grpc in [false, true] {
        let door =
            |call, request| if over_grpc { daemon.grpc(call, request).unwrap() } else { daemon.call(call, request) };
        let scope = new_scope();
        let call = |call, fields| door(call, with(&json!({"scope": scope}), fields));
        call("ingest", json!({"messages": [{"id": "m1", "role": "user", "content": "I'm allergic to peanuts."}]}));
        let memory = call("list", json!({}))["memories"][0].clone();
        assert_eq!(column(&memory["sources"], "message_id"), ["m1"]);
        let (id, message) = (&memory["id"], &memory["sources"][0]["id"]);
        assert_eq!(call("get", json!({"id": id}))["memory"], memory);
        assert_eq!(call("get", json!({"id": message}))["message"], call("list_messages", json!({}))["messages"][0]);

        let found = call("recall", json!({"query": "What am I allergic to?"}));
        assert_eq!(found["hits"].as_array().unwrap().len(), 1, "a memory and its message are one hit");
        assert_eq!(found["hits"][0]["message_ids"], json!(["m1"]));
        assert!(found["context"].as_str().unwrap().contains("peanuts"));

        let edited = call("update", json!({"id": id, "content": "I'm allergic to cashews."}));
        assert_eq!(edited["memory"]["id"], *id);
        let versions = &call("history", json!({"id": id}))["versions"];
        assert_eq!(column(versions, "content"), ["I'm allergic to peanuts.", "I'm allergic to cashews."]);

        assert_eq!(call("forget", json!({"ids": [id]}))["memories"], 1);
        assert_eq!(call("recall", json!({"query": "allergy", "min_relevance": 0}))["hits"], json!([]));
    }
}

#[test]
fn a_mask_writes_only_the_fields_that_it_names_and_can_clear_them() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let memory = json!({"content": "My bike is red.", "metadata": {"a": "b"}, "expires_at": "2999-01-01T00:00:00Z"});
    let named = json!({"scope": scope, "id": daemon.remember(&scope, memory)});
    let update = |fields| daemon.call("update", with(&named, fields))["memory"].clone();

    let memory = update(json!({"content": "Not this.", "importance": 5, "update_mask": "importance"}));
    assert_eq!((&memory["content"], &memory["importance"]), (&json!("My bike is red."), &json!(5)));
    let memory = update(json!({"pinned": true}));
    assert_eq!((&memory["pinned"], &memory["metadata"]), (&json!(true), &json!({"a": "b"})));
    let memory = update(json!({"updateMask": "metadata,expiresAt"}));
    assert_eq!((&memory["metadata"], &memory["expires_at"]), (&json!({}), &json!("")));
    assert_eq!(update(json!({"pinned": false}))["pinned"], false);
}

#[test]
fn of_writers_who_read_the_same_revision_only_one_succeeds() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let named = json!({"scope": scope, "id": daemon.remember(&scope, json!({"content": "My bike is red."}))});
    let revision = daemon.call("get", named.clone())["memory"]["revision"].clone();
    let edit = |colour| {
        daemon.post(
            "update",
            with(&named, json!({"content": format!("My bike is {colour}."), "expected_revision": revision})),
        )
    };
    let mut replies = std::thread::scope(|threads| {
        ["green", "blue", "white"].map(|colour| threads.spawn(move || edit(colour))).map(|it| it.join().unwrap())
    });
    replies.sort_by_key(|(status, _)| *status);
    assert_eq!(replies.each_ref().map(|(status, _)| *status), [200, 409, 409]);
    assert_eq!(replies[1].1["reason"], "ERROR_REASON_STALE_REVISION");
    assert_eq!(daemon.call("get", named.clone())["memory"], replies[0].1["memory"]);
}

#[test]
fn a_dry_run_reports_what_the_real_run_does_and_changes_nothing() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let held = || (daemon.memories(&scope), daemon.messages(&scope));
    let rehearse = |call, fields| {
        let (before, request) = (held(), with(&json!({"scope": scope}), fields));
        let rehearsed = daemon.call(call, with(&request, json!({"dry_run": true})));
        assert_eq!(held(), before, "{call}");
        let real = daemon.call(call, request);
        assert_ne!(real["changes"], json!([]), "{call}");
        assert_eq!(column(&rehearsed["changes"], "action"), column(&real["changes"], "action"), "{call}");
        (rehearsed.to_string(), real.to_string())
    };
    rehearse("ingest", json!({"messages": [{"role": "user", "content": "I'm allergic to peanuts."}]}));
    daemon.remember(&scope, json!({"content": "My parking permit is valid.", "expires_at": "2020-01-01T00:00:00Z"}));
    rehearse("upkeep", json!({}));
    let (rehearsed, real) = rehearse("forget", json!({"entire": "ENTIRE_SESSION"}));
    assert!(rehearsed.contains("peanuts") && !real.contains("peanuts"));
    assert_eq!(held(), (json!([]), json!([])));
}

#[test]
fn a_message_that_is_forgotten_by_its_callers_id_stays_forgotten_when_replayed() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let history = json!([
        {"id": "a", "role": "user", "content": "I keep bees."},
        {"role": "user", "content": "Good morning.", "time": "2026-03-01T09:00:00Z"},
    ]);
    daemon.say(&scope, history.clone());
    assert_eq!(daemon.call("forget", json!({"scope": scope, "message_ids": ["a"]}))["messages"], 1);
    assert_eq!(column(&daemon.say(&scope, history)["changes"], "action"), ["ACTION_SKIPPED"; 2]);
    assert_eq!(column(&daemon.messages(&scope), "content"), ["Good morning."]);
}

#[test]
fn the_board_lasts_until_its_session_ends_and_the_profile_beyond() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let request = json!({"scope": scope});
    daemon.remember(&scope, json!({"content": "Write the release notes.", "section": "SECTION_TODO"}));
    daemon.remember(&scope, json!({"content": "I am a nurse.", "importance": 5}));
    daemon.say(&scope, json!([{"role": "assistant", "content": "Shall we begin?"}]));
    assert_eq!(column(&daemon.call("get_board", request.clone())["todos"], "content"), ["Write the release notes."]);
    let context = daemon.call("get_context", with(&request, json!({"query": "What is left to do?"})));
    for words in ["release notes", "nurse", "Shall we begin?"] {
        assert!(context["context"].as_str().unwrap().contains(words), "{context}");
    }

    assert_eq!(column(&daemon.call("end_session", request.clone())["changes"], "action"), ["ACTION_FINISHED"]);
    assert_eq!(daemon.call("get_board", request.clone())["todos"], json!([]));
    assert_eq!(column(&daemon.call("get_profile", request)["memories"], "content"), ["I am a nurse."]);
}

#[test]
fn a_memory_that_the_settings_hold_back_is_active_once_confirmed() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let categories = ["CATEGORY_PREFERENCE", "CATEGORY_FACT", "CATEGORY_CONSTRAINT"];
    daemon.call("update_settings", json!({"scope": scope, "settings": {"confirm_categories": categories}}));
    let reply = daemon.say(&scope, json!([{"role": "user", "content": "I'm allergic to peanuts."}]));
    assert_eq!(daemon.memories(&scope), json!([]));
    let pending = daemon.call("list", json!({"scope": scope, "statuses": ["STATUS_PENDING"]}));
    assert_eq!(column(&pending["memories"], "id"), column(&reply["questions"], "id"));
    daemon.call("confirm", json!({"scope": scope, "id": reply["questions"][0]["id"], "yes": true}));
    assert_eq!(column(&daemon.memories(&scope), "id"), column(&reply["questions"], "id"));
}

#[test]
fn a_setting_stays_until_a_mask_resets_it() {
    let (daemon, request) = (Daemon::shared(), json!({"scope": new_scope()}));
    let defaults = daemon.call("get_settings", request.clone());
    daemon.call("update_settings", with(&request, json!({"settings": {"keep_messages": false}})));
    daemon.call("update_settings", with(&request, json!({"settings": {"strength": "STRENGTH_LIGHT"}})));
    let expected = with(&defaults["settings"], json!({"keep_messages": false, "strength": "STRENGTH_LIGHT"}));
    assert_eq!(daemon.call("get_settings", request.clone())["settings"], expected);
    let reset = daemon.call("update_settings", with(&request, json!({"update_mask": "keep_messages,strength"})));
    assert_eq!(reset, defaults);
}

#[test]
fn diagnose_points_to_the_project_that_holds_the_items() {
    let (daemon, scope) = (Daemon::shared(), json!({"user_id": new_user()}));
    daemon.remember(&with(&scope, json!({"project": "billing"})), json!({"content": "The service is written in Go."}));
    let found = daemon.call("diagnose", json!({"scope": scope, "query": "What is the service written in?"}));
    assert_eq!((&found["active_memories"], &found["items_in_other_projects"]), (&json!(0), &json!(1)));
    assert!(found["findings"].to_string().contains("project"), "{found}");
}

#[test]
fn filters_narrow_recalls_and_listings_alike() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let (tea, lisbon, note, go) = ("I like green tea.", "I live in Lisbon.", "The train was late.", "We use Go.");
    let memories = json!([
        {"content": tea, "category": "CATEGORY_PREFERENCE", "time": "2024-01-01T00:00:00Z", "metadata": {"app": "mail", "v": "1"}},
        {"content": lisbon, "category": "CATEGORY_FACT", "time": "2024-06-01T00:00:00Z", "metadata": {"app": "chat"}},
    ]);
    let messages =
        json!([{"role": "assistant", "content": note, "time": "2024-09-01T00:00:00Z", "metadata": {"app": "mail"}}]);
    daemon.call("ingest", json!({"scope": scope, "memories": memories, "messages": messages}));
    daemon.remember(&with(&scope, json!({"project": "p"})), json!({"content": go}));
    let cases = [
        (json!({}), vec![tea, lisbon, note]),
        (json!({"kind": "KIND_MEMORY"}), vec![tea, lisbon]),
        (json!({"kind": "KIND_MESSAGE"}), vec![note]),
        (json!({"categories": ["CATEGORY_FACT", "CATEGORY_DECISION"]}), vec![lisbon]),
        (json!({"metadata": {"app": "mail"}}), vec![tea, note]),
        (json!({"metadata": {"app": "mail", "v": "1"}}), vec![tea]),
        (json!({"metadata": {"app": "other"}}), vec![]),
        (json!({"since": "2024-06-01T08:00:00+08:00"}), vec![lisbon, note]),
        (json!({"until": "2024-06-01T00:00:00Z"}), vec![tea]),
        (json!({"all_projects": true, "since": "2024-07-01T00:00:00Z"}), vec![note, go]),
    ];
    for (filter, expected) in cases {
        let request = json!({"scope": scope, "filter": filter});
        let listed = [("list", "memories"), ("list_messages", "messages")]
            .map(|(call, key)| column(&daemon.call(call, request.clone())[key], "content"));
        let found = daemon.call("recall", with(&request, json!({"query": "tea, home, trains", "min_relevance": 0})));
        for mut contents in [listed.concat(), column(&found["hits"], "content")] {
            contents.sort();
            assert_eq!(contents, expected, "{filter}");
        }
    }
}

#[test]
fn a_times_own_offset_wins_over_the_requests_zone_and_that_over_the_users() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    daemon.call("update_settings", json!({"scope": scope, "settings": {"time_zone": "America/New_York"}}));
    let cases = [
        ("2026-03-01T23:30:00+05:45", "Asia/Shanghai", "2026-03-01T23:30:00+05:45"),
        ("2026-03-01T23:30:00Z", "Asia/Shanghai", "2026-03-02T07:30:00+08:00"),
        ("2026-03-01T23:30:00.25+00:00", "-03:00", "2026-03-01T20:30:00.25-03:00"),
        ("2026-03-01T23:30:00Z", "", "2026-03-01T18:30:00-05:00"),
        ("0001-01-01T00:00:00Z", "-03:00", "0001-01-01T00:00:00Z"),
        ("2026-07-01 23:30:00z", "", "2026-07-01T19:30:00-04:00"),
    ];
    for (time, zone, _) in cases {
        let messages = json!([{"id": format!("{time}{zone}"), "role": "assistant", "content": "Hello.", "time": time}]);
        daemon.call("ingest", json!({"scope": scope, "time_zone": zone, "messages": messages}));
    }
    assert_eq!(column(&daemon.messages(&scope), "time"), cases.map(|(.., stored)| stored));
}

#[test]
fn the_earliest_and_latest_times_are_served() {
    let daemon = Daemon::shared();
    let times = ["0000-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-12-30T00:00:00Z"];
    for time in times {
        let scope = new_scope();
        daemon.say(
            &scope,
            json!([{"role": "user", "content": "I moved to Oslo last year and start work next month.", "time": time}]),
        );
        for asked_at in times {
            let query = "Where did I move last year, and what is next week?";
            let found = daemon
                .call("recall", json!({"scope": scope, "query": query, "asked_at": asked_at, "min_relevance": 0}));
            assert!(found["hits"].to_string().contains("Oslo"), "said at {time}, asked at {asked_at}");
        }
    }
}
