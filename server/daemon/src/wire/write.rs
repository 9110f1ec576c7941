//! Writes the parts that several responses share.

use std::fmt::Display;

use jiff::Timestamp;
use recalld_core::{
    hit::Hit,
    item::{Item, offset},
    message::Message,
    rank::RELEVANT,
    settings::Settings,
};
use recalld_engine::{Change, Described, Question, Trait};
use recalld_store::Usage;

use super::Wired;
use crate::proto;

/// A response must fit the 4 MiB that gRPC clients accept by default, or a write that landed would look failed.
const CHANGES_BYTES: usize = 2 << 20;
pub(crate) const MOST_QUESTIONS: usize = 20;

pub(super) fn text(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A time with the offset that it was said at.
pub(super) fn local(time: Timestamp, utc_offset: i32) -> String {
    // RFC 3339 has no seconds in an offset, and zones had them before about 1900. Nor has it years before 0,
    // and Python none before 1, which an offset could push a placeholder date into.
    if utc_offset == 0 || utc_offset % 60 != 0 || offset(utc_offset).to_datetime(time).year() < 1 {
        time.to_string()
    } else {
        time.display_with_offset(offset(utc_offset)).to_string()
    }
}

pub(super) fn last_used_at(usage: Usage) -> String {
    text(Timestamp::from_second(usage.last_second).ok().filter(|_| usage.count > 0))
}

fn change(change: Change) -> proto::Change {
    proto::Change {
        action: change.action.wire(),
        kind: change.kind.wire(),
        id: text(change.id),
        message_id: text(change.message_id),
        content: change.content,
        reason: change.reason.into(),
        other_id: text(change.other),
    }
}

pub(crate) fn changes(changes: Vec<Change>) -> Vec<proto::Change> {
    let listed = changes.len() - omitted(&changes) as usize;
    changes.into_iter().take(listed).map(change).collect()
}

/// How many of `changes` are left out of a response.
pub(crate) fn omitted(changes: &[Change]) -> u32 {
    let mut bytes = 0;
    let fits = |change: &&Change| {
        bytes += 48
            + change.content.len()
            + change.reason.len()
            + change.message_id.as_ref().map_or(0, |id| id.as_str().len());
        bytes <= CHANGES_BYTES
    };
    (changes.len() - changes.iter().take_while(fits).count()) as u32
}

pub(crate) fn question(question: Question) -> proto::Question {
    proto::Question { id: question.id.to_string(), text: question.text, earlier_id: text(question.earlier) }
}

pub(crate) fn memory(Described { memory, status, quotes, usage, question: open }: Described) -> proto::Memory {
    let source = |quote: recalld_engine::Quote| proto::Source {
        id: quote.id.to_string(),
        message_id: quote.message_id.to_string(),
        session_id: text(quote.session),
        quote: quote.text,
    };
    proto::Memory {
        id: memory.id.to_string(),
        status: status.wire(),
        tier: memory.tier.wire(),
        category: memory.category.wire(),
        importance: memory.importance.into(),
        confidence: memory.confidence,
        slot: memory.slot.map(|slot| proto::Slot { subject: slot.subject, attribute: slot.attribute, many: slot.many }),
        section: memory.section.map_or(0, Wired::wire),
        metadata: memory.metadata.entries().collect(),
        pinned: memory.pinned,
        reason: memory.reason,
        speaker: text(memory.speaker),
        project: text(memory.place.project),
        session_id: text(memory.place.session),
        sources: quotes.into_iter().map(source).collect(),
        time: local(memory.time, memory.utc_offset),
        confirmed_at: memory.confirmed_at.to_string(),
        valid_until: text(memory.valid_until),
        superseded_by: text(memory.superseded_by),
        expires_at: text(memory.expires_at),
        recorded_at: memory.recorded_at.to_string(),
        revision: memory.revision,
        last_action: memory.current.action.wire(),
        content: memory.current.content,
        use_count: usage.count,
        last_used_at: last_used_at(usage),
        question: open.map(question),
    }
}

pub(crate) fn profile_trait(Trait { aspect, hit }: Trait) -> proto::Trait {
    let memory_ids = hit.memory_ids.iter().map(ToString::to_string).collect();
    proto::Trait { aspect: aspect.wire(), text: hit.content, memory_ids }
}

pub(crate) fn message(message: &Message) -> proto::Message {
    proto::Message {
        id: message.id.to_string(),
        message_id: message.message_id.to_string(),
        role: message.role.as_str().into(),
        name: text(message.speaker.as_ref()),
        content: message.content.clone(),
        time: local(message.time, message.utc_offset),
        project: text(message.place.project.as_ref()),
        session_id: text(message.place.session.as_ref()),
        metadata: message.metadata.entries().collect(),
    }
}

pub(crate) fn settings(settings: Settings) -> Option<proto::Settings> {
    Some(proto::Settings {
        strength: settings.strength.wire(),
        keep_messages: Some(settings.keep_messages),
        message_retention_days: Some(settings.message_retention_days),
        confirm_categories: settings.confirm_categories.into_iter().map(Wired::wire).collect(),
        max_memories: Some(settings.max_memories),
        time_zone: settings.time_zone,
    })
}

pub(crate) fn hit(hit: Hit, explain: bool) -> proto::Hit {
    let item: &Item = &hit.item;
    let parts =
        explain.then(|| hit.signals.parts()).into_iter().flatten().filter(|&(.., contribution)| contribution != 0.0);
    let mut score_parts: Vec<_> = parts
        .map(|(signal, value, contribution)| proto::ScorePart { signal: signal.into(), value, contribution })
        .collect();
    score_parts.sort_by(|a, b| b.contribution.abs().total_cmp(&a.contribution.abs()));
    proto::Hit {
        id: item.id().to_string(),
        kind: item.kind().wire(),
        status: hit.status.wire(),
        relevance: hit.relevance,
        message_ids: hit.message_ids.iter().map(ToString::to_string).collect(),
        band: if hit.relevance >= RELEVANT { proto::Band::Relevant } else { proto::Band::PossiblyRelevant }.into(),
        time: local(item.time(), item.utc_offset()),
        project: text(item.place().project.as_ref()),
        session_id: text(item.place().session.as_ref()),
        role: item.role().as_str().into(),
        speaker: text(item.speaker()),
        category: item.memory().map_or(0, |memory| memory.category.wire()),
        metadata: item.metadata().entries().collect(),
        memory_ids: hit.memory_ids.iter().map(ToString::to_string).collect(),
        superseded_by: text(hit.replacement.map(|(id, _)| id)),
        content: hit.content,
        score_parts,
    }
}

pub(crate) fn hits(hits: Vec<Hit>, explain: bool) -> Vec<proto::Hit> {
    hits.into_iter().map(|found| hit(found, explain)).collect()
}
