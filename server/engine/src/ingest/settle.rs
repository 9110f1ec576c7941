//! Settles each new statement against the memories of its project and speaker.
//!
//! A duplicate reinforces, a refinement revises, a replacement supersedes, and the rest coexist. The time when each
//! was said decides which is the later, whatever the order in which they arrive.

use recalld_core::{
    id::{ItemId, MessageId},
    item::Item,
    memory::{Action, Category, Memory, Origin, Status, Tier, Version},
    message::Passage,
    reconcile::{Claim, Relation},
    scope::Place,
};

use super::NewMemory;
use crate::draft::Draft;
pub(super) use crate::kin::Ledger;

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
    fn into_memory(self, draft: &Draft, place: &Place) -> Memory {
        let Self { stated, origin, .. } = self;
        let settings = &draft.held.account.settings;
        let mined = origin.message.is_some();
        let needs_yes = mined && self.tier != Tier::Working && settings.confirm_categories.contains(&self.category);
        Memory {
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
            slot: stated.slot,
            tier: self.tier,
            section: stated.section,
            pinned: stated.pinned,
            metadata: stated.metadata,
            given_in: (!mined || !settings.keep_messages).then(|| origin.session.clone()).into_iter().collect(),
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
                origin,
                status: if needs_yes { Status::Pending } else { Status::Active },
                action: Action::Added,
                revision: 1,
                recorded_at: draft.now,
            },
        }
    }
}

impl Ledger<'_> {
    /// Stores the statement or folds it into a known memory, and gives the id that now stands for it.
    pub(super) fn settle(&mut self, draft: &mut Draft, heard: Heard) -> ItemId {
        let (message_id, reason, reported) = (heard.message_id.clone(), heard.reason, draft.changes.len());
        let mut new = heard.into_memory(draft, self.place);
        let claim = self.claim(&new);
        new.slot = claim.slot().cloned();
        let related = self.relations(draft, &new, &claim);

        let same = related.iter().find(|(_, relation)| *relation == Relation::Duplicate);
        let id = match same.or_else(|| related.iter().find(|(_, relation)| *relation == Relation::Refines)) {
            Some(&(known, relation)) => {
                reinforce(draft, known, new, relation == Relation::Refines, reason);
                known
            }
            None => {
                let id = new.id;
                draft.add(Item::Memory(Box::new(new)));
                draft.report(Action::Added, id, reason);
                id
            }
        };
        self.note(draft, id);
        self.resolve_conflicts(draft, id, &claim, &related);
        draft.changes[reported..].iter_mut().for_each(|change| change.message_id.clone_from(&message_id));
        id
    }

    /// Supersedes whichever of each conflicting pair was said earlier. A pending memory waits for its yes.
    pub(crate) fn resolve_conflicts(
        &self,
        draft: &mut Draft,
        id: ItemId,
        claim: &Claim,
        related: &[(ItemId, Relation)],
    ) {
        for &(other, relation) in related {
            let (Some(this), Some(that)) = (draft.memory(id), draft.memory(other)) else { continue };
            if id == other || this.current.status != Status::Active || that.current.status != Status::Active {
                continue;
            }
            let (earlier, later) = if this.confirmed_at >= that.confirmed_at { (that, this) } else { (this, that) };
            let (earlier_id, later_id, time) = (earlier.id, later.id, later.confirmed_at);
            // A choice for one task sets nothing lasting aside, and a guess does not unseat what was pinned.
            let unsure = relation == Relation::Unsure || (earlier.pinned && !later.slot_given);
            match relation {
                Relation::Replaces | Relation::Unsure
                    if later.tier == Tier::Working && earlier.tier != Tier::Working => {}
                Relation::Replaces | Relation::Unsure if unsure => {
                    draft.edit_memory(later_id).doubts.get_or_insert(earlier_id);
                }
                Relation::Replaces if earlier_id == id => self.file_in_the_past(draft, id, claim, later_id),
                Relation::Replaces => draft.supersede(earlier_id, later_id, time, "a later statement replaces it"),
                _ => {}
            }
        }
    }

    /// Puts a statement that arrived late in its place among the predecessors of the memory that holds now.
    fn file_in_the_past(&self, draft: &mut Draft, id: ItemId, claim: &Claim, current: ItemId) {
        let (Some(late), Some(current)) = (draft.memory(id), draft.memory(current)) else { return };
        let time = late.confirmed_at;
        let mut successor = (current.id, if current.time > time { current.time } else { current.confirmed_at });
        let mut cut_short = Vec::new();
        for past in self.predecessors(draft, late, current.id) {
            if past.time > time && past.time < successor.1 && self.replaces(claim, &self.claim(past)) {
                successor = (past.id, past.time);
            } else if past.confirmed_at <= time
                && past.valid_until > Some(time)
                && self.replaces(&self.claim(past), claim)
            {
                cut_short.push(past.id);
            }
        }
        draft.supersede(id, successor.0, successor.1, "it was said before the statement that replaces it");
        for past in cut_short {
            let past = draft.edit_memory(past);
            (past.superseded_by, past.valid_until) = (Some(id), Some(time));
        }
    }
}

/// Folds `new` into the known memory that says the same, or less.
fn reinforce(draft: &mut Draft, id: ItemId, new: Memory, fuller: bool, reason: &'static str) {
    let now = draft.now;
    let known = draft.edit_memory(id);
    let (says_yes, reworded) = (
        known.current.status == Status::Pending && new.current.status == Status::Active,
        fuller && known.edited_at < Some(new.time),
    );
    known.absorb(&new);
    if says_yes {
        known.restore(now);
    }
    if reworded {
        known.reword(Action::Revised, (new.current.content, new.passages), new.current.origin, now);
    }
    draft.report(if reworded { Action::Revised } else { Action::Reinforced }, id, reason);
}
