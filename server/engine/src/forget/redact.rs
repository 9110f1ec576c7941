//! Takes the sentences that state or echo erased memories out of the messages that remain.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use recalld_core::{
    id::ItemId,
    memory::Action,
    message::{Message, Passage},
};

use super::echoes;
use crate::{Engine, change::Change, draft::Draft, error::Result};

impl Engine {
    /// `nothing_remains` spares the search for echoes when every message is erased anyway.
    pub(super) fn redact(&self, draft: &mut Draft, memories: &BTreeSet<ItemId>, nothing_remains: bool) -> Result<()> {
        let mut cuts: BTreeMap<ItemId, Vec<Range<usize>>> = BTreeMap::new();
        for memory in memories.iter().filter(|_| !nothing_remains).filter_map(|&id| draft.held.memory(id)) {
            for message in draft.linked(memory.id) {
                // An assistant's passage is several sentences, of which the search for echoes picks the right ones.
                let linked = message.passages.iter().filter(|passage| passage.links().any(|id| id == memory.id));
                let own_words = linked.filter(|_| message.role == recalld_core::message::Role::User);
                cuts.entry(message.id).or_default().extend(own_words.map(|passage| passage.span.clone()));
            }
            echoes::find(draft, memory)
                .into_iter()
                .for_each(|(message, span)| cuts.entry(message).or_default().push(span));
        }

        let mut stale = Vec::new();
        for (id, spans) in cuts {
            let spans = merged(spans);
            let Some(item) = draft.get(id).filter(|_| !spans.is_empty()) else { continue };
            let report = |span: &Range<usize>| Change {
                content: item.content()[span.clone()].to_owned(),
                ..Change::of(Action::Redacted, item, "it states or repeats a memory that is erased")
            };
            let reports: Vec<_> = spans.iter().map(report).collect();
            let message = draft.edit_message(id);
            let (session, (changed, unquoted)) = (message.place.session.clone(), cut(message, &spans));
            if message.passages.is_empty() {
                draft.erase(id, "it says nothing but a memory that is erased");
            } else {
                stale.extend(changed.into_iter().map(|passage| (id, passage)));
                draft.changes.extend(reports);
            }
            // Another fact in the same sentence was not asked to be forgotten.
            for other in unquoted.into_iter().filter(|other| !memories.contains(other)) {
                if draft.memory(other).is_some() {
                    draft.edit_memory(other).vouch(session.clone());
                }
            }
        }

        let messages = stale.iter().filter_map(|&(id, passage)| Some((draft.message(id)?, passage)));
        let texts: Vec<_> =
            messages.map(|(message, passage)| &message.content[message.passages[passage].span.clone()]).collect();
        for ((id, passage), vector) in stale.iter().zip(self.vectors(&texts)?) {
            draft.edit_message(*id).passages[*passage].vector = vector;
        }
        Ok(())
    }
}

/// In order, with those that overlap joined.
fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// Removes `spans` and the white space after each. Gives the positions of the passages that lost some words and need a
/// new vector, and the memories that the passages which lost all had stated.
fn cut(message: &mut Message, spans: &[Range<usize>]) -> (Vec<usize>, Vec<ItemId>) {
    let old = std::mem::take(&mut message.content);
    let mut kept_from = 0;
    // For each removed range, the number of bytes removed before it.
    let mut removed: Vec<(Range<usize>, usize)> = Vec::new();
    for span in spans {
        message.content.push_str(&old[kept_from..span.start]);
        kept_from = old.len() - old[span.end..].trim_start().len();
        removed.push((span.start..kept_from, span.start - message.content.len()));
    }
    message.content.push_str(&old[kept_from..]);
    message.content.truncate(message.content.trim_end().len());
    let moved = |at: usize| {
        let last = removed[..removed.partition_point(|(range, _)| range.start < at)].last();
        last.map_or(at, |(range, before)| at - before - (at.min(range.end) - range.start)).min(message.content.len())
    };

    let (mut changed, mut unquoted) = (Vec::new(), Vec::new());
    for passage in std::mem::take(&mut message.passages) {
        let start = moved(passage.span.start);
        let span = start..start + message.content[start..moved(passage.span.end)].trim_end().len();
        if span.is_empty() {
            unquoted.extend(passage.states);
        } else {
            changed.extend((span.len() != passage.span.len()).then_some(message.passages.len()));
            message.passages.push(Passage { span, ..passage });
        }
    }
    (changed, unquoted)
}
