//! Reads the entries of a prompt or a reply, in any of the three APIs, as turns of text.

use recalld_core::{
    blocks::{self, Flattened},
    context::without_blocks,
    limits,
    message::Role,
};
use serde_json::Value;

use crate::transcript;

/// A tool may return whole files. Only so much of one is stored, as embedding it all would hold up the next turn.
const TOOL_BYTES: usize = 16 * 1024;

/// A message, or one of the items that the Responses API lists beside messages.
#[derive(Debug)]
pub(super) struct Entry {
    /// A turn of Anthropic's that carries tool results and no words is the tool's.
    pub role: Role,
    pub speaker: Option<String>,
    flat: Flattened,
}

impl Entry {
    /// What cannot be read has no text.
    pub fn read(entry: &Value) -> Self {
        let kind = entry["type"].as_str().unwrap_or_default();
        let Some(role) = entry["role"].as_str() else {
            let item = std::slice::from_ref(entry);
            let (blocks, calls) = if kind == "custom_tool_call" { (&[][..], item) } else { (item, &[][..]) };
            let role = match kind {
                "" => Role::System,
                _ if kind.ends_with("_output") || kind.ends_with("_response") => Role::Tool,
                _ => Role::Assistant,
            };
            return Self {
                role,
                speaker: None,
                flat: blocks::flatten(String::new(), blocks, calls).unwrap_or_default(),
            };
        };
        let list = |field: &str| entry[field].as_array().map_or(&[][..], Vec::as_slice);
        let text =
            [&entry["content"], &entry["refusal"], &entry["audio"]["transcript"]].into_iter().find_map(Value::as_str);
        let calls =
            entry.get("function_call").filter(|call| call.is_object()).map_or(list("tool_calls"), std::slice::from_ref);
        let mut flat = blocks::flatten(text.unwrap_or_default().into(), list("content"), calls).unwrap_or_default();
        if role == "user" {
            // A coding agent puts files and its own remarks here, which must not be mined as the user's words.
            flat.said = transcript::without_insertions(flat.said);
        }
        let only_results =
            flat.said.trim().is_empty() && list("content").iter().any(|block| block["type"] == "tool_result");
        let role = if only_results { Role::Tool } else { Role::parse(role).unwrap_or(Role::System) };
        let speaker =
            entry["name"].as_str().filter(|name| role == Role::User && (1..=limits::NAME.max).contains(&name.len()));
        Self { role, speaker: speaker.map(Into::into), flat }
    }

    /// Its tool results and its words, as they are stored. The app's own instructions are not.
    pub fn turns(self) -> impl Iterator<Item = (Role, String)> {
        let parts = [(Role::Tool, self.flat.tool_results), (self.role, self.flat.said)];
        parts.into_iter().filter_map(|(role, text)| {
            let text = without_blocks(&text);
            let most = if role == Role::Tool { TOOL_BYTES } else { limits::MESSAGE.max };
            let text = text[..text.floor_char_boundary(most)].trim();
            (role != Role::System && !text.is_empty()).then(|| (role, text.into()))
        })
    }
}
