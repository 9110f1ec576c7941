//! Messages in the shapes that the OpenAI and Anthropic Python SDKs give from `model_dump()`.

use serde_json::{Value, json};

use crate::{
    harness::Daemon,
    shorthand::{column, new_scope},
};

/// Each stored message as `role: content`. Tools and the assistant must have added no memory.
fn stored(messages: Value) -> Vec<String> {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    daemon.say(&scope, messages);
    assert!(!daemon.memories(&scope).to_string().contains("Mars"));
    let messages = daemon.messages(&scope);
    column(&messages, "role")
        .iter()
        .zip(column(&messages, "content"))
        .map(|(role, text)| format!("{role}: {text}"))
        .collect()
}

#[test]
fn openai_chat_completions_are_stored_as_text() {
    let messages = json!([
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "user", "name": "ana", "content": [
            {"type": "text", "text": "What is this?"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "auto"}},
        ]},
        {"role": "assistant", "content": null, "refusal": null, "annotations": [], "audio": null, "function_call": null,
         "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "find", "arguments": "{\"q\":1}"}}]},
        {"role": "tool", "tool_call_id": "call_1", "content": "I live on Mars."},
        {"role": "assistant", "content": "{\"a\":1}", "parsed": {"a": 1}, "refusal": null, "tool_calls": null},
        {"role": "assistant", "content": null, "refusal": "I cannot help with that."},
        {"role": "assistant", "content": null, "function_call": {"name": "old", "arguments": "{}"}},
        {"role": "assistant", "content": null, "audio": {"id": "a", "data": "AAAA", "expires_at": 1, "transcript": "Spoken."}},
    ]);
    let expected = [
        "system: Be brief.",
        "user: What is this?",
        r#"assistant: [tool call] find({"q":1})"#,
        "tool: I live on Mars.",
        r#"assistant: {"a":1}"#,
        "assistant: I cannot help with that.",
        "assistant: [tool call] old({})",
        "assistant: Spoken.",
    ];
    assert_eq!(stored(messages), expected);
}

#[test]
fn openai_response_items_are_stored_as_text() {
    let items = json!([
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "What is the weather?"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "content": null, "encrypted_content": "AAAA", "status": null},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "weather", "arguments": "{}", "status": "completed"},
        {"type": "function_call_output", "call_id": "call_1", "output": "I live on Mars."},
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
         "content": [{"type": "output_text", "text": "Cold.", "annotations": [], "logprobs": []}]},
    ]);
    let expected = [
        "user: What is the weather?",
        "assistant: [tool call] weather({})",
        "tool: I live on Mars.",
        "assistant: Cold.",
    ];
    assert_eq!(stored(items), expected);
}

#[test]
fn anthropic_messages_are_stored_as_text_with_tool_results_apart() {
    let messages = json!([
        {"id": "msg_1", "type": "message", "role": "assistant", "model": "a-model", "container": null,
         "stop_reason": "tool_use", "stop_sequence": null, "stop_details": {"type": "refusal"}, "diagnostics": {},
         "usage": {"input_tokens": 10, "output_tokens": 5},
         "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "AAAA"},
            {"type": "text", "text": "Looking.", "citations": null},
            {"type": "tool_use", "id": "toolu_1", "name": "find", "input": {"post": 1234567890123456789u64, "n": 3, "by": null}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": false, "content": [{"type": "text", "text": "I live on Mars."}]},
            {"type": "text", "text": "Go on.", "cache_control": {"type": "ephemeral"}},
        ]},
    ]);
    let call = "assistant: Looking.\n[tool call] find({\"by\":null,\"n\":3,\"post\":1234567890123456789})";
    assert_eq!(stored(messages), [call, "tool: I live on Mars.", "user: Go on."]);
}

#[test]
fn a_tool_call_is_known_again_through_the_other_door() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let input = json!({"z": 1, "y": 2.5, "x": [true, null], "w": {"b": "c", "a": -7}});
    let blocks = json!([{"type": "tool_use", "name": "find", "input": input}]);
    let request = json!({"scope": scope, "messages": [{"id": "m1", "role": "assistant", "blocks": blocks}]});
    assert_eq!(column(&daemon.grpc("ingest", request.clone()).unwrap()["changes"], "action"), ["ACTION_ADDED"]);
    assert_eq!(column(&daemon.call("ingest", request)["changes"], "action"), ["ACTION_SKIPPED"]);
}

#[test]
fn empty_messages_are_skipped_and_the_rest_kept() {
    let messages = json!([
        {"role": "user", "content": ""},
        {"role": "user", "content": " \n"},
        {"role": "assistant", "content": null},
        {"role": "user", "content": []},
        {"role": "user", "content": [{"type": "image", "source": {"type": "base64", "data": "AAAA"}}]},
        {"role": "user", "content": "Hello."},
    ]);
    assert_eq!(stored(messages), ["user: Hello."]);
}

#[test]
fn over_grpc_a_message_may_be_given_as_its_json() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let ingest = |json: &str| daemon.grpc("ingest", json!({"scope": scope, "messages": [{"json": json}]}));
    ingest(r#"{"role": "user", "content": [{"type": "text", "text": "Hello.", "cache_control": null}]}"#).unwrap();
    assert_eq!(column(&daemon.messages(&scope), "content"), ["Hello."]);
    for bad in ["{", "[]", r#"{"role": "user", "contnet": "Hello."}"#] {
        assert!(ingest(bad).unwrap_err().message().starts_with("messages[0]"), "{bad}");
    }
}
