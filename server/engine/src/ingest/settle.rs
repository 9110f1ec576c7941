//! Settles each new statement against the memories of its project and speaker.
//!
//! A duplicate reinforces, a refinement revises, a replacement supersedes, and the rest coexist.

use std::collections::BTreeMap;

use recalld_core::{
    id::{ItemId, MessageId},
    item::Item,
    memory::{Action, Category, Memory, Origin, Status, Tier, Version, Witness},
    message::{Metadata, Passage},
    reconcile::Relation,
    scope::Place,
};

use super::NewMemory;
use crate::{draft::Draft, ledger::Ledger};

/// A statement that is about to be stored.
pub(super) struct Heard {
    /// Its words, and whatever else a caller set.
    pub stated: NewMemory,
    pub passages: Vec<Passage>,
    pub category: Category,
    pub importance: u8,
    pub confidence: f32,
    pub reason: &'static str,
    pub tier: Tier,
    pub origin: Origin,
    pub utc_offset: i32,
    /// The message that it was mined from.
    pub message_id: Option<MessageId>,
}

impl Heard {
    pub fn into_memory(self, draft: &Draft, place: &Place) -> Memory {
        let Self { stated, origin, .. } = self;
        let settings = &draft.held.account.settings;
        let mined = origin.message.is_some();
        let needs_yes = mined && self.tier != Tier::Working && settings.confirm_categories.contains(&self.category);
        let witness =
            || Witness { content: stated.content.clone(), origin: Origin { message: None, ..origin.clone() } };
        let mut memory = Memory {
            id: draft.fresh_id(),
            place: place.clone(),
            speaker: stated.speaker,
            history: Vec::new(),
            passages: self.passages,
            revision: 1,
            category: self.category,
            importance: self.importance,
            confidence: self.confidence,
            reason: self.reason.to_owned(),
            slot_given: stated.slot.is_some(),
            slotted_by: stated.slot.as_ref().map(|_| origin.clone()),
            slot: stated.slot,
            tier: self.tier,
            section: stated.section,
            pinned: stated.pinned,
            metadata: Metadata::default(),
            labelled_by: BTreeMap::new(),
            witnesses: (!mined || !settings.keep_messages).then(witness).into_iter().collect(),
            given_as: Vec::new(),
            time: origin.time,
            utc_offset: self.utc_offset,
            confirmed_at: origin.time,
            edited_at: None,
            valid_until: None,
            superseded_by: None,
            doubts: None,
            expires_at: stated.expires_at,
            recorded_at: draft.now,
            current: Version {
                content: stated.content,
                origin: origin.clone(),
                status: if needs_yes { Status::Pending } else { Status::Active },
                action: Action::Added,
                revision: 1,
                recorded_at: draft.now,
            },
        };
        memory.label(&stated.metadata, |_| Some(&origin));
        memory
    }
}

impl Ledger<'_> {
    /// Stores the statement or folds it into a known memory, and gives the id that now stands for it.
    pub(super) fn settle(&mut self, draft: &mut Draft, heard: Heard) -> ItemId {
        let (message_id, reason, reported) = (heard.message_id.clone(), heard.reason, draft.changes.len());
        let mut new = heard.into_memory(draft, self.place);
        let claim = self.claim(&new);
        new.slot = claim.slot().cloned();
        let mut related = self.relations(draft, &new, &claim);
        for (known, relation) in &mut related {
            *relation = in_view_of_the_record(draft, *known, &new, *relation);
        }

        let mined = message_id.is_some();
        let same = related.iter().find(|(_, relation)| *relation == Relation::Duplicate);
        let (id, is_news) = match same.or_else(|| related.iter().find(|(_, relation)| *relation == Relation::Refines)) {
            Some(&(known, relation)) => (known, reinforce(draft, known, new, relation == Relation::Refines, reason)),
            None => {
                let id = new.id;
                draft.add(Item::Memory(Box::new(new)));
                draft.report(Action::Added, id, reason);
                (id, true)
            }
        };
        self.note(draft, id, mined);
        self.resolve_conflicts(draft, id, &related, is_news);
        draft.questioned.push(id);
        draft.changes[reported..].iter_mut().for_each(|change| change.message_id.clone_from(&message_id));
        id
    }
}

/// Corrects a relation that was judged on words alone, where folding `new` into `known` would be wrong.
fn in_view_of_the_record(draft: &Draft, known: ItemId, new: &Memory, relation: Relation) -> Relation {
    let is_active = draft.memory(known).is_some_and(|known| known.current.status == Status::Active);
    match relation {
        // It held, then something else did, and now it holds again.
        Relation::Duplicate | Relation::Refines if draft.predecessors(known).any(|past| past.time > new.time) => {
            Relation::Replaces
        }
        // The details that it adds have not had their yes.
        Relation::Refines if is_active && new.current.status == Status::Pending => Relation::Coexists,
        _ => relation,
    }
}

/// Folds `new` into the known memory that says the same, or less, and says whether that made it active.
fn reinforce(draft: &mut Draft, id: ItemId, new: Memory, fuller: bool, reason: &'static str) -> bool {
    let now = draft.now;
    let known = draft.edit_memory(id);
    let says_yes = known.current.status == Status::Pending && new.current.status == Status::Active;
    let reworded = fuller && known.edited_at < Some(new.time);
    known.absorb(&new);
    if says_yes {
        known.approve(now);
    }
    if reworded {
        known.reword(Action::Revised, (new.current.content, new.passages), new.current.origin, now);
    }
    draft.report(if reworded { Action::Revised } else { Action::Reinforced }, id, reason);
    says_yes
}
