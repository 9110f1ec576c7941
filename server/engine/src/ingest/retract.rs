//! What a user takes back in chat: "forget that I live in Graz", and a to-do reported done.
//!
//! Both archive, and neither erases, since the match is a guess and Update can undo it.

use recalld_core::{
    id::ItemId,
    memory::{Action, Memory, Section, Status},
    message::{Message, Role},
    reconcile::Relation,
    scope::Place,
    vector::Vector,
};

use crate::{
    draft::Draft,
    echoes::{Echoes, Wording},
    holdings::{Holdings, Pool},
    ledger::Ledger,
};

/// With no word in common, a memory is the one meant only when it is this close, which a translation is.
const SAME_MEANING: f32 = 1.2;
/// With most words in common, this close.
const SAME_SUBJECT: f32 = 0.5;
/// The user's last turn is looked for among so many stored turns.
const LOOKED_BACK: usize = 32;

/// Follows a request's turns, to know what "that" is and what a reply acknowledges.
#[derive(Default)]
pub(super) struct Retractions {
    /// The memories that the user's last turn stated.
    stated: Vec<ItemId>,
    /// Those that it withdrew.
    withdrawn: Vec<ItemId>,
    echoes: Echoes,
}

impl Retractions {
    pub fn new(held: &Holdings, place: &Place) -> Self {
        let mut retractions = Self::default();
        let mut recent = held.turns(place).rev().take(LOOKED_BACK).filter_map(|entry| entry.item.message());
        recent.find(|turn| turn.role == Role::User).into_iter().for_each(|turn| retractions.end_turn(turn));
        retractions
    }

    pub fn end_turn(&mut self, turn: &Message) {
        if turn.role == Role::User {
            self.stated = turn.passages.iter().flat_map(|passage| &passage.states).copied().collect();
            self.withdrawn = turn.passages.iter().flat_map(|passage| &passage.mentions).copied().collect();
        }
    }

    /// Archives the memories that `about` names, and gives their ids.
    ///
    /// If it names none, it means the last that was stated in this turn or in the user's turn before.
    pub fn retract(
        &mut self,
        draft: &mut Draft,
        ledger: &Ledger,
        request: &Message,
        about: &str,
        vector: Option<&Vector>,
    ) -> Vec<ItemId> {
        let wanted = |memory: &Memory| {
            request.place.sees(&memory.place)
                && memory.speaker == request.speaker
                && memory.time <= request.time
                && memory.current.action != Action::Merged
        };
        let meant: Vec<ItemId> = match vector {
            Some(vector) => ledger.named_by(draft, about, vector, wanted),
            None => {
                let stated = self.stated.iter().chain(request.passages.iter().flat_map(|passage| &passage.states));
                stated.copied().next_back().filter(|&id| draft.memory(id).is_some_and(wanted)).into_iter().collect()
            }
        };
        for &id in &meant {
            if draft.memory(id).is_some_and(|memory| memory.current.action != Action::Retracted) {
                self.echoes.retract(draft, id, "the user asked for it to be forgotten");
            }
        }
        meant
    }

    /// "Done, I have forgotten that you live in Graz" would keep alive what the user's turn withdrew.
    pub fn hide_acknowledgement(&self, draft: &Draft, reply: &mut Message) {
        let withdrawn = self.withdrawn.iter().filter(|_| reply.role == Role::Assistant);
        for memory in withdrawn.filter_map(|&id| draft.memory(id)).collect::<Vec<_>>() {
            for span in Wording::new(draft.held, memory.content()).echoes_in(reply, 0..reply.content.len(), true) {
                reply.link(&span, memory.id, |passage| &mut passage.mentions);
            }
        }
    }
}

impl Ledger<'_> {
    fn named_by(&self, draft: &Draft, about: &str, vector: &Vector, wanted: impl Fn(&Memory) -> bool) -> Vec<ItemId> {
        let reconciler = &self.engine.fitted.reconciler;
        let (claim, wording) = (reconciler.read(about, &vector.unit(), None), Wording::new(draft.held, about));
        let nearest = self.nearest(draft, &Pool::All, vector, wanted);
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
        let open = |todo: &Memory| {
            todo.section == Some(Section::Todo)
                && todo.current.status == Status::Active
                && todo.current.origin.message != Some(message.id)
        };
        let done = self.nearest(draft, &Pool::Todos(self.place.clone()), vector, open).first().and_then(
            |(todo, closeness)| {
                let shares_words = Wording::new(draft.held, todo.content()).share_in(report) >= 0.3;
                (*closeness > if shares_words { SAME_SUBJECT } else { SAME_MEANING }).then_some(todo.id)
            },
        );
        done.into_iter().for_each(|id| draft.archive(id, Action::Finished, "the user said that it is done"));
    }
}
