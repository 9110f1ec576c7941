//! Takes the sentences that state or echo erased memories out of the messages that remain.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use recalld_core::{
    id::ItemId,
    memory::{Action, Witness},
    message::Role,
};

use super::{
    Doomed,
    cut::{cut, merged},
};
use crate::{Engine, change::Change, draft::Draft, echoes::Echoes, error::Result};

/// The stretches to cut from each message. They may overlap.
pub(super) type Cuts = BTreeMap<ItemId, Vec<Range<usize>>>;

impl Engine {
    pub(super) fn redact(&self, draft: &mut Draft, doomed: &Doomed, cuts: &Cuts) -> Result<()> {
        let mut stale = Vec::new();
        for (&id, spans) in cuts {
            let spans = merged(spans.clone());
            let Some(item) = draft.get(id) else { continue };
            let report = |span: &Range<usize>| Change {
                content: item.content()[span.clone()].to_owned(),
                ..Change::of(Action::Redacted, item, "it states or repeats a memory that is erased")
            };
            let reports: Vec<_> = spans.iter().map(report).collect();
            vouch_for_neighbours(draft, id, &spans, doomed);
            let message = draft.edit_message(id);
            let changed = cut(message, &spans);
            message.passages.iter_mut().for_each(|passage| passage.mentions.retain(|id| !doomed.contains_key(id)));
            if message.passages.is_empty() {
                draft.erase(id, "it says nothing but a memory that is erased");
            } else {
                stale.extend(changed.into_iter().map(|passage| (id, passage)));
                draft.changes.extend(reports);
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

/// Adds to `cuts` what to cut from each message that remains and is tied to a doomed memory or echoes one.
pub(super) fn cuts(draft: &Draft, doomed: &Doomed, mut cuts: Cuts) -> Cuts {
    let held = draft.held;
    let remains = |&doc: &_| draft.message(held.entry(doc).item.id()).is_some();
    let has_messages = |project: &&_| held.threads_in(project).any(|thread| thread.turns.iter().any(remains));
    let projects: HashSet<_> = held.projects().filter(has_messages).collect();

    let mut echoes = Echoes::default();
    for memory in doomed.keys().filter_map(|&id| held.memory(id)) {
        for message in draft.linked(memory.id) {
            // An assistant's passage is several sentences, of which the search for echoes picks the right ones.
            let linked = message.passages.iter().filter(|passage| passage.links().any(|id| id == memory.id));
            let own_words = linked.filter(|_| message.role == Role::User);
            cuts.entry(message.id).or_default().extend(own_words.map(|passage| passage.span.clone()));
        }
        // Erasing a whole project or user leaves nowhere to search.
        if projects.contains(&memory.place.project) || (memory.place.project.is_none() && !projects.is_empty()) {
            echoes.find(draft, memory).into_iter().for_each(|(id, span)| cuts.entry(id).or_default().push(span));
        }
    }
    cuts
}

/// Another fact in a sentence that goes was not asked to be forgotten, and must not be left with no source.
fn vouch_for_neighbours(draft: &mut Draft, id: ItemId, spans: &[Range<usize>], doomed: &Doomed) {
    let Some(message) = draft.held.get(id).and_then(|entry| entry.item.message()) else { return };
    let stating = message.passages.iter().filter(|passage| !passage.states.is_empty());
    let going = stating.filter(|passage| spans.iter().any(|span| span.contains(&passage.span.start)));
    // A memory whose record is damaged is still pointed at.
    let (held, stated) = (draft.held, going.flat_map(|passage| &passage.states));
    for &other in stated.filter(|&&other| !doomed.contains_key(&other) && held.memory(other).is_some()) {
        let memory = draft.edit_memory(other);
        memory.vouch(Witness { content: memory.content().to_owned(), origin: message.origin() });
    }
}
