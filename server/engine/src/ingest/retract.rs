//! What a user takes back in chat: "forget that I live in Graz", and a to-do reported done.
//!
//! Both archive, and neither erases, since the match is a guess and Update can undo it.

use recalld_core::{
    id::ItemId,
    memory::{Action, Memory, Section, Slot, Status},
    message::{Message, Role},
    reconcile::{Relation, SecondOpinion},
    scope::Place,
    vector::Vector,
};
use rustc_hash::FxHashSet;

use super::attribute;
use crate::{
    draft::Draft,
    echoes::{Echoes, Wording},
    holdings::{Holdings, Pool},
    ledger::Ledger,
    phrases::spaced,
};

/// With no word in common, a memory is the one meant only when it is this close, which a translation is.
const SAME_MEANING: f32 = 1.2;
/// With most words in common, this close.
const SAME_SUBJECT: f32 = 0.5;
/// A memory that is this much closer than the next stands out.
const CLEAR_LEAD: f32 = 0.2;
/// Words that begin with so many of the same bytes are akin, as "therapy" and "therapist" are.
const ROOT_BYTES: usize = 6;
/// The user's last turn is looked for among so many stored turns.
const LOOKED_BACK: usize = 32;

/// Follows a request's turns, to know what "that" is and what a reply acknowledges.
#[derive(Default)]
pub(super) struct Retractions {
    /// The memories that the user's last turn stated last.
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
            self.stated = last_stated(turn).cloned().unwrap_or_default();
            self.withdrawn = turn.passages.iter().flat_map(|passage| &passage.mentions).copied().collect();
        }
    }

    /// Archives the memories that `about` names, and gives their ids.
    ///
    /// If it names none, it means those of the last statement in this turn or in the user's turn before.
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
                let stated = last_stated(request).unwrap_or(&self.stated);
                stated.iter().copied().filter(|&id| draft.memory(id).is_some_and(wanted)).collect()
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

/// Whether the nearest memory is clearly nearer than the next. A short request is close to many.
fn stands_out(nearest: &[(&Memory, f32)]) -> bool {
    !matches!(nearest, [(_, first), (_, next), ..] if first - next < CLEAR_LEAD)
}

/// The memory on the bare topic that `about` is, such as "therapy", if one stands well clear of the rest.
fn on_topic(about: &str, wording: &Wording, nearest: &[(&Memory, f32)]) -> Option<ItemId> {
    let &(memory, closeness) = nearest.first()?;
    // Closeness alone would take a dog for a cat, and Graz for Linz.
    let (topic, said) = (spaced(about), spaced(memory.content()));
    let mut roots = topic.split(' ').filter_map(|word| word.get(..ROOT_BYTES));
    let is_akin = wording.telling().count() == 1 && roots.any(|root| said.contains(&format!(" {root}")));
    (is_akin && closeness > SAME_SUBJECT && stands_out(nearest)).then_some(memory.id)
}

/// The memories of the turn's last sentence that has any.
fn last_stated(turn: &Message) -> Option<&Vec<ItemId>> {
    turn.passages.iter().map(|passage| &passage.states).rfind(|states| !states.is_empty())
}

impl Ledger<'_> {
    fn named_by(&self, draft: &Draft, about: &str, vector: &Vector, wanted: impl Fn(&Memory) -> bool) -> Vec<ItemId> {
        let reconciler = &self.engine.fitted.reconciler;
        let (claim, wording) = (reconciler.read(about, &vector.unit(), None), Wording::new(draft.held, about));
        // The comparer learnt from whole statements, and `about` is often a fragment.
        let relation = |memory: &Memory| reconciler.relate(&self.claim(memory), &claim, &mut SecondOpinion::default());
        let nearest = self.nearest(draft, &Pool::All, vector, &wanted);
        let mut meant: Vec<_> = (nearest.iter())
            .filter(|(memory, closeness)| {
                (wording.share_in(memory.content()) > 0.99 && *closeness > SAME_SUBJECT / 2.0)
                    || matches!(relation(memory), Relation::Duplicate | Relation::Refines)
            })
            .collect();
        if meant.is_empty() {
            let likely = |(memory, closeness): &&(&Memory, f32)| {
                let names_nothing_else = relation(memory) == Relation::Coexists;
                let share = wording.share_in(memory.content());
                names_nothing_else
                    && ((share > 0.6 && *closeness > SAME_SUBJECT)
                        || (share == 0.0
                            && *closeness > SAME_MEANING
                            && stands_out(&nearest)
                            && !attribute::rules_out(about, memory)))
            };
            meant.extend(nearest.first().filter(likely));
        }
        let mut meant: Vec<_> = meant.into_iter().map(|(memory, _)| memory.id).collect();
        meant.extend(self.in_named_slots(draft, about, vector, wanted));
        if meant.is_empty() {
            meant.extend(on_topic(about, &wording, &nearest));
        }
        let mut seen = FxHashSet::default();
        meant.retain(|&id| seen.insert(id));
        meant
    }

    /// The speaker's values of the attribute that `about` names, as "my address" does.
    fn in_named_slots(
        &self,
        draft: &Draft,
        about: &str,
        vector: &Vector,
        wanted: impl Fn(&Memory) -> bool,
    ) -> Vec<ItemId> {
        let mut meant = Vec::new();
        for one in attribute::named(about).into_iter().filter_map(|name| Slot::given("", name, false).ok()) {
            let fills = |memory: &Memory| {
                let same = |slot: &Slot| slot.subject == one.subject && slot.attribute == one.attribute;
                memory.slot.as_ref().is_some_and(same) && wanted(memory)
            };
            meant.extend(draft.held.in_slot(&one).filter(|&id| draft.memory(id).is_some_and(fills)));
            meant.extend(self.nearest(draft, &Pool::All, vector, fills).into_iter().map(|(memory, _)| memory.id));
        }
        meant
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
