//! What a user takes back in chat: "forget that I live in Graz", and a to-do reported done.
//!
//! Both archive, and neither erases, since the match is a guess and Update can undo it.

use recalld_core::{
    id::ItemId,
    memory::{Action, Memory, Section, Status, Tier},
    message::{Message, Role},
    reconcile::Relation,
    vector::Vector,
};

use super::settle::Ledger;
use crate::{
    draft::Draft,
    forget::echoes::{self, Wording},
};

/// With no word in common, a memory is the one meant only when it is this close, which a translation is.
const SAME_MEANING: f32 = 1.2;
/// With most words in common, this close.
const SAME_SUBJECT: f32 = 0.5;

impl Ledger<'_> {
    /// Archives the memories that `about` names, or the one just stated if it names none. Gives their ids.
    pub(super) fn retract(
        &self,
        draft: &mut Draft,
        request: &Message,
        about: &str,
        vector: Option<&Vector>,
    ) -> Vec<ItemId> {
        let wanted = |memory: &Memory| {
            self.place.sees(&memory.place)
                && memory.speaker == request.speaker
                && memory.time <= request.time
                && memory.current.status != Status::Archived
        };
        let meant: Vec<ItemId> = match vector {
            Some(vector) => self.named_by(draft, about, vector, wanted),
            None => self.latest().filter(|&id| draft.memory(id).is_some_and(wanted)).into_iter().collect(),
        };
        for &id in &meant {
            draft.archive(id, Action::Retracted, "the user asked for it to be forgotten");
            echoes::hide(draft, id);
        }
        meant
    }

    fn named_by(&self, draft: &Draft, about: &str, vector: &Vector, wanted: impl Fn(&Memory) -> bool) -> Vec<ItemId> {
        let reconciler = &self.engine.fitted.reconciler;
        let (claim, wording) = (reconciler.read(about, &vector.unit(), None), Wording::new(draft.held, about));
        let nearest = self.nearest(draft, vector, wanted);
        let mut meant: Vec<_> = (nearest.iter())
            .filter(|(memory, closeness)| {
                (wording.share_in(memory.content()) > 0.99 && *closeness > SAME_SUBJECT / 2.0)
                    || matches!(reconciler.relate(&self.claim(memory), &claim), Relation::Duplicate | Relation::Refines)
            })
            .collect();
        if meant.is_empty() {
            let likely = |(memory, closeness): &&(&Memory, f32)| {
                let names_nothing_else = reconciler.relate(&self.claim(memory), &claim) == Relation::Coexists;
                let share = wording.share_in(memory.content());
                names_nothing_else
                    && ((share > 0.6 && *closeness > SAME_SUBJECT) || (share == 0.0 && *closeness > SAME_MEANING))
            };
            meant.extend(nearest.first().filter(likely));
        }
        meant.into_iter().map(|(memory, _)| memory.id).collect()
    }

    /// Clears the session's to-do that `report` says is done.
    pub(super) fn finish_todo(&self, draft: &mut Draft, report: &str, vector: &Vector, message: &Message) {
        let open = |memory: &Memory| {
            (memory.tier, memory.section, memory.current.status) == (Tier::Working, Some(Section::Todo), Status::Active)
                && memory.place == *self.place
                && memory.current.origin.message != Some(message.id)
        };
        let done = self.nearest(draft, vector, open).first().and_then(|(todo, closeness)| {
            let shares_words = Wording::new(draft.held, todo.content()).share_in(report) >= 0.3;
            (*closeness > if shares_words { SAME_SUBJECT } else { SAME_MEANING }).then_some(todo.id)
        });
        done.into_iter().for_each(|id| draft.archive(id, Action::Finished, "the user said that it is done"));
    }
}

/// "Done, I have forgotten that you live in Graz" would keep alive what the turn before withdrew.
pub(super) fn hide_acknowledgement(draft: &Draft, reply: &mut Message, previous: Option<ItemId>) {
    let Some(request) = previous.filter(|_| reply.role == Role::Assistant).and_then(|id| draft.message(id)) else {
        return;
    };
    for memory in request.passages.iter().flat_map(|passage| &passage.mentions).filter_map(|&id| draft.memory(id)) {
        for span in Wording::new(draft.held, memory.content()).echoes_in(reply, true) {
            reply.link(&span, memory.id, |passage| &mut passage.mentions);
        }
    }
}
