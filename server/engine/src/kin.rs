//! Finds the memories that a statement might repeat or replace, among those stored and those of the write in hand.

use std::sync::Arc;

use recalld_core::{
    id::ItemId,
    memory::{Memory, Status, Tier},
    reconcile::{Claim, Relation},
    scope::Place,
    vector::Vector,
};
use rustc_hash::FxHashMap;

use crate::{Engine, draft::Draft, holdings::Holdings, index::Direction};

/// So many of the nearest memories are compared, besides those in the same slot.
const NEAREST: usize = 10;
/// A longer memory is a note of several facts, of which another statement would replace only one.
const LONGEST_STATEMENT: usize = 500;
/// An elliptical correction refers to a memory of its session at most this many turns back.
const THREAD_TURNS: usize = 6;

/// One write's view of a user's memories at one place.
pub(crate) struct Ledger<'a> {
    pub engine: &'a Engine,
    held: &'a Holdings,
    pub place: &'a Place,
    /// The memories that this write added, which are in no index yet.
    unindexed: Vec<(ItemId, Direction)>,
    /// The memory that the session stated last.
    latest: Option<ItemId>,
    claims: std::cell::RefCell<FxHashMap<(ItemId, u32), Arc<Claim>>>,
}

impl<'a> Ledger<'a> {
    pub fn new(engine: &'a Engine, held: &'a Holdings, place: &'a Place) -> Self {
        let mut recent = held.turns(place).rev().take(THREAD_TURNS).flat_map(|turn| turn.item.passages().iter().rev());
        let latest = recent.find_map(|passage| passage.states.last().copied());
        Self { engine, held, place, unindexed: Vec::new(), latest, claims: Default::default() }
    }

    pub fn claim(&self, memory: &Memory) -> Arc<Claim> {
        let read = || {
            let slot = memory.slot.as_ref().filter(|_| memory.slot_given);
            Arc::new(self.engine.fitted.reconciler.read(memory.content(), &memory.passages[0].vector.unit(), slot))
        };
        Arc::clone(self.claims.borrow_mut().entry((memory.id, memory.revision)).or_insert_with(read))
    }

    pub fn replaces(&self, earlier: &Claim, later: &Claim) -> bool {
        self.engine.fitted.reconciler.relate(earlier, later) == Relation::Replaces
    }

    pub fn direction(&self, vector: &Vector) -> Direction {
        Direction::new(&self.engine.fitted.calibration.centre(&vector.unit()))
    }

    /// Records that the write has just stated this memory.
    pub fn note(&mut self, draft: &Draft, id: ItemId) {
        let Some(memory) = draft.memory(id) else { return };
        self.latest = memory.current.origin.message.map(|_| id);
        if memory.revision == 1 && self.held.doc(id).is_none() {
            self.unindexed.push((id, self.direction(&memory.passages[0].vector)));
        }
    }

    /// The memory that the session stated in its last few turns.
    pub fn latest(&self) -> Option<ItemId> {
        self.latest
    }

    /// The nearest memories that are `wanted`, nearest first, each with its closeness.
    pub fn nearest<'d>(
        &self,
        draft: &'d Draft,
        vector: &Vector,
        wanted: impl Fn(&Memory) -> bool,
    ) -> Vec<(&'d Memory, f32)> {
        let (held, query) = (self.held, self.direction(vector));
        let mut best: Vec<(&Memory, f32)> = Vec::with_capacity(NEAREST + 1);
        let mut offer = |cosine: f32, id: &dyn Fn() -> Option<ItemId>| {
            if best.get(NEAREST - 1).is_none_or(|&(_, worst)| cosine > worst)
                && let Some(memory) = id().and_then(|id| draft.memory(id)).filter(|memory| wanted(memory))
            {
                best.insert(best.partition_point(|&(_, better)| better >= cosine), (memory, cosine));
                best.truncate(NEAREST);
            }
        };
        let is_memory = |row| held.memory_rows.binary_search(&row).is_ok();
        held.index.vectors.search(&query, &held.memory_rows, is_memory, 4 * NEAREST, |row, cosine| {
            offer(cosine, &|| Some(held.owner_of(row)?.item.id()));
        });
        self.unindexed.iter().for_each(|(id, direction)| offer(query.cosine(direction), &|| Some(*id)));
        best.into_iter().map(|(memory, cosine)| (memory, self.engine.fitted.calibration.closeness(cosine))).collect()
    }

    /// Whether `known` is in `new`'s project, from its speaker, and not on another session's board.
    fn is_kin(new: &Memory, known: &Memory) -> bool {
        known.id != new.id
            && known.place.project == new.place.project
            && known.speaker == new.speaker
            && (known.tier != Tier::Working || known.place == new.place)
    }

    /// How `new` stands to each memory that it does not simply coexist with, nearest first.
    pub fn relations(&self, draft: &Draft, new: &Memory, claim: &Claim) -> Vec<(ItemId, Relation)> {
        let open = |known: &Memory| {
            Self::is_kin(new, known) && matches!(known.status(draft.now), Status::Active | Status::Pending)
        };
        let mut kin: Vec<&Memory> =
            self.nearest(draft, &new.passages[0].vector, open).into_iter().map(|(memory, _)| memory).collect();
        let slot = new.slot.as_ref().filter(|slot| !slot.many);
        let stored = slot.into_iter().flat_map(|slot| self.held.in_slot(slot).rev()).map(|entry| entry.item.id());
        let unindexed = slot.into_iter().flat_map(|_| self.unindexed.iter().rev().map(|(id, _)| *id));
        let in_slot = unindexed.chain(stored).filter_map(|id| draft.memory(id)).filter(|known| known.slot == new.slot);
        let latest = self.latest.filter(|_| new.current.origin.message.is_some()).and_then(|id| draft.memory(id));
        for known in latest.into_iter().chain(in_slot).filter(|known| open(known)).take(NEAREST) {
            if kin.iter().all(|found| found.id != known.id) {
                kin.push(known);
            }
        }
        let related = kin.into_iter().map(|known| (known.id, self.relation(known, new, claim)));
        related.filter(|(_, relation)| *relation != Relation::Coexists).collect()
    }

    /// `Refines` here means that `new` is the fuller, whichever was said first.
    fn relation(&self, known: &Memory, new: &Memory, claim: &Claim) -> Relation {
        let slots_given = known.slot_given && new.slot_given;
        if known.content() == new.content() && !(slots_given && known.slot != new.slot) {
            return Relation::Duplicate;
        }
        let is_note = known.content().len().max(new.content().len()) > LONGEST_STATEMENT;
        // What a caller gives in one breath, or a user says in one turn, is meant to hold together.
        let (known_origin, new_origin) = (&known.current.origin, &new.current.origin);
        let together = known_origin == new_origin && known.recorded_at == new.recorded_at;
        let (reconciler, known_claim) = (&self.engine.fitted.reconciler, self.claim(known));
        let relation = if new.confirmed_at < known.confirmed_at {
            match reconciler.relate(claim, &known_claim) {
                Relation::Duplicate | Relation::Refines
                    if reconciler.relate(&known_claim, claim) == Relation::Refines =>
                {
                    Relation::Refines
                }
                Relation::Refines => Relation::Duplicate,
                relation => relation,
            }
        } else if self.latest == Some(known.id) && new_origin.message.is_some() {
            reconciler.relate_in_thread(&known_claim, claim)
        } else {
            reconciler.relate(&known_claim, claim)
        };
        match relation {
            Relation::Coexists => relation,
            _ if is_note
                && slots_given
                && known.slot == new.slot
                && known.slot.as_ref().is_some_and(|slot| !slot.many) =>
            {
                Relation::Replaces
            }
            _ if is_note => Relation::Coexists,
            Relation::Replaces | Relation::Unsure if together && !slots_given => Relation::Coexists,
            _ => relation,
        }
    }

    /// The superseded memories near `late` that `current` took over from, directly or in turn.
    pub fn predecessors<'d>(&self, draft: &'d Draft, late: &Memory, current: ItemId) -> Vec<&'d Memory> {
        let leads_to_current = |past: &Memory| past.successors(|id| draft.memory(id)).any(|later| later.id == current);
        let wanted = |past: &Memory| {
            Self::is_kin(late, past) && past.current.status == Status::Superseded && leads_to_current(past)
        };
        self.nearest(draft, &late.passages[0].vector, wanted).into_iter().map(|(memory, _)| memory).collect()
    }
}
