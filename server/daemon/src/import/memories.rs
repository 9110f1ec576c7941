//! Reads the memories of mem0, and the knowledge graphs of mem0 and the MCP reference server.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Item, Parsed,
    record::{first, labels, text},
    times::Times,
};
use crate::proto::{NewMemory, Slot};

/// One memory, as `get_all` gives it or as OpenMemory exports it.
pub(super) fn mem0(json: &Value, times: &mut Times) -> Result<Parsed, String> {
    let parsed = Parsed {
        format: "mem0",
        user: first(json, &["user_id"]),
        session: first(json, &["run_id"]),
        ..Parsed::default()
    };
    if json["state"].as_str().is_some_and(|state| state != "active") || json["event"] == "DELETE" {
        return Ok(Parsed { passed_over: 1, ..parsed });
    }
    let mut metadata = labels(json);
    for field in ["agent_id", "app_id", "actor_id", "attributed_to", "categories"] {
        let value = json[field].as_array().map(|all| all.iter().map(text).collect::<Vec<_>>().join(", "));
        let value = value.unwrap_or_else(|| text(&json[field]));
        metadata.extend((!value.is_empty()).then(|| (field.to_owned(), value)));
    }
    let mut time = |fields| Ok::<_, String>(times.read(&first(json, fields))?.map(|it| it.text).unwrap_or_default());
    let memory = NewMemory {
        id: first(json, &["id"]),
        content: first(json, &["memory", "content"]),
        // mem0 rewrites a memory in place, so its words date from the last update.
        time: time(&["updated_at", "created_at"])?,
        expires_at: time(&["expiration_date"])?,
        metadata,
        ..NewMemory::default()
    };
    Ok(Parsed { items: vec![Ok(Item::Memory(memory))], ..parsed })
}

pub(super) fn is_graph(json: &Value) -> bool {
    ["entityType", "observations", "relationType", "relationship"].iter().any(|field| json.get(field).is_some())
        || ["entity", "relation", "_aim"].iter().any(|kind| json["type"] == *kind)
}

/// An entity gives a memory for each observation, and a relation gives one.
pub(super) fn graph(json: &Value) -> Result<Parsed, String> {
    let words = |fields: &[&str]| {
        let words = first(json, fields).replace('_', " ");
        if words.is_empty() { Err(format!("{}: is missing", fields[0])) } else { Ok(words) }
    };
    let is_mem0 = json.get("relationship").is_some();
    let (subject, statements) = if is_mem0 || json["type"] == "relation" || json.get("relationType").is_some() {
        let (from, to) = (words(&["from", "source"])?, words(&["to", "target", "destination"])?);
        let statement = format!("{from} {} {to}", words(&["relationType", "relationship"])?);
        (from, vec![statement])
    } else if json["type"] == "_aim" {
        // A fork of the server marks its files with this line.
        (String::new(), Vec::new())
    } else {
        let name = words(&["name"])?;
        let entity = words(&["entityType"]).map_or_else(|_| name.clone(), |kind| format!("{name} ({kind})"));
        let observations = json["observations"].as_array().map_or(std::slice::from_ref(&json["observations"]), |it| it);
        let observations = observations.iter().map(text).filter(|it| !it.trim().is_empty());
        let statements: Vec<_> = observations.map(|it| format!("{entity}: {}", it.trim())).collect();
        (name, if statements.is_empty() { vec![entity] } else { statements })
    };
    // A graph has no times, and holds all of its statements at once. The slot keeps one from replacing another.
    let slot = Slot { subject: subject.clone(), attribute: "observation".into(), many: true };
    let metadata = HashMap::from([("entity".to_owned(), subject)]);
    let memory = NewMemory { slot: Some(slot), metadata, ..NewMemory::default() };
    let items = statements.into_iter().map(|content| Ok(Item::Memory(NewMemory { content, ..memory.clone() })));
    Ok(Parsed { format: if is_mem0 { "mem0" } else { "mcp-memory" }, items: items.collect(), ..Parsed::default() })
}
