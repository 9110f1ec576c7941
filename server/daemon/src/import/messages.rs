//! Reads messages in the shape of the OpenAI and Anthropic APIs, as logs and datasets keep them.

use serde_json::{Map, Value};

use super::{
    Item, Parsed, Turn, columns,
    record::{first, labels},
    times::Times,
};
use crate::{proto::NewMessage, wire};

const FORMAT: &str = "messages";
const TIME: [&str; 8] = ["time", "timestamp", "created_at", "createdAt", "create_time", "created", "date", "ts"];
const SESSION: [&str; 8] =
    ["session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "threadId", "chat_id", "chatId"];
const USER: [&str; 3] = ["user_id", "userId", "user"];
/// The fields that may hold what was said. A log's other fields are its own affair.
const WORDS: [&str; 5] = ["content", "tool_calls", "function_call", "refusal", "audio"];

/// The Responses API lists tool calls, their outputs and reasoning with a type and no role.
pub(super) fn is_message(json: &Value) -> bool {
    let is_bare_item = |kind: &str| kind == "reasoning" || kind.ends_with("_call") || kind.ends_with("_output");
    json.get("role").is_some() || json["type"].as_str().is_some_and(is_bare_item)
}

/// A list of messages, or an object that has one.
pub(super) fn conversation(json: &Value, times: &mut Times) -> Result<Parsed, String> {
    let messages = json.as_array().or(json["messages"].as_array()).ok_or("messages: must be a list")?;
    let began = times.read(&first(json, &TIME))?;
    let mut users = [json, &json["scope"]].into_iter().chain(messages.iter().filter(|it| it["role"] == "user"));
    let turn = |(n, message)| {
        let turn = turn(message, times).map_err(|problem| format!("message {n}: {problem}"))?;
        Ok(Item::Turn(Turn { time: turn.time.or_else(|| began.clone()), ..turn }))
    };
    let sessions = [first(json, &SESSION), first(&json["scope"], &SESSION), first(json, &["id", "uuid"])];
    Ok(Parsed {
        format: FORMAT,
        user: users.find_map(|json| wire::read::text(first(json, &USER))).unwrap_or_default(),
        session: sessions.into_iter().find(|id| !id.is_empty()).unwrap_or_default(),
        is_whole: true,
        items: (1..).zip(messages).map(turn).collect(),
        ..Parsed::default()
    })
}

/// One message among others.
pub(super) fn lone(json: &Value, times: &mut Times) -> Parsed {
    let items = vec![turn(json, times).map(Item::Turn)];
    Parsed { format: FORMAT, user: first(json, &USER), session: first(json, &SESSION), items, ..Parsed::default() }
}

/// It is flattened here as the daemon would, so that an image's bytes are never sent.
fn turn(json: &Value, times: &mut Times) -> Result<Turn, String> {
    let mut words = Map::new();
    if json.get("role").is_none() && is_message(json) {
        words.extend(json.as_object().into_iter().flatten().map(|(field, value)| (field.clone(), value.clone())));
        words.retain(|field, _| !["id", "time", "metadata"].contains(&field.as_str()));
    } else {
        let role = columns::role(&first(json, &["role"])).ok_or(columns::UNKNOWN_ROLE)?;
        let fields = WORDS.iter().filter(|&&field| field == "content" || role.as_str() == "assistant");
        words.extend(fields.filter_map(|&field| Some((field.to_owned(), json.get(field)?.clone()))));
        if words.is_empty() {
            let text = json.get("text").or(json.get("message")).ok_or("content: is missing")?;
            words.insert("content".into(), text.clone());
        }
        words.insert("role".into(), role.as_str().into());
    }
    let message = NewMessage { json: Value::Object(words).to_string(), ..NewMessage::default() };
    let flat = wire::read::message(message).map_err(|invalid| invalid.to_string())?;
    Ok(Turn {
        name: first(json, &["name", "speaker"]),
        tool_results: flat.tool_results,
        labels: labels(json),
        ..Turn::new(first(json, &["message_id", "id"]), flat.role, flat.content, times.read(&first(json, &TIME))?)
    })
}
