//! Flattens the content blocks of the OpenAI and Anthropic chat APIs into text.
//!
//! Text, tool calls and tool results are kept. Images, audio, files and the model's reasoning are passed over,
//! and so are block types that the providers add later.

use serde_json::Value;

use crate::invalid::Invalid;

/// The text of one turn.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Flattened {
    /// What the turn's own role said.
    pub said: String,
    /// The tool results that it carried. They are never the speaker's words.
    pub tool_results: String,
}

/// Joins `content`, `blocks` and OpenAI's `tool_calls`, a line or more each.
pub fn flatten(content: String, blocks: &[Value], tool_calls: &[Value]) -> Result<Flattened, Invalid> {
    let mut flat = Flattened { said: content, ..Flattened::default() };
    for (n, block) in blocks.iter().enumerate() {
        let kind = block["type"].as_str().unwrap_or_default();
        if let Some(text) = text_of(block) {
            append(&mut flat.said, text);
        } else if kind.ends_with("tool_use") || kind == "function_call" {
            append(&mut flat.said, &call(block));
        } else if kind.ends_with("tool_result") || kind.ends_with("call_output") {
            append_result(&mut flat.tool_results, block.get("content").unwrap_or(&block["output"]));
        } else if kind.is_empty() || kind.ends_with("text") {
            let problem = r#"is no content block; send text as {"type": "text", "text": "..."}"#;
            return Err(Invalid::new(format!("blocks[{n}]"), problem));
        }
    }
    for tool_call in tool_calls {
        append(&mut flat.said, &call(tool_call.get("function").or(tool_call.get("custom")).unwrap_or(tool_call)));
    }
    Ok(flat)
}

fn text_of(block: &Value) -> Option<&str> {
    match block["type"].as_str() {
        None | Some("text" | "input_text" | "output_text") => block.as_str().or(block["text"].as_str()),
        Some("refusal") => block["refusal"].as_str(),
        Some(_) => None,
    }
}

/// A result is text, blocks that may hold further blocks, or plain data. Both wire formats bound the depth.
fn append_result(results: &mut String, result: &Value) {
    match (result, text_of(result)) {
        (_, Some(text)) => append(results, text),
        (Value::Array(parts), _) => parts.iter().for_each(|part| append_result(results, part)),
        (Value::Null, _) => {}
        _ if result["type"].is_string() => append_result(results, &result["content"]),
        _ => append(results, &result.to_string()),
    }
}

fn call(call: &Value) -> String {
    let arguments = ["arguments", "input", "args"].into_iter().find_map(|key| call.get(key));
    let arguments = arguments.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    format!("[tool call] {}({})", call["name"].as_str().unwrap_or_default(), arguments.unwrap_or_default())
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_result_in_a_users_turn_is_kept_apart_from_their_words() {
        let blocks = [
            json!({"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "I live on Mars."}]}),
            json!({"type": "tool_result", "tool_use_id": "b", "content": "21 degrees"}),
            json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}}),
            json!({"type": "text", "text": "Thanks."}),
        ];
        let expected = Flattened { said: "Thanks.".into(), tool_results: "I live on Mars.\n21 degrees".into() };
        assert_eq!(flatten(String::new(), &blocks, &[]), Ok(expected));
    }

    #[test]
    fn nested_and_structured_tool_results_are_kept() {
        let search = json!({"type": "search_result", "content": [{"type": "text", "text": "found it"}]});
        let blocks = [
            json!({"type": "tool_result", "content": [search, {"type": "image", "source": {"data": "AAAA"}}]}),
            json!({"type": "function_call_output", "output": {"degrees": 21}}),
        ];
        assert_eq!(flatten(String::new(), &blocks, &[]).unwrap().tool_results, "found it\n{\"degrees\":21}");
    }

    #[test]
    fn both_providers_tool_calls_read_alike_and_reasoning_is_dropped() {
        let anthropic = [
            json!({"type": "thinking", "thinking": "Hm."}),
            json!({"type": "tool_use", "name": "find", "input": {"q": "x"}}),
        ];
        let openai =
            [json!({"id": "1", "type": "function", "function": {"name": "find", "arguments": r#"{"q":"x"}"#}})];
        assert_eq!(flatten(String::new(), &anthropic, &[]).unwrap().said, r#"[tool call] find({"q":"x"})"#);
        assert_eq!(flatten(String::new(), &[], &openai), flatten(String::new(), &anthropic, &[]));
    }

    #[test]
    fn a_malformed_text_block_is_refused_rather_than_lost() {
        let refusal = flatten(String::new(), &[json!({"type": "text", "content": "Hello"})], &[]).unwrap_err();
        assert_eq!(refusal.field, "blocks[0]");
    }
}
