//! What is added to a request, and what is stored of it.

use serde_json::json;

use super::rig::{CHAT, Rig, chat, completion};
use crate::{harness::new_user, shorthand::column};

const FACT: &str = "I am allergic to peanuts.";
const QUESTION: &str = "What am I allergic to?";

#[test]
fn the_very_next_conversation_is_told_and_what_was_added_is_not_stored() {
    let (rig, user) = (Rig::shared(), new_user());
    let headers = [("x-recalld-user", &*user), ("authorization", "Bearer sk-their-key")];
    assert_eq!(rig.chat(&headers, &[FACT, "Noted."]).json(), chat(&[FACT]));
    let passed = rig.chat(&headers, &[QUESTION, "Nuts."]);
    assert!(passed.context().contains(FACT));
    assert_eq!(passed.headers["content-length"], passed.body.len().to_string());
    // A model may quote its whole prompt.
    rig.chat(&headers, &[QUESTION, passed.json()["messages"][0]["content"].as_str().unwrap()]);
    assert_eq!(rig.sessions(&user), [vec![FACT, "Noted."], vec![QUESTION, "Nuts.", QUESTION]]);

    assert_eq!(rig.chat(&[("x-recalld-user", &new_user())], &[QUESTION, "Who knows?"]).context(), "");
    assert!(!["peanuts", "sk-their-key", &user].iter().any(|secret| rig.daemon.log().contains(secret)));
}

#[test]
fn a_project_keeps_to_itself() {
    let (rig, user) = (Rig::shared(), new_user());
    let within = |project| [("x-recalld-user", &*user), ("x-recalld-project", project)];
    rig.chat(&within("厨房"), &[FACT, "Noted."]);
    assert_eq!(rig.chat(&within("garden"), &[QUESTION, "Who knows?"]).context(), "");
    assert!(rig.chat(&within("厨房"), &[QUESTION, "Nuts."]).context().contains(FACT));
}

#[test]
fn a_turn_is_in_the_context_only_once_it_has_left_the_request() {
    let (rig, user) = (Rig::shared(), new_user());
    let (headers, turns) =
        ([("x-recalld-user", &*user)], [FACT, "Noted.", QUESTION, "Nuts.", "Name my allergy again.", "Still nuts."]);
    rig.chat(&headers, &turns[..2]);
    assert_eq!(rig.chat(&headers, &turns[..4]).context(), "");
    assert!(rig.chat(&headers, &turns[2..]).context().contains(FACT));
    assert_eq!(rig.sessions(&user), [turns]);
}

#[test]
fn a_retry_stores_nothing_more_and_a_regeneration_only_its_reply() {
    let rig = Rig::shared();
    for session in ["", "s1"] {
        let user = new_user();
        let headers = [("x-recalld-user", &*user), ("x-recalld-session", session)];
        for reply in ["Peanuts, noted.", "Peanuts, noted.", "I see."] {
            assert_eq!(rig.chat(&headers, &[FACT, reply]).context(), "");
        }
        for _ in 0..2 {
            rig.chat(&headers, &[FACT, "I see.", "Go on.", "Fine."]);
        }
        rig.chat(&headers, &[FACT, "I see.", "Go on.", "Fine.", "Go on.", "Fine."]);
        assert_eq!(rig.sessions(&user), [[FACT, "Peanuts, noted.", "I see.", "Go on.", "Fine.", "Go on.", "Fine."]]);
    }
}

#[test]
fn conversations_that_begin_alike_part_where_they_differ() {
    let (rig, user) = (Rig::shared(), new_user());
    let [a, b] = ["I keep bees.", "I play the oboe."].map(|said| ["Hi", "Hello.", said, "Nice.", "Thanks", "Sure."]);
    for turns in [&a[..2], &b[..2], &a[..4], &b[..4], &a, &b, &a[..2]] {
        rig.chat(&[("x-recalld-user", &user)], turns);
    }
    assert_eq!(rig.sessions(&user), [&a[..2], &a, &b[2..]]);
}

#[test]
fn an_app_that_names_its_session_and_sends_no_history_is_given_the_last_turns() {
    let (rig, user) = (Rig::shared(), new_user());
    let headers = [("x-recalld-user", &*user), ("x-recalld-session", "s1")];
    rig.chat(&headers, &["Pick a number.", "Seven."]);
    assert!(rig.chat(&headers, &["Double it.", "Fourteen."]).context().contains("Seven."));
    rig.chat(&headers, &["Pick a number.", "Seven."]);
    assert_eq!(rig.sessions(&user)[0].len(), 6);
}

#[test]
fn previous_response_ids_chain_into_one_session_that_is_not_repeated() {
    let (rig, user) = (Rig::shared(), new_user());
    let respond = |previous: Option<&str>, input: &str, id: &str| {
        let request =
            json!({"model": "m", "safety_identifier": user, "input": input, "previous_response_id": previous});
        let output =
            json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": id}]}]);
        rig.exchange("/v1/responses", &[], &request, &json!({"id": id, "status": "completed", "output": output}))
            .context()
    };
    respond(None, FACT, "r1");
    assert_eq!(respond(Some("r1"), QUESTION, "r2"), "");
    respond(Some("r2"), "Thanks", "r3");
    respond(Some("r1"), "Another way.", "r4");
    assert_eq!(rig.sessions(&user), [vec!["Another way.", "r4"], vec![FACT, "r1", QUESTION, "r2", "Thanks", "r3"]]);
}

#[test]
fn each_step_of_a_tool_loop_gets_the_same_context_until_some_of_it_is_forgotten() {
    let (rig, user) = (Rig::shared(), new_user());
    let (scope, headers) = (json!({"user_id": user}), [("x-recalld-user", &*user)]);
    let id = rig.daemon.remember(&scope, json!({"content": FACT}));
    let call = json!({"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": "{}"}}]});
    let mut request = json!({"model": "m", "tools": [], "messages": [{"role": "user", "content": QUESTION}]});
    let first = rig.exchange(CHAT, &headers, &request, &json!({"choices": [{"message": call}]}));
    assert!(first.context().contains(FACT));

    rig.daemon.remember(&scope, json!({"content": "I am allergic to shellfish."}));
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "I live on Mars."});
    request["messages"].as_array_mut().unwrap().extend([call.clone(), result.clone()]);
    let second = rig.exchange(CHAT, &headers, &request, &completion("Nuts."));
    assert_eq!(second.json()["messages"], json!([first.json()["messages"][0], call, result]));
    assert_eq!(rig.sessions(&user), [[QUESTION, "[tool call] find({})", "I live on Mars.", "Nuts."]]);
    assert!(!column(&rig.daemon.memories(&scope), "content").concat().contains("Mars"));

    rig.daemon.call("forget", json!({"scope": scope, "ids": [id]}));
    let third = rig.exchange(CHAT, &headers, &request, &completion("Nuts.")).context();
    assert!(third.contains("shellfish") && !third.contains("peanuts"), "{third}");
}

#[test]
fn thinking_that_is_refused_without_its_context_is_left_out_of_a_second_try() {
    let (rig, user) = (Rig::shared(), new_user());
    let (thought, said) =
        (json!({"type": "thinking", "thinking": "Hm.", "signature": "s"}), json!({"type": "text", "text": "Hello."}));
    let mut request = chat(&["Hi", "", "Go on."]);
    (request["messages"][1]["content"], request["metadata"]) = (json!([thought, said]), json!({"user_id": user}));
    let send = || rig.send("POST /v1/messages", &[], request.to_string().as_bytes());
    let mut caller = send();
    let unbound = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    assert_eq!(caller.call().answer("400 Bad Request", unbound).json(), request);
    assert_eq!(caller.call().answer("200 OK", "{}").json()["messages"][1]["content"], json!([said]));
    assert_eq!(caller.response().status(), 200);

    let (mut caller, own_fault) = (send(), "Invalid `signature` in `thinking` block");
    caller.call().answer("400 Bad Request\r\nrequest-id: r1", own_fault);
    let response = caller.response();
    assert_eq!((response.status(), &*response.headers["request-id"]), (400, "r1"));
    assert!(response.body == own_fault.as_bytes() && caller.calls.try_recv().is_err());
}

#[test]
fn a_request_that_is_too_long_with_its_context_goes_again_as_it_was_sent() {
    let (rig, user) = (Rig::shared(), new_user());
    rig.daemon.remember(&json!({"user_id": user}), json!({"content": FACT}));
    let request = chat(&[QUESTION]).to_string();
    for (head, body, status) in [("200 OK", "{}", 200), ("400 Bad Request", "prompt is too long: 9 > 8", 400)] {
        let mut caller = rig.send(&format!("POST {CHAT}"), &[("x-recalld-user", &user)], request.as_bytes());
        assert!(caller.call().answer("400 Bad Request", "prompt is too long: 99 > 8").context().contains(FACT));
        assert_eq!(caller.call().answer(head, body).body, request.as_bytes());
        let response = caller.response();
        assert_eq!((response.status(), &*response.body), (status, body.as_bytes()));
    }
}

#[test]
fn a_regeneration_does_not_bring_back_a_sentence_that_was_forgotten() {
    let (rig, rest) = (Rig::shared(), "What snack would suit a long train ride?");
    let said = format!("{FACT} {rest}");
    for (session, earlier) in [("", &[][..]), ("s1", &[]), ("", &["Hi", "Hello."])] {
        let user = new_user();
        let (scope, headers) = (json!({"user_id": user}), [("x-recalld-user", &*user), ("x-recalld-session", session)]);
        if !earlier.is_empty() {
            rig.chat(&headers, earlier);
        }
        rig.chat(&headers, &[earlier, &[&said, "Crisps."]].concat());
        rig.sessions(&user);
        rig.daemon.call("forget", json!({"scope": scope, "ids": column(&rig.daemon.memories(&scope), "id")}));
        rig.chat(&headers, &[earlier, &[&said, "Fruit."]].concat());
        rig.chat(&headers, &[earlier, &[&said, "Fruit.", "Thanks", "Sure."]].concat());
        assert_eq!(rig.sessions(&user), [[earlier, &[rest, "Crisps.", "Fruit.", "Thanks", "Sure."]].concat()]);
    }
}

#[test]
fn a_conversation_that_was_erased_is_not_stored_when_it_is_sent_again_but_what_is_said_anew_is() {
    let (rig, turns) = (Rig::shared(), ["Hi", "Hello.", FACT, "Noted.", "Thanks", "Sure."]);
    for session in ["", "s1"] {
        let user = new_user();
        let headers = [("x-recalld-user", &*user), ("x-recalld-session", session)];
        [2, 4].into_iter().for_each(|end| drop(rig.chat(&headers, &turns[..end])));
        assert_eq!(rig.sessions(&user), [&turns[..4]]);
        let sessions = rig.daemon.all("list_sessions", "sessions", json!({"scope": {"user_id": user}}));
        let scope = json!({"user_id": user, "session_id": sessions[0]["id"]});
        rig.daemon.call("forget", json!({"scope": scope, "entire": "ENTIRE_SESSION"}));

        for again in [&turns[..2], &turns[..4], &[&turns[..3], &["So, no peanuts."]].concat()] {
            rig.chat(&headers, again);
        }
        rig.chat(&[headers[0], ("x-recalld-session", "fork")], &turns[..4]);
        assert_eq!(rig.sessions(&user), Vec::<Vec<String>>::new());
        rig.chat(&headers, &turns);
        rig.chat(&headers, &[&turns[..], &[FACT, "Noted."]].concat());
        assert_eq!(rig.sessions(&user), [["Thanks", "Sure.", FACT, "Noted."]]);
    }
}
