//! Writes the records of an export.

use recalld_core::{
    item::Item,
    memory::{Memory, Origin, Version},
    message::{Message, Passage},
};
use recalld_engine::{Carried, Ground, Line, Note, Subject, Wording};
use recalld_store::Usage;

use super::{
    Wired,
    write::{self, last_used_at, local, text},
};
use crate::proto::{self, export_record::Record};

/// Of the format. It changes when an earlier daemon would misread a record.
pub(crate) const VERSION: u32 = 1;

pub(crate) fn record(part: Carried) -> Record {
    match part {
        Carried::Account { settings, keys } => Record::Account(proto::ExportedAccount {
            settings: write::settings(settings),
            digest_keys: keys.into_iter().map(|key| blake3::Hash::from_bytes(key).to_string()).collect(),
        }),
        Carried::Digests(digests) => {
            Record::Digests(proto::ExportedDigests { digests: digests.iter().map(|it| format!("{it:032x}")).collect() })
        }
        Carried::Item { item: Item::Memory(it), usage, wordings, .. } => Record::Memory(memory(*it, usage, wordings)),
        Carried::Item { item: Item::Message(it), usage, redacted, .. } => {
            Record::Message(message(*it, usage, redacted))
        }
        Carried::Note(it) => note(it),
    }
}

fn note(Note { subject, lines, written_at, turns }: Note) -> Record {
    let line = |it: Line| proto::ExportedLine {
        content: it.text,
        aspect: it.aspect.map_or(0, Wired::wire),
        grounds: it.grounds.into_iter().map(ground).collect(),
    };
    let (lines, written_at) = (lines.into_iter().map(line).collect(), text(written_at));
    match subject {
        Subject::Session(place) => Record::Summary(proto::ExportedSummary {
            project: text(place.project),
            session_id: text(place.session),
            lines,
            written_at,
            turns: turns.iter().map(ToString::to_string).collect(),
        }),
        Subject::Profile(project) => {
            Record::Profile(proto::ExportedProfile { project: text(project), lines, written_at })
        }
        Subject::Wording(_) => unreachable!("a wording goes with its memory"),
    }
}

fn origin(Origin { session, message, time }: Origin) -> proto::ExportedOrigin {
    proto::ExportedOrigin { session_id: text(session), message: text(message), time: time.to_string() }
}

fn version(version: Version) -> proto::ExportedVersion {
    proto::ExportedVersion {
        content: version.content,
        status: version.status.wire(),
        action: version.action.wire(),
        revision: version.revision,
        recorded_at: version.recorded_at.to_string(),
        origin: Some(origin(version.origin)),
    }
}

fn ground(it: Ground) -> proto::ExportedGround {
    proto::ExportedGround { id: it.id.to_string(), hash: format!("{:016x}", it.hash), own: it.is_own }
}

fn wording(Wording { text: content, grounds }: Wording) -> proto::ExportedWording {
    proto::ExportedWording { content, grounds: grounds.into_iter().map(ground).collect() }
}

fn memory(memory: Memory, usage: Usage, wordings: Vec<Wording>) -> proto::ExportedMemory {
    let witnesses = memory.witnesses.into_iter();
    proto::ExportedMemory {
        id: memory.id.to_string(),
        project: text(memory.place.project),
        session_id: text(memory.place.session),
        speaker: text(memory.speaker),
        versions: memory.history.into_iter().chain([memory.current]).map(version).collect(),
        revision: memory.revision,
        tier: memory.tier.wire(),
        category: memory.category.wire(),
        section: memory.section.map_or(0, Wired::wire),
        importance: memory.importance.into(),
        confidence: memory.confidence,
        reason: memory.reason,
        pinned: memory.pinned,
        slot: memory.slot.map(|slot| proto::Slot { subject: slot.subject, attribute: slot.attribute, many: slot.many }),
        slot_given: memory.slot_given,
        slot_origin: memory.slotted_by.map(origin),
        metadata: memory.metadata.entries().collect(),
        metadata_origins: memory.labelled_by.into_iter().map(|(key, from)| (key, origin(from))).collect(),
        witnesses: witnesses
            .map(|it| proto::ExportedWitness { content: it.content, origin: Some(origin(it.origin)) })
            .collect(),
        time: local(memory.time, memory.utc_offset),
        confirmed_at: memory.confirmed_at.to_string(),
        edited_at: text(memory.edited_at),
        valid_until: text(memory.valid_until),
        expires_at: text(memory.expires_at),
        recorded_at: memory.recorded_at.to_string(),
        superseded_by: text(memory.superseded_by),
        doubts: text(memory.doubts),
        wordings: wordings.into_iter().map(wording).collect(),
        use_count: usage.count,
        last_used_at: last_used_at(usage),
    }
}

fn message(message: Message, usage: Usage, redacted: bool) -> proto::ExportedMessage {
    let passage = |Passage { span, states, mentions, .. }| proto::ExportedPassage {
        start: span.start as u32,
        end: span.end as u32,
        states: states.iter().map(ToString::to_string).collect(),
        mentions: mentions.iter().map(ToString::to_string).collect(),
    };
    proto::ExportedMessage {
        id: message.id.to_string(),
        message_id: message.message_id.to_string(),
        project: text(message.place.project),
        session_id: text(message.place.session),
        role: message.role.as_str().into(),
        name: text(message.speaker),
        content: message.content,
        time: local(message.time, message.utc_offset),
        recorded_at: message.recorded_at.to_string(),
        metadata: message.metadata.entries().collect(),
        redacted,
        passages: message.passages.into_iter().map(passage).collect(),
        use_count: usage.count,
        last_used_at: last_used_at(usage),
    }
}
