//! Confirm: the user's answer on a pending memory, or on a pair that may conflict.

use recalld_core::{id::ItemId, invalid::Invalid, memory::Action, reconcile::Relation, scope::Scope};

use crate::{
    Engine,
    cache::Mode,
    change::{Change, Question},
    draft::Draft,
    echoes::{Echoes, link_outdated},
    error::Result,
    ledger::Ledger,
};

impl Engine {
    /// Acts on the user's answer to the question that is open on a memory.
    pub fn confirm(&self, scope: &Scope, id: &str, yes: bool) -> Result<Vec<Change>> {
        self.write(&scope.owner, Mode::Commit, |draft| {
            let held = draft.held;
            let memory = held.named_memory(&scope.place, id)?;
            let unasked = || Invalid::new("id", "no question is open on this memory; use Update to change it");
            match (Question::about(memory, |id| held.memory(id)).ok_or_else(unasked)?.earlier, yes) {
                (None, true) => self.approve(draft, memory.id),
                (None, false) => Echoes::default().retract(draft, memory.id, "the user said no"),
                (Some(earlier), true) => {
                    held.memory(earlier).into_iter().for_each(|earlier| self.affirm(draft, earlier))
                }
                (Some(earlier), false) => {
                    draft.supersede(earlier, memory.id, memory.confirmed_at, "the user said that it is no longer true");
                }
            }
            if memory.doubts.is_some() {
                let answered = draft.edit_memory(memory.id);
                (answered.doubts, answered.revision) = (None, answered.revision + 1);
            }
            link_outdated(draft);
            Ok(draft.take_changes())
        })
    }

    /// Makes a pending memory active. Only then does it replace anything, a sparer wording of itself included.
    pub(crate) fn approve(&self, draft: &mut Draft, id: ItemId) {
        let now = draft.now;
        draft.edit_memory(id).approve(now);
        draft.report(Action::Restored, id, "the user said yes");
        let memory = draft.edit_memory(id).clone();
        let mut ledger = Ledger::new(self, draft.held, &memory.place);
        let mut related = ledger.relations(draft, &memory, &ledger.claim(&memory));
        for (other, relation) in &mut related {
            let is_earlier = draft.memory(*other).is_some_and(|other| other.confirmed_at <= memory.confirmed_at);
            if *relation == Relation::Refines && is_earlier {
                *relation = Relation::Replaces;
            }
        }
        ledger.resolve_conflicts(draft, id, &related, true);
    }
}
