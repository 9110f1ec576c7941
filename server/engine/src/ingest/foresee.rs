//! Stores a user's deferred requests in memory alone: for a restore, and while the disk has no room for them.

use std::{collections::HashMap, sync::Arc};

use blake3::Hash;
use jiff::{Timestamp, tz::Offset};
use recalld_core::{
    id::{ItemId, Owner},
    memory::{Memory, Status},
    message::Message,
    scope::Place,
};
use recalld_store::Commit;

use super::{Deferred, NewMemory, prepare::Turn};
use crate::{Engine, agenda::Paper, clock::Moment, draft::Draft, error::Result, holdings::Holdings};

/// A user as they will be once their deferred requests are stored.
pub(crate) struct Foreseen {
    pub held: Holdings,
    /// By a request's id and the hash of words that it gives outright, the memory that stands for those.
    given: HashMap<(u64, Hash), ItemId>,
}

impl Engine {
    /// It reads the store anew, and leaves the cache alone.
    pub(crate) fn foresee(&self, owner: &Owner) -> Result<Foreseen> {
        let held = self.holdings(self.store.secret().pseudonym(owner), self.store.load(owner)?)?;
        self.foresee_from(held, self.clock.now(), drop)
    }

    /// `note` is given each commit that storing the requests would take.
    pub(crate) fn foresee_from(
        &self,
        mut held: Holdings,
        now: Timestamp,
        mut note: impl FnMut(Commit),
    ) -> Result<Foreseen> {
        let mut given = HashMap::new();
        for request in Vec::from_iter(held.agenda.deferred.values().cloned()) {
            let mut draft = Draft::new(&held, now);
            self.file_deferred(&mut draft, &request, self.embedded(&request)?)?;
            self.withdraw(&mut draft)?;
            given.extend(draft.given.iter().map(|&(words, id)| ((request.id, words), id)));
            let (commit, landing) = draft.finish(&self.fitted).expect("the request has left the agenda");
            landing.apply(&mut held, commit.expected);
            note(commit);
        }
        Ok(Foreseen { held, given })
    }
}

impl Foreseen {
    /// Takes out of `draft`'s deferred requests what `rehearsal` erases of their outcome, and all in a place that
    /// `is_erased`. It leaves the digests that storing and forgetting them would.
    pub fn erase_from_waiting(&self, draft: &mut Draft, rehearsal: &Draft, is_erased: impl Fn(&Place) -> bool) {
        let held = draft.held;
        for (&key, request) in &held.agenda.deferred {
            let (place, mut rest) = (&request.place, Deferred::clone(request));
            let turn_goes = |turn: &mut Turn| {
                let Some(stored) = self.held.message(place, &turn.id) else { return is_erased(place) };
                rehearsal.message(stored.id).map(|left| turn.content.clone_from(&left.content)).is_none()
            };
            let memory_goes = |memory: &mut NewMemory| {
                let id = self.given.get(&(request.id, blake3::hash(memory.content.as_bytes())));
                is_erased(place) || id.is_some_and(|&id| rehearsal.get(id).is_none())
            };
            draft.forgotten.extend(rest.turns.extract_if(.., turn_goes).map(|turn| turn.digest(held)));
            let given = rest.memories.extract_if(.., memory_goes).filter_map(|memory| memory.hash(place));
            draft.forgotten.extend(given.map(|hash| held.account.digest(&hash)));

            let is_cut = rest.bytes() < request.bytes();
            let said = request.turns.iter().filter_map(|turn| self.held.message(place, &turn.id));
            rest.memories.extend(said.flat_map(|message| vouched_for(message, held, rehearsal)));

            if rest.turns.is_empty() && rest.memories.is_empty() {
                draft.strike(key);
            } else if is_cut {
                // The id seeds those of its items, and the same ids must not come to stand for other words.
                rest.id = fastrand::u64(..);
                draft.file(Some(key), Paper::Deferred(Arc::new(rest)));
            }
        }
        draft.forgotten.extend(&rehearsal.forgotten);
        draft.forgotten.sort_unstable();
        draft.forgotten.dedup();
    }
}

/// The facts that `message` would have been the first to state, and that outlast their sentence in `rehearsal`.
fn vouched_for(message: &Message, held: &Holdings, rehearsal: &Draft) -> Vec<NewMemory> {
    let stated = |message: &Message| Vec::from_iter(message.passages.iter().flat_map(|it| it.states.iter().copied()));
    let left = rehearsal.message(message.id).map(stated).unwrap_or_default();
    let bereft = stated(message).into_iter().filter(|id| !left.contains(id) && held.doc(*id).is_none());
    let outright = |memory: &Memory| NewMemory {
        content: memory.content().to_owned(),
        speaker: memory.speaker.clone(),
        time: Some(Moment { time: message.time, offset: Offset::from_seconds(message.utc_offset).ok() }),
        ..NewMemory::default()
    };
    bereft
        .filter_map(|id| rehearsal.memory(id))
        .filter(|it| it.current.status == Status::Active)
        .map(outright)
        .collect()
}
