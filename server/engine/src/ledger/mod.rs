//! Finds the memories that a statement might repeat or replace, among those stored and those of the write in hand.
//!
//! Ingest, Confirm and upkeep each make a [`Ledger`]. `conflicts` acts on what it finds.

mod conflicts;
mod facts;
mod fresh;

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use fresh::Fresh;
use jiff::Timestamp;
use recalld_core::{
    id::ItemId,
    memory::{Memory, Section, Status, Tier},
    reconcile::{Claim, Relation, SecondOpinion},
    scope::Place,
    vector::Vector,
};
use rustc_hash::FxHashMap;

use crate::{
    Engine,
    draft::Draft,
    holdings::{Holdings, Pool},
    index::Direction,
};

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
    fresh: Fresh,
    /// For each memory, the late arrivals that this write has filed behind it, by when they were said.
    filed: FxHashMap<ItemId, BTreeMap<Timestamp, ItemId>>,
    /// The memory that the session stated last, and how many turns have begun since.
    latest: Option<(ItemId, usize)>,
    claims: RefCell<FxHashMap<(ItemId, u32), Arc<Claim>>>,
}

impl<'a> Ledger<'a> {
    pub fn new(engine: &'a Engine, held: &'a Holdings, place: &'a Place) -> Self {
        let latest = held.turns(place).rev().zip(0..THREAD_TURNS).find_map(|(turn, since)| {
            Some((*turn.item.passages().iter().rev().find_map(|passage| passage.states.last())?, since))
        });
        Self {
            engine,
            held,
            place,
            fresh: Fresh::default(),
            filed: FxHashMap::default(),
            latest,
            claims: RefCell::default(),
        }
    }

    /// Moves on to the write's next turn.
    pub fn begin_turn(&mut self) {
        self.latest = self.latest.map(|(id, since)| (id, since + 1)).filter(|&(_, since)| since <= THREAD_TURNS);
    }

    pub fn claim(&self, memory: &Memory) -> Arc<Claim> {
        let read = || {
            let slot = memory.slot.as_ref().filter(|_| memory.slot_given);
            Arc::new(self.engine.fitted.reconciler.read(memory.content(), &memory.passages[0].vector.unit(), slot))
        };
        Arc::clone(self.claims.borrow_mut().entry((memory.id, memory.revision)).or_insert_with(read))
    }

    fn second_opinion(&self) -> SecondOpinion<'a> {
        SecondOpinion::new(self.engine.models.comparer.as_deref())
    }

    fn direction(&self, vector: &Vector) -> Direction {
        Direction::new(&self.engine.fitted.calibration.centre(&vector.unit()))
    }

    /// Records that the write has just stated this memory, in a turn if `mined`.
    pub fn note(&mut self, draft: &Draft, id: ItemId, mined: bool) {
        self.latest = mined.then_some((id, 0));
        let is_new = |memory: &&Memory| memory.revision == 1 && self.held.doc(id).is_none();
        if let Some(memory) = draft.memory(id).filter(is_new) {
            self.fresh.add(draft, memory, &self.direction(&memory.passages[0].vector));
        }
    }

    fn latest(&self) -> Option<ItemId> {
        self.latest.map(|(id, _)| id)
    }

    /// The nearest memories of `pool` that are `wanted`, nearest first, each with its closeness.
    pub fn nearest<'d>(
        &self,
        draft: &'d Draft,
        pool: &Pool,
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
        self.fresh.pool(pool).iter().for_each(|(id, direction)| offer(query.cosine(direction), &|| Some(*id)));
        for row in held.near_in(pool, &query).iter().copied() {
            offer(held.index.vectors.cosine(&query, row), &|| Some(held.owner_of(row)?.item.id()));
        }
        best.into_iter().map(|(memory, cosine)| (memory, self.engine.fitted.calibration.closeness(cosine))).collect()
    }

    /// How `new` stands to each memory that it does not simply coexist with, nearest first.
    pub fn relations(&self, draft: &Draft, new: &Memory, claim: &Claim) -> Vec<(ItemId, Relation)> {
        let open = |known: &Memory| is_open(known, draft) && is_kin(new, known);
        let mut kin: Vec<&Memory> = self
            .nearest(draft, &Pool::around(new), &new.passages[0].vector, open)
            .into_iter()
            .map(|(memory, _)| memory)
            .collect();
        let in_slot = new
            .slot
            .iter()
            .flat_map(|slot| self.fresh.in_slot(slot).chain(self.held.in_slot(slot)).filter_map(|id| draft.memory(id)));
        let latest = self.latest().filter(|_| new.current.origin.message.is_some()).and_then(|id| draft.memory(id));
        for known in latest.into_iter().chain(in_slot).filter(|known| open(known)).take(NEAREST) {
            if kin.iter().all(|found| found.id != known.id) {
                kin.push(known);
            }
        }
        let mut opinion = self.second_opinion();
        let related = kin.into_iter().map(|known| (known.id, self.relation(known, new, claim, &mut opinion)));
        related.filter(|(_, relation)| *relation != Relation::Coexists).collect()
    }

    /// `Refines` here means that `new` is the fuller, whichever was said first.
    fn relation(&self, known: &Memory, new: &Memory, claim: &Claim, opinion: &mut SecondOpinion) -> Relation {
        // What is said for one task neither rewords nor unseats what lasts, and must reach its own board.
        if new.tier == Tier::Working && known.tier != Tier::Working {
            return Relation::Coexists;
        }
        let slots_given = known.slot_given && new.slot_given;
        if known.content() == new.content() && !(slots_given && known.slot != new.slot) {
            return Relation::Duplicate;
        }
        if known.content().len().max(new.content().len()) > LONGEST_STATEMENT {
            let one_value = slots_given && known.slot == new.slot && new.slot.as_ref().is_some_and(|slot| !slot.many);
            return if one_value { Relation::Replaces } else { Relation::Coexists };
        }
        // What a caller gives in one breath, or a user says in one turn, is meant to hold together. So is a list.
        let together = known.current.origin == new.current.origin && known.recorded_at == new.recorded_at;
        let listed = known.section == new.section && matches!(new.section, Some(Section::Todo | Section::Rejected));
        match self.judged(known, new, claim, opinion) {
            Relation::Replaces | Relation::Unsure if (together || listed) && !slots_given => Relation::Coexists,
            Relation::Replaces if !slots_given && replaces_a_part(known, new) => Relation::Unsure,
            relation => relation,
        }
    }

    /// The reconciler's view of the pair, taken in the order they were said.
    fn judged(&self, known: &Memory, new: &Memory, claim: &Claim, opinion: &mut SecondOpinion) -> Relation {
        let (reconciler, known_claim) = (&self.engine.fitted.reconciler, self.claim(known));
        if new.confirmed_at >= known.confirmed_at {
            return if self.latest() == Some(known.id) && new.current.origin.message.is_some() {
                reconciler.relate_in_thread(&known_claim, claim, opinion)
            } else {
                reconciler.relate(&known_claim, claim, opinion)
            };
        }
        match reconciler.relate(claim, &known_claim, opinion) {
            Relation::Duplicate | Relation::Refines => match reconciler.relate(&known_claim, claim, opinion) {
                Relation::Refines => Relation::Refines,
                _ => Relation::Duplicate,
            },
            relation => relation,
        }
    }
}

/// Whether the earlier of the two is several facts and the later is one, which can hardly replace them all.
pub(crate) fn replaces_a_part(known: &Memory, new: &Memory) -> bool {
    let (earlier, later) = if new.confirmed_at >= known.confirmed_at { (known, new) } else { (new, known) };
    facts::is_several(earlier.content()) && !facts::is_several(later.content())
}

fn is_open(memory: &Memory, draft: &Draft) -> bool {
    matches!(memory.status(draft.now), Status::Active | Status::Pending)
}

/// Whether `known` is in `new`'s project, from its speaker, and not on another session's board.
fn is_kin(new: &Memory, known: &Memory) -> bool {
    known.id != new.id
        && known.place.project == new.place.project
        && known.speaker == new.speaker
        && (known.tier != Tier::Working || known.place == new.place)
}
