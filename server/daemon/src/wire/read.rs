//! Reads the parts that several requests share.

use std::collections::BTreeMap;

use jiff::{Timestamp, fmt::temporal::Pieces, tz::Offset};
use pbjson_types::{ListValue, value};
use recalld_core::{
    blocks,
    id::{MessageId, Owner, ProjectId, SessionId, TenantId, UserId},
    invalid::Invalid,
    item::{Filter, Kind},
    limits,
    memory::{Category, Memory, Section, Slot},
    message::{Metadata, Role},
    scope::{Place, Scope},
};
use recalld_engine::{Moment, NewMemory, NewMessage, Paging};

use super::Wired;
use crate::proto;

pub(crate) fn scope(tenant: &TenantId, scope: Option<proto::Scope>) -> Result<Scope, Invalid> {
    let proto::Scope { user_id, project, session_id } = scope.unwrap_or_default();
    let read = || {
        let place = Place { project: ProjectId::optional(&project)?, session: SessionId::optional(&session_id)? };
        Ok(Scope { owner: Owner { tenant: tenant.clone(), user: UserId::new(&user_id)? }, place })
    };
    read().map_err(|invalid: Invalid| invalid.within("scope"))
}

/// `None` for an empty field.
pub(crate) fn moment(text: &str, field: &str) -> Result<Option<Moment>, Invalid> {
    let read = || {
        let offset = Pieces::parse(text).ok()?.to_numeric_offset().filter(|&offset| offset != Offset::UTC);
        // jiff also reads signed years and offsets of a day or more, which no client could read back.
        let is_rfc_3339 = !text.starts_with(['+', '-']) && offset.is_none_or(|offset| offset.seconds().abs() < 86_400);
        Some(Moment { time: text.parse().ok().filter(|_| is_rfc_3339)?, offset })
    };
    let malformed =
        || Invalid::new(field, "is no RFC 3339 time; write it as 2026-03-01T09:00:00Z or 2026-03-01T09:00:00+08:00");
    (!text.is_empty()).then(|| read().ok_or_else(malformed)).transpose()
}

pub(crate) fn time(text: &str, field: &str) -> Result<Option<Timestamp>, Invalid> {
    Ok(moment(text, field)?.map(|moment| moment.time))
}

pub(crate) fn slot(slot: Option<proto::Slot>) -> Result<Option<Slot>, Invalid> {
    slot.map(|slot| Slot::given(&slot.subject, &slot.attribute, slot.many)).transpose()
}

/// `None` for 0.
pub(crate) fn importance(importance: u32) -> Result<Option<u8>, Invalid> {
    (importance != 0).then(|| Memory::importance(importance)).transpose()
}

pub(crate) fn text(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

pub(crate) fn paging(size: u32, token: String) -> Paging {
    Paging { size: size as usize, token }
}

pub(crate) fn filter(filter: Option<proto::Filter>) -> Result<Filter, Invalid> {
    let filter = filter.unwrap_or_default();
    let read = || {
        Ok(Filter {
            kind: Kind::read(filter.kind, "kind")?,
            categories: Category::read_all(&filter.categories, "categories")?,
            metadata: Metadata::new(filter.metadata)?,
            since: time(&filter.since, "since")?,
            until: time(&filter.until, "until")?,
            all_projects: filter.all_projects,
        })
    };
    read().map_err(|invalid: Invalid| invalid.within("filter"))
}

/// Reads each entry of a repeated field, and names the one that is refused.
pub(crate) fn each<A, B>(
    entries: Vec<A>,
    field: &str,
    read: impl Fn(A) -> Result<B, Invalid>,
) -> Result<Vec<B>, Invalid> {
    limits::BATCH.check(field, entries.len())?;
    let read = |(n, entry)| read(entry).map_err(|invalid| invalid.within(format_args!("{field}[{n}]")));
    entries.into_iter().enumerate().map(read).collect()
}

/// Keys are sorted and whole numbers have no fraction, so that a tool call has the same text whenever it is sent.
fn json(value: pbjson_types::Value) -> serde_json::Value {
    match value.kind {
        None | Some(value::Kind::NullValue(_)) => serde_json::Value::Null,
        Some(value::Kind::BoolValue(flag)) => flag.into(),
        Some(value::Kind::NumberValue(number)) if number as i64 as f64 == number => (number as i64).into(),
        Some(value::Kind::NumberValue(number)) => number.into(),
        Some(value::Kind::StringValue(text)) => text.into(),
        Some(value::Kind::ListValue(list)) => list.values.into_iter().map(json).collect(),
        Some(value::Kind::StructValue(object)) => {
            BTreeMap::from_iter(object.fields).into_iter().map(|(key, value)| (key, json(value))).collect()
        }
    }
}

pub(crate) fn message(message: proto::NewMessage) -> Result<NewMessage, Invalid> {
    let message = if message.json.is_empty() { message } else { super::json::unpack(message)? };
    let list = |list: Option<ListValue>| list.unwrap_or_default().values.into_iter().map(json).collect::<Vec<_>>();
    let flat = blocks::flatten(message.content, &list(message.blocks), &list(message.tool_calls))?;
    Ok(NewMessage {
        id: MessageId::optional(&message.id)?,
        role: Role::parse(&message.role)?,
        speaker: text(message.name),
        content: flat.said,
        tool_results: flat.tool_results,
        time: moment(&message.time, "time")?,
        metadata: Metadata::new(message.metadata)?,
    })
}

pub(crate) fn memory(memory: proto::NewMemory) -> Result<NewMemory, Invalid> {
    Ok(NewMemory {
        id: MessageId::optional(&memory.id)?,
        content: memory.content,
        speaker: text(memory.speaker),
        time: moment(&memory.time, "time")?,
        category: Category::read(memory.category, "category")?,
        importance: importance(memory.importance)?,
        slot: slot(memory.slot)?,
        metadata: Metadata::new(memory.metadata)?,
        pinned: memory.pinned,
        expires_at: time(&memory.expires_at, "expires_at")?,
        section: Section::read(memory.section, "section")?,
    })
}

/// Which fields an update writes: those that its mask names, or with no mask, those that are set.
pub(crate) struct Mask(Vec<String>);

impl Mask {
    pub fn new(mask: Option<proto::FieldMask>, known: &[&str]) -> Result<Self, Invalid> {
        let paths = mask.unwrap_or_default().paths;
        if paths.iter().any(|path| !known.contains(&path.as_str())) {
            return Err(Invalid::new(
                "update_mask",
                format!("names an unknown field; choose from {}", known.join(", ")),
            ));
        }
        Ok(Self(paths))
    }

    /// The field's new value, which may be none, if it is to be written.
    pub fn clearable<T>(&self, field: &str, value: Option<T>) -> Option<Option<T>> {
        let is_written = if self.0.is_empty() { value.is_some() } else { self.0.iter().any(|path| path == field) };
        is_written.then_some(value)
    }

    /// As `clearable`, for a field that must have a value.
    pub fn required<T>(&self, field: &str, value: Option<T>) -> Result<Option<T>, Invalid> {
        let empty = || Invalid::new(field, "is in update_mask but has no value, and cannot be cleared");
        self.clearable(field, value).map(|value| value.ok_or_else(empty)).transpose()
    }
}
