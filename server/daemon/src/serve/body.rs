//! Reads a request from a JSON body, and says what is wrong with one that cannot be read.

use axum::{extract::Request, http::header};
use futures_util::StreamExt;
use recalld_core::{invalid::Invalid, limits};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::chat;

/// Most clients read no answer until they have sent it all, so this much of an oversized body is read and dropped.
const MOST_DRAINED: usize = 8 * limits::REQUEST.max;

pub(super) async fn read<In: DeserializeOwned>(request: Request) -> Result<In, Invalid> {
    let body = bytes(request).await?;
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&body);
    let mut json: Value = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| Invalid::new("body", format!("is not JSON in UTF-8: {error}")))?;
    let messages = json.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    messages.filter_map(Value::as_object_mut).for_each(chat::adapt);
    drop_nulls(&mut json);
    serde_path_to_error::deserialize(json).map_err(|error| {
        let mut field = Some(error.path().to_string()).filter(|path| path != ".").unwrap_or_else(|| "body".into());
        field.truncate(field.floor_char_boundary(limits::NAME.max));
        Invalid::new(field, problem(&error.into_inner().to_string()))
    })
}

async fn bytes(request: Request) -> Result<Vec<u8>, Invalid> {
    let declared = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    let declared = declared.unwrap_or(0);
    if declared > MOST_DRAINED || request.headers().contains_key(header::EXPECT) {
        limits::REQUEST.check("body", declared)?;
    }
    let (mut chunks, mut body, mut size) = (request.into_body().into_data_stream(), Vec::new(), 0);
    while size <= MOST_DRAINED
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| Invalid::new("body", "was cut off; send it again"))?;
        size += chunk.len();
        if size.max(declared) <= limits::REQUEST.max {
            body.extend_from_slice(&chunk);
        }
    }
    limits::REQUEST.check("body", size).map(|()| body)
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
