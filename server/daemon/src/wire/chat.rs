//! Turns a message, as the OpenAI and Anthropic SDKs dump it, into the proto's `NewMessage`.

use serde_json::{Map, Value, json};

/// The fields of `NewMessage`, in both of JSON's spellings.
const OURS: [&str; 10] =
    ["id", "json", "role", "name", "content", "time", "metadata", "blocks", "tool_calls", "toolCalls"];
/// Fields of the providers' requests that hold nothing to remember.
const PASSED_OVER: [&str; 5] = ["cache_control", "phase", "status", "tool_call_id", "type"];
/// A `google.protobuf.Value` holds whole numbers only below this.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Any other unknown field stays, to be refused as a typo.
pub(super) fn adapt(message: &mut Map<String, Value>) {
    wrap_bare_item(message);
    // A model's reply gains fields with each release of an SDK, so those cannot be listed.
    let is_reply = message.get("role").is_some_and(|role| role == "assistant")
        && ["content", "tool_calls", "function_call"].iter().any(|&field| message.contains_key(field));
    if message.get("content").is_some_and(Value::is_array) && message.get("blocks").is_none_or(Value::is_null) {
        let blocks = message.remove("content").unwrap_or_default();
        message.insert("blocks".into(), blocks);
    }
    let transcript = message.get("audio").map(|audio| &audio["transcript"]);
    let said_elsewhere = message.get("refusal").into_iter().chain(transcript).find(|text| text.is_string()).cloned();
    for (field, value) in [("content", said_elsewhere), ("tool_calls", legacy_call(message))] {
        if let Some(value) = value.filter(|_| message.get(field).is_none_or(Value::is_null)) {
            message.insert(field.into(), value);
        }
    }
    message.retain(|field, _| OURS.contains(&field.as_str()) || !(is_reply || PASSED_OVER.contains(&field.as_str())));
    for field in ["blocks", "tool_calls", "toolCalls"] {
        message.get_mut(field).into_iter().for_each(keep_arguments_exact);
    }
}

fn legacy_call(message: &Map<String, Value>) -> Option<Value> {
    message.get("function_call").filter(|call| call.is_object()).map(|call| json!([call]))
}

/// The Responses API lists tool calls, their outputs and reasoning beside the messages, with no role.
fn wrap_bare_item(item: &mut Map<String, Value>) {
    let kind = item.get("type").and_then(Value::as_str).filter(|_| !item.contains_key("role")).unwrap_or_default();
    let field = match kind {
        "function_call" | "custom_tool_call" => "tool_calls",
        _ if kind == "reasoning" || kind.ends_with("_call") || kind.ends_with("_output") => "blocks",
        _ => return,
    };
    let mut bare = std::mem::take(item);
    item.extend(["id", "time", "metadata"].iter().filter_map(|&field| bare.remove_entry(field)));
    item.insert("role".into(), "assistant".into());
    item.insert(field.into(), json!([bare]));
}

/// Writes a tool's arguments as text now, since the way through the proto would lose their nulls and 64-bit ids.
fn keep_arguments_exact(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            for (field, value) in fields {
                if value.is_object() && ["arguments", "input", "args"].contains(&field.as_str()) {
                    value.sort_all_objects();
                    *value = value.to_string().into();
                }
                keep_arguments_exact(value);
            }
        }
        Value::Array(entries) => entries.iter_mut().for_each(keep_arguments_exact),
        Value::Number(number) if number.as_f64().is_some_and(|number| number.abs() >= EXACT) => {
            *json = number.to_string().into();
        }
        _ => {}
    }
}
