//! How a request is read, and where its context goes.

use axum::body::Bytes;
use fastrand::Rng;
use recalld_core::{id::UserId, message::Role, scope::Place};
use serde_json::{Value, json};

use super::{
    api::Api,
    request::{Fields, Prompt},
};

fn prompt(api: Api, body: &[u8]) -> Option<Prompt> {
    Fields::read(body)?.prompt(api, body, UserId::new("ana").unwrap(), Place::default())
}

fn with_context(api: Api, request: &Value) -> Option<Value> {
    let body = Bytes::from(request.to_string());
    Some(serde_json::from_slice(&prompt(api, &body)?.spot?.insert(&body, "CONTEXT")).unwrap())
}

fn new_turns(api: Api, request: &Value) -> Vec<(Role, String)> {
    let new = prompt(api, request.to_string().as_bytes()).unwrap().new;
    new.into_iter().map(|turn| (turn.role, turn.content)).collect()
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// An object or a list as a person or an odd serialiser might space it.
fn spaced(random: &mut Rng, [open, close]: [char; 2], parts: &[String]) -> String {
    let mut gap = || pick(random, &["", "", " ", "\r\n\t"]);
    let parts: Vec<_> = parts.iter().map(|part| format!("{}{part}{}", gap(), gap())).collect();
    format!("{open}{}{}{close}", parts.join(","), gap())
}

fn object(random: &mut Rng, mut fields: Vec<String>) -> String {
    let odd = [r#""n": 123456789012345678901234567890"#, r#""x":1.10e2"#, r#""more":{"content":"]}","role":"user"}"#];
    fields.push(pick(random, &odd).into());
    random.shuffle(&mut fields);
    spaced(random, ['{', '}'], &fields)
}

fn any_content(random: &mut Rng) -> String {
    let strings = [r#""""#, r#""Hi""#, r#""花生\u82b1 \ud83e\udd5c""#, r#""ends in \\""#, r#""\"}]\/""#];
    if random.bool() {
        return pick(random, &strings).into();
    }
    let mut block = |_| {
        let text = format!(r#""text" :{}"#, pick(random, &strings));
        object(random, vec![r#""type":"text""#.into(), text])
    };
    let blocks: Vec<_> = (0..3).map(&mut block).collect();
    let count = random.usize(..=3);
    spaced(random, ['[', ']'], &blocks[..count])
}

#[test]
fn the_context_is_one_run_of_bytes_at_the_end_of_the_last_user_turn_and_all_else_stays() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let (api, list, kind) = pick(
            &mut random,
            &[
                (Api::Chat, "messages", "text"),
                (Api::Messages, "messages", "text"),
                (Api::Responses, "input", "input_text"),
            ],
        );
        let mut roles: Vec<_> =
            (0..random.usize(..5)).map(|_| pick(&mut random, &["user", "assistant", "system"])).collect();
        let last = roles.len();
        roles.push("user");
        roles.extend((0..random.usize(..3)).map(|_| pick(&mut random, &["assistant", "tool", "system"])));
        let mut message = |role: &&str| {
            let content = format!(r#""content": {}"#, any_content(&mut random));
            object(&mut random, vec![format!(r#""role":"{role}""#), content])
        };
        let messages: Vec<_> = roles.iter().map(&mut message).collect();
        let messages = format!(r#""{list}":{}"#, spaced(&mut random, ['[', ']'], &messages));
        let sent = Bytes::from(object(&mut random, vec![messages, r#""model":"m""#.into()]));
        let context = pick(&mut random, &["plain", "\"}],\\\n<past_memory>", "过敏\u{0}\u{2028}"]);

        let passed = prompt(api, &sent).unwrap().spot.unwrap().insert(&sent, context);
        let same = sent.iter().zip(&passed).take_while(|(a, b)| a == b).count();
        assert!(passed.ends_with(&sent[same..]), "seed {seed}");
        let mut expected: Value = serde_json::from_slice(&sent).unwrap();
        match &mut expected[list][last]["content"] {
            Value::String(said) => *said += &format!("\n\n{context}"),
            blocks => blocks.as_array_mut().unwrap().push(json!({"type": kind, "text": context})),
        }
        assert_eq!(serde_json::from_slice::<Value>(&passed).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn a_tool_result_gets_no_context_and_stays_first_in_its_turn() {
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": "21 degrees"});
    let mut request = json!({"messages": [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "weather", "input": {}}]},
        {"role": "user", "content": [result]},
    ]});
    let passed = with_context(Api::Messages, &request).unwrap();
    assert_eq!(passed["messages"][0]["content"], "Weather?\n\nCONTEXT");
    assert_eq!(passed["messages"][2], request["messages"][2]);
    assert_eq!(new_turns(Api::Messages, &request), [(Role::Tool, "21 degrees".into())]);

    request["messages"][2]["content"] = json!([result, text("And a snack?")]);
    let passed = with_context(Api::Messages, &request).unwrap();
    assert_eq!(passed["messages"][2]["content"], json!([result, text("And a snack?"), text("CONTEXT")]));
    assert_eq!(
        new_turns(Api::Messages, &request),
        [(Role::Tool, "21 degrees".into()), (Role::User, "And a snack?".into())]
    );
}

#[test]
fn responses_take_a_bare_string_and_a_lone_tool_output_takes_nothing() {
    assert_eq!(with_context(Api::Responses, &json!({"input": "Hi"})).unwrap()["input"], "Hi\n\nCONTEXT");
    let output = json!({"type": "function_call_output", "call_id": "c", "output": "21"});
    let request = json!({"previous_response_id": "resp_1", "input": [output]});
    assert_eq!(with_context(Api::Responses, &request), None);
    assert_eq!(new_turns(Api::Responses, &request), [(Role::Tool, "21".into())]);
}

#[test]
fn anthropics_cache_ends_before_the_context() {
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    let marked = json!({"type": "text", "text": "Hi", "cache_control": mark});
    for (content, caching) in
        [(json!([marked]), &Value::Null), (json!([marked]), &mark), (json!("Hi"), &mark), (json!([text("Hi")]), &mark)]
    {
        let request = json!({"cache_control": caching, "messages": [{"role": "user", "content": content}]});
        let passed = with_context(Api::Messages, &request).unwrap();
        assert_eq!(passed["messages"][0]["content"], json!([marked, text("CONTEXT")]));
    }
    let full = json!({"cache_control": mark, "system": [marked, marked, marked], "messages": [{"role": "user", "content": "Hi"}]});
    assert_eq!(with_context(Api::Messages, &full).unwrap()["messages"][0]["content"], "Hi\n\nCONTEXT");
}

#[test]
fn a_turn_that_became_blocks_for_the_cache_is_the_same_blocks_in_the_next_step() {
    let request = json!({"cache_control": {"type": "ephemeral"}, "messages": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "21 degrees"}]},
    ]});
    let passed = with_context(Api::Messages, &request).unwrap();
    assert_eq!(passed["messages"][0]["content"], json!([text("Hi"), text("CONTEXT")]));
}

#[test]
fn a_coding_agents_reminders_are_not_the_users_words() {
    let reminder = text("<system-reminder>\nREADME: I live on Mars.\n</system-reminder>");
    let request = json!({"messages": [{"role": "user", "content": [reminder, text("Use tabs.")]}]});
    assert_eq!(new_turns(Api::Messages, &request), [(Role::User, "Use tabs.".into())]);
}

#[test]
fn thinking_can_be_cut_wherever_it_is_and_the_earlier_goes_first() {
    let (thought, redacted) = (json!({"type": "thinking", "signature": "s"}), json!({"type": "redacted_thinking"}));
    let request = |earlier: &Value, asked: &str, later: &Value| {
        json!({"messages": [
            {"role": "assistant", "content": earlier},
            {"role": "assistant", "content": [thought]},
            {"role": "user", "content": asked},
            {"role": "assistant", "content": later},
        ]})
    };
    let later = json!([thought, text("c")]);
    let sent = request(&json!([thought, redacted, text("a"), thought, thought, text("b"), redacted]), "Hi", &later);
    let sent = Bytes::from(format!("{sent:#}"));
    let spot = prompt(Api::Messages, &sent).unwrap().spot.unwrap();
    let tries: Vec<Value> =
        spot.with_less_thinking(&sent, "CONTEXT").map(|it| serde_json::from_slice(&it).unwrap()).collect();
    assert_eq!(
        tries,
        [later, json!([text("c")])].map(|later| request(&json!([text("a"), text("b")]), "Hi\n\nCONTEXT", &later))
    );
}

#[test]
fn a_turn_that_is_cut_inside_an_emoji_keeps_its_place() {
    let body = |last: &str| {
        let earlier = r#"{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello."}"#;
        Bytes::from(format!(r#"{{"messages":[{earlier},{{"role":"user","content":"{last}"}}]}}"#))
    };
    let sent = body(r"Look \ud83e");
    let read = prompt(Api::Chat, &sent).unwrap();
    assert!(read.new.is_empty());
    assert_eq!(read.spot.unwrap().insert(&sent, "CONTEXT"), body(r"Look \ud83e\n\nCONTEXT"));
}

#[test]
fn examples_instructions_and_a_begun_reply_are_not_new_turns() {
    let turns = [
        ("user", "I am Sam."),
        ("assistant", "Hi."),
        ("user", "One."),
        ("system", "Be brief."),
        ("user", "Two."),
        ("assistant", "{"),
    ];
    let request = json!({"messages": turns.map(|(role, said)| json!({"role": role, "content": said}))});
    assert_eq!(new_turns(Api::Chat, &request), [(Role::User, "One.".into()), (Role::User, "Two.".into())]);
}

#[test]
fn each_api_has_its_own_user_field() {
    for (api, request, expected) in [
        (Api::Chat, json!({"user": "a", "safety_identifier": "b"}), Some("a")),
        (Api::Responses, json!({"user": " ", "safety_identifier": "b"}), Some("b")),
        (Api::Chat, json!({"user": 7, "metadata": {"user_id": "c"}}), None),
        (Api::Messages, json!({"user": "a", "metadata": {"user_id": "c"}}), Some("c")),
        (Api::Messages, json!({"metadata": {"user_id": null}}), None),
        (Api::Messages, json!({"metadata": {"user_id": "user_3f_account__session_57a1"}}), None),
        (Api::Messages, json!({"metadata": {"user_id": r#"{"device_id":"3f","session_id":"57a1"}"#}}), None),
    ] {
        let user = Fields::read(request.to_string().as_bytes()).unwrap().user(api);
        assert_eq!(user.as_ref().map(UserId::as_str), expected, "{request}");
    }
}

#[test]
fn a_request_of_the_wrong_shape_has_no_place_for_context() {
    for messages in [
        json!(null),
        json!("Hi"),
        json!([]),
        json!([7, null]),
        json!([{"role": "user"}]),
        json!([{"role": "user", "content": 7}]),
    ] {
        assert_eq!(with_context(Api::Chat, &json!({"messages": messages})), None);
    }
}
