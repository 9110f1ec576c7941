//! Takes out of each memory all that erased sources gave it, and finds those that are left with no source.

use std::collections::BTreeSet;

use recalld_core::{
    id::ItemId,
    memory::{Action, Memory, Origin, Status, Tier, Witness},
    message::{Message, Passage},
    scope::Place,
    text::Grain,
};

use super::Doomed;
use crate::{Engine, draft::Draft, error::Result};

/// The sources that a Forget erases.
pub(super) struct Erased<'a> {
    pub messages: BTreeSet<ItemId>,
    /// A whole session, with what it gave outright.
    pub session: Option<&'a Place>,
}

impl Erased<'_> {
    /// Whether a source of `memory` is among them.
    fn includes(&self, memory: &Memory, origin: &Origin) -> bool {
        let is_there = |place: &Place| place.project == memory.place.project && place.session == origin.session;
        origin.message.is_some_and(|id| self.messages.contains(&id)) || self.session.is_some_and(is_there)
    }

    fn is_home_of(&self, memory: &Memory) -> bool {
        self.session == Some(&memory.place)
    }
}

impl Engine {
    /// Adds to `doomed` the memories that only erased sources stated. The messages must be erased already.
    pub(super) fn part_from_sources(&self, draft: &mut Draft, erased: &Erased, doomed: &mut Doomed) -> Result<()> {
        let held = draft.held;
        let passages = erased.messages.iter().filter_map(|&id| held.get(id)).flat_map(|entry| entry.item.passages());
        let mut bereft: BTreeSet<ItemId> = passages.flat_map(|passage| &passage.states).copied().collect();
        let owes =
            |memory: &&Memory| erased.is_home_of(memory) || memory.origins().any(|it| erased.includes(memory, it));
        let indebted = erased.messages.iter().flat_map(|&id| held.indebted_to(id));
        let of_session = erased.session.into_iter().flat_map(|_| held.memories()).map(|(_, memory)| memory);
        bereft.extend(indebted.chain(of_session.filter(owes)).map(|memory| memory.id));

        let mut reworded = Vec::new();
        for before in bereft.into_iter().filter_map(|id| held.memory(id)) {
            if doomed.contains_key(&before.id) {
                continue;
            }
            let is_erased = |origin: &Origin| erased.includes(before, origin);
            let quoted = sources(draft, before.id).next();
            let vouched = before.witnesses.iter().rfind(|witness| !is_erased(&witness.origin));
            let other = quoted.map(Message::origin).or(vouched.map(|witness| witness.origin.clone()));
            let Some(other) = other.filter(|_| !(before.tier == Tier::Working && erased.is_home_of(before))) else {
                doomed.insert(before.id, "it has no other source");
                continue;
            };
            let words = is_erased(&before.current.origin).then(|| {
                let earlier = before.history.iter().rfind(|version| !is_erased(&version.origin));
                let earlier = earlier.map(|it| Witness { content: it.content.clone(), origin: it.origin.clone() });
                earlier.or_else(|| self.witness(draft, quoted?, before.id)).or_else(|| vouched.cloned())
            });
            if erased.is_home_of(before) {
                draft.edit_memory(before.id).place.session = other.session;
            }
            match words.flatten() {
                Some(words) if words.content != before.content() => reworded.push((before, words)),
                Some(words) => draft.edit_memory(before.id).current.origin = words.origin,
                None => {}
            }
            disown(draft, before, is_erased);
            if before.slot_given {
                self.guess_slot(draft.edit_memory(before.id));
            }
        }

        let passages = self.passages(reworded.iter().map(|(_, words)| (words.content.as_str(), Grain::Chunk)))?;
        reworded.into_iter().zip(passages).for_each(|((before, words), it)| self.reword(draft, before.id, words, it));
        Ok(())
    }

    /// Gives a memory other words, and keeps no trace of those that it had.
    pub(crate) fn reword(
        &self,
        draft: &mut Draft,
        id: ItemId,
        Witness { content, origin }: Witness,
        passages: Vec<Passage>,
    ) {
        let now = draft.now;
        let memory = draft.edit_memory(id);
        // Unless it is active, its last action says why not.
        let action = if memory.current.status == Status::Active { Action::Revised } else { memory.current.action };
        memory.reword(action, (content, passages), origin, now);
        memory.history.pop();
        memory.edited_at = memory.edited_at.filter(|&edit| memory.origins().any(|origin| origin.time == edit));
        self.guess_slot(memory);
        draft.report(Action::Revised, id, "it now has the words of a source that remains");
    }
}

/// The messages that still state `memory`, oldest first.
fn sources<'a>(draft: &'a Draft, memory: ItemId) -> impl DoubleEndedIterator<Item = &'a Message> {
    draft.linked(memory).filter(move |message| message.stating(memory).next().is_some())
}

/// Drops what erased sources gave a memory beside its present words. A label comes back if another source has it.
fn disown(draft: &mut Draft, before: &Memory, is_erased: impl Fn(&Origin) -> bool) {
    let memory = draft.edit_memory(before.id);
    let dropped = memory.disown(is_erased);
    memory.revision += 1;
    let labelled = sources(draft, before.id).filter(|_| !dropped.is_empty());
    let labels = labelled.map(|it| (it.metadata.only(|key| dropped.iter().any(|lost| lost == key)), it.origin()));
    for (labels, origin) in labels.collect::<Vec<_>>() {
        draft.edit_memory(before.id).label(&labels, |_| Some(&origin));
    }
}
