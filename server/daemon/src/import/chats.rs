//! Reads a conversation of ChatGPT or Claude.ai.
//!
//! Both keep a tree, in which each edit or retry starts a branch. Only the branch that was left open is read, and of
//! that only what the two sides said to each other: no reasoning, tool calls, images or attachments.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use recalld_core::message::Role;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    Item, Parsed, Turn,
    record::first,
    times::{Time, Times},
};

/// What ChatGPT's page draws as a citation, a link or a card: its kind, and its first argument.
static WIDGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("\u{E200}([^\u{E200}-\u{E202}]*)\u{E202}?([^\u{E200}-\u{E202}]*)[^\u{E200}\u{E201}]*\u{E201}")
        .expect("it is valid")
});
/// Claude.ai writes this in `text` for each block that is not text.
const PLACEHOLDER: &str = "```\nThis block is not supported on your current device yet.\n```";

struct Node<'a> {
    id: String,
    parent: String,
    time: Result<Option<Time>, String>,
    message: &'a Value,
}

/// Gives a message's role and words, unless it is not one of the conversation's turns.
type Said = fn(&Value) -> Result<Option<(Role, String)>, String>;

pub(super) fn chatgpt(json: &Value, times: &mut Times) -> Result<Parsed, String> {
    let mapping = json["mapping"].as_object().ok_or("mapping: must be an object, as ChatGPT writes it")?;
    let mut parents = HashMap::new();
    for (id, node) in mapping {
        let children = node["children"].as_array().into_iter().flatten().filter_map(Value::as_str);
        parents.extend(children.map(|child| (child, id)));
    }
    let node = |(id, node): (&String, _)| {
        let node: &Value = node;
        let parent = node["parent"].as_str().or(parents.get(id.as_str()).map(|id| id.as_str())).unwrap_or_default();
        let time = times.read(&first(&node["message"], &["create_time"]));
        Node { id: id.clone(), parent: parent.into(), time, message: &node["message"] }
    };
    let mut nodes: Vec<_> = mapping.iter().map(node).collect();
    nodes.sort_by_key(|node| (instant(node), node.id.clone()));
    let parsed = Parsed { format: "chatgpt", session: first(json, &["conversation_id", "id"]), ..Parsed::default() };
    let began = times.read(&first(json, &["create_time"])).unwrap_or_default();
    Ok(conversation(parsed, &nodes, &first(json, &["current_node"]), began, said_in_chatgpt))
}

pub(super) fn claude(json: &Value, times: &mut Times) -> Result<Parsed, String> {
    let messages = json["chat_messages"].as_array().ok_or("chat_messages: must be a list, as Claude.ai writes it")?;
    let mut nodes: Vec<Node> = Vec::new();
    for message in messages {
        let parent = message["parent_message_uuid"].as_str().or(nodes.last().map(|before| before.id.as_str()));
        let (parent, time) = (parent.unwrap_or_default().to_owned(), times.read(&first(message, &["created_at"])));
        nodes.push(Node { id: first(message, &["uuid"]), parent, time, message });
    }
    let (session, user) = (first(json, &["uuid"]), first(&json["account"], &["uuid"]));
    let began = times.read(&first(json, &["created_at"])).unwrap_or_default();
    let parsed = Parsed { format: "claude.ai", session, user, ..Parsed::default() };
    Ok(conversation(parsed, &nodes, &first(json, &["current_leaf_message_uuid"]), began, said_in_claude))
}

fn instant(node: &Node) -> Option<jiff::Timestamp> {
    Some(node.time.as_ref().ok()?.as_ref()?.instant)
}

/// A turn with no time of its own has that of the one before.
fn conversation(parsed: Parsed, nodes: &[Node], leaf: &str, mut time: Option<Time>, said: Said) -> Parsed {
    let mut items = Vec::new();
    for node in branch(nodes, leaf).into_iter().filter(|node| !node.message.is_null()) {
        let turn = said(node.message).transpose().map(|said| {
            let (role, content) = said?;
            time = node.time.clone()?.or(time.take());
            Ok(Item::Turn(Turn::new(node.id.clone(), role, content, time.clone())))
        });
        items.extend(turn.map(|turn| turn.map_err(|problem: String| format!("message {}: {problem}", node.id))));
    }
    let passed_over = nodes.iter().filter(|node| !node.message.is_null()).count() - items.len();
    Parsed { is_whole: true, items, passed_over, ..parsed }
}

/// From the root to `leaf`, or failing that to the latest leaf. Nodes that form no tree are taken as they come.
fn branch<'a>(nodes: &'a [Node<'a>], leaf: &str) -> Vec<&'a Node<'a>> {
    let mut by_id: HashMap<_, _> = nodes.iter().map(|node| (node.id.as_str(), node)).collect();
    let parents: HashSet<_> = nodes.iter().map(|node| node.parent.as_str()).filter(|id| !id.is_empty()).collect();
    if by_id.contains_key("") || !parents.iter().any(|parent| by_id.contains_key(parent)) {
        return nodes.iter().collect();
    }
    let latest = || nodes.iter().filter(|node| !parents.contains(node.id.as_str())).max_by_key(|node| instant(node));
    let leaf = by_id.get(leaf).copied().or_else(latest).or(nodes.last());
    // Each node is taken out as it is passed, so that a circle ends.
    let start = leaf.and_then(|leaf| by_id.remove(leaf.id.as_str()));
    let mut line: Vec<_> = std::iter::successors(start, |node| by_id.remove(node.parent.as_str())).collect();
    line.reverse();
    line
}

/// `None` for the system's and the tools' messages.
fn side(role: &Value) -> Result<Option<Role>, String> {
    let role = Role::parse(role.as_str().unwrap_or_default()).map_err(|invalid| invalid.to_string())?;
    Ok(matches!(role, Role::User | Role::Assistant).then_some(role))
}

fn said_in_chatgpt(message: &Value) -> Result<Option<(Role, String)>, String> {
    let is = |field: &Value, usual: &[&str]| field.as_str().is_none_or(|value| usual.contains(&value));
    let is_shown = is(&message["recipient"], &["all"])
        && is(&message["content"]["content_type"], &["text", "multimodal_text"])
        && message["metadata"]["is_visually_hidden_from_conversation"] != true
        && message["metadata"]["is_thinking_preamble_message"] != true;
    let Some(role) = side(&message["author"]["role"])?.filter(|_| is_shown) else { return Ok(None) };
    // A part is text, or an object, of which only the transcription of speech has any.
    let parts = message["content"]["parts"].as_array().into_iter().flatten();
    let text = paragraphs(parts.filter_map(|part| part.as_str().or(part["text"].as_str())));
    let words = |widget: &Captures| match (&widget[1], serde_json::from_str::<Value>(&widget[2])) {
        ("entity", Ok(entity)) => entity[1].as_str().unwrap_or_default().to_owned(),
        ("entity" | "url", _) => widget[2].to_owned(),
        _ => String::new(),
    };
    Ok(Some((role, WIDGET.replace_all(&text, words).into_owned())))
}

fn said_in_claude(message: &Value) -> Result<Option<(Role, String)>, String> {
    let Some(role) = side(&message["sender"])? else { return Ok(None) };
    let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
    let spoken = blocks.iter().filter(|block| block["type"] == "text" || block["type"] == "voice_note");
    let mut text = paragraphs(spoken.filter_map(|block| block["text"].as_str()));
    // Beside blocks, the assistant's `text` has its reasoning in it too.
    if text.is_empty() && (blocks.is_empty() || role == Role::User) {
        text = paragraphs(message["text"].as_str().unwrap_or_default().split(PLACEHOLDER));
    }
    Ok(Some((role, text)))
}

fn paragraphs<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    texts.map(str::trim).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}
