//! Adds up the events of a stream to the answer that it would have been unstreamed, as far as that is stored.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::gateway::api::Api;

/// What a block or a tool call is reckoned to take besides its text.
const PART_BYTES: usize = 256;

pub(super) enum Step {
    More,
    /// Given at the first event that says so, since an app may stop reading there.
    Done(Value),
    Failed,
}

#[derive(Default)]
pub(super) struct Deltas {
    text: String,
    /// By index: a content block, a tool call or an output item, and the text that has come for it.
    parts: BTreeMap<u64, (Value, String)>,
    /// About how much is held.
    pub bytes: usize,
}

impl Deltas {
    pub fn push(&mut self, api: Api, data: &[u8]) -> Step {
        if api == Api::Chat && data.starts_with(b"[DONE]") {
            return self.completion();
        }
        let Ok(event @ Value::Object(_)) = serde_json::from_slice(data) else { return Step::More };
        match api {
            _ if !event["error"].is_null() || event["type"] == "error" => Step::Failed,
            Api::Chat => self.chat(&event),
            Api::Responses => self.responses(event, data.len()),
            Api::Messages => self.messages(event, data.len()),
        }
    }

    fn chat(&mut self, chunk: &Value) -> Step {
        let mut choices = chunk["choices"].as_array().into_iter().flatten();
        let Some(choice) = choices.find(|choice| index(&choice["index"]) == 0) else { return Step::More };
        let delta = &choice["delta"];
        for text in
            [&delta["content"], &delta["refusal"], &delta["audio"]["transcript"]].into_iter().filter_map(Value::as_str)
        {
            self.text += text;
            self.bytes += text.len();
        }
        let calls =
            delta["tool_calls"].as_array().into_iter().flatten().map(|call| (index(&call["index"]), &call["function"]));
        for (index, call) in
            calls.chain(delta.get("function_call").filter(|call| call.is_object()).map(|call| (0, call)))
        {
            if let Some(name) = call["name"].as_str().filter(|name| !name.is_empty()) {
                self.parts.entry(index).or_default().0 = name.into();
                self.bytes += PART_BYTES + name.len();
            }
            self.extend(index, &call["arguments"]);
        }
        if choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty()) {
            return if choice["finish_reason"] == "error" { Step::Failed } else { self.completion() };
        }
        Step::More
    }

    fn completion(&self) -> Step {
        let calls: Vec<_> =
            self.parts.values().map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect();
        Step::Done(json!({"choices": [{"message": {"role": "assistant", "content": self.text, "tool_calls": calls}}]}))
    }

    fn responses(&mut self, mut event: Value, bytes: usize) -> Step {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.done" => self.begin(index(&event["output_index"]), event["item"].take(), bytes),
            "response.completed" | "response.incomplete" if event["response"].is_object() => {
                let mut response = event["response"].take();
                // Some upstreams do not repeat the items here.
                if response["output"].as_array().is_none_or(Vec::is_empty) {
                    response["output"] = self.parts.values_mut().map(|(item, _)| item.take()).collect();
                }
                return Step::Done(response);
            }
            "response.failed" => return Step::Failed,
            _ => {}
        }
        Step::More
    }

    fn messages(&mut self, mut event: Value, bytes: usize) -> Step {
        let at = index(&event["index"]);
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" if event["content_block"].is_object() => {
                self.begin(at, event["content_block"].take(), bytes)
            }
            "content_block_delta" => {
                ["text", "partial_json"].iter().for_each(|field| self.extend(at, &event["delta"][field]))
            }
            "message_delta" if event["delta"]["stop_reason"].is_null() => {}
            "message_delta" | "message_stop" => {
                let blocks = std::mem::take(&mut self.parts).into_values().map(|(mut block, more)| {
                    if block["type"] == "text" {
                        block["text"] = format!("{}{more}", block["text"].as_str().unwrap_or_default()).into();
                    } else if !more.is_empty() {
                        block["input"] = serde_json::from_str(&more).unwrap_or(more.into());
                    }
                    block
                });
                return Step::Done(json!({"role": "assistant", "content": blocks.collect::<Vec<_>>()}));
            }
            _ => {}
        }
        Step::More
    }

    fn begin(&mut self, index: u64, part: Value, bytes: usize) {
        self.parts.insert(index, (part, String::new()));
        self.bytes += PART_BYTES + bytes;
    }

    fn extend(&mut self, index: u64, more: &Value) {
        if let Some(((_, text), more)) = self.parts.get_mut(&index).zip(more.as_str()) {
            *text += more;
            self.bytes += more.len();
        }
    }
}

fn index(number: &Value) -> u64 {
    number.as_u64().unwrap_or(0)
}
