//! Reads a request from proto3 JSON, and says what is wrong with one that cannot be read.

use recalld_core::{invalid::Invalid, limits};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::chat;
use crate::proto::NewMessage;

pub(crate) fn request<In: DeserializeOwned>(body: &[u8]) -> Result<In, Invalid> {
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body);
    let mut json = parse(if body.is_empty() { b"{}" } else { body }, "body")?;
    let messages = json.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    messages.filter_map(Value::as_object_mut).for_each(chat::adapt);
    typed(json, "body")
}

/// The message that is in the field `json`, with the id, time and labels that were set beside it.
pub(super) fn unpack(outer: NewMessage) -> Result<NewMessage, Invalid> {
    let NewMessage { id, role, name, content, time, metadata, blocks, tool_calls, json } = outer;
    let mut json = parse(json.as_bytes(), "json")?;
    json.as_object_mut().into_iter().for_each(chat::adapt);
    let mut inner: NewMessage = typed(json, "json")?;
    if [role, name, content].iter().chain([&inner.json]).any(|text| !text.is_empty()) || blocks.or(tool_calls).is_some()
    {
        return Err(Invalid::new("json", "holds the whole message; set only id, time and metadata beside it"));
    }
    for (field, given) in [(&mut inner.id, id), (&mut inner.time, time)] {
        if !given.is_empty() {
            *field = given;
        }
    }
    inner.metadata.extend(metadata);
    Ok(inner)
}

/// Refuses JSON that would take far more memory than its bytes, before anything is built of it.
pub(crate) fn check_values(text: &[u8], whole: &str) -> Result<(), Invalid> {
    // A value takes two bytes at least, so most requests need no count.
    if text.len() > 2 * limits::VALUES.max { limits::VALUES.check(whole, values_in(text)) } else { Ok(()) }
}

fn parse(text: &[u8], whole: &str) -> Result<Value, Invalid> {
    check_values(text, whole)?;
    serde_json::from_slice(text).map_err(|error| Invalid::new(whole, format!("is not JSON in UTF-8: {error}")))
}

/// Counts the members of every list and object, and builds none. An empty one counts as having one.
fn values_in(json: &[u8]) -> usize {
    let (mut values, mut in_text, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_text = !in_text,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_text => values += 1,
            _ => {}
        }
    }
    values
}

fn typed<In: DeserializeOwned>(mut json: Value, whole: &str) -> Result<In, Invalid> {
    drop_nulls(&mut json);
    serde_path_to_error::deserialize(json).map_err(|error| {
        let mut field = Some(error.path().to_string()).filter(|path| path != ".").unwrap_or_else(|| whole.into());
        field.truncate(field.floor_char_boundary(limits::NAME.max));
        Invalid::new(field, problem(&error.into_inner().to_string()))
    })
}

/// In proto3 JSON a null field is an absent one.
fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(entries) => entries.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Rewords serde's complaint, which speaks of Rust's types and quotes the value, though that may be a user's text.
fn problem(complaint: &str) -> String {
    let Some((fault, expected)) = complaint.rsplit_once(", expected ") else {
        // pbjson reads numbers through an untagged enum, whose errors name nothing that is expected.
        let is_duplicate = complaint.starts_with("duplicate field");
        return if is_duplicate { complaint } else { "must be a number in the field's range" }.into();
    };
    let expected = match expected.strip_prefix("struct ") {
        Some(message) => format!("an object, a {message}"),
        None => expected.trim_start_matches("expected ").replace("a sequence", "a list").replace("a map", "an object"),
    };
    let fault = if fault.starts_with("unknown field") {
        "is an unknown field"
    } else if fault.starts_with("invalid type") {
        "has the wrong type"
    } else {
        "has an unknown value"
    };
    format!("{fault}; expected {expected}")
}
