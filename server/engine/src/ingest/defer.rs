//! Ingest in the background: a checked request is made durable as it is, and embedded and mined later.
//!
//! Every other write first finishes the user's deferred requests, so all take effect in the order they were answered.

use std::{collections::HashMap, sync::Arc};

use recalld_core::{id::Owner, scope::Place};
use serde::{Deserialize, Serialize};

use super::{
    Ingested, NewMemory, Prepared,
    prepare::{Contents, Given, Turn},
    without_replays,
};
use crate::{
    Engine,
    agenda::{Paper, allows_llm},
    cache::Mode,
    clock::Moment,
    draft::Draft,
    error::Result,
};

/// Past either of these, a user's requests are done at once. That bounds what a Forget has to wait for.
const MOST_REQUESTS: usize = 256;
const MOST_BYTES: usize = 4 << 20;

/// The only copy of a request until it is stored. Its times are all settled, and its credentials masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Deferred {
    /// Tells it from a later request under the same key.
    pub(super) id: u64,
    pub(super) place: Place,
    pub(super) turns: Vec<Turn>,
    pub(super) memories: Vec<NewMemory>,
    /// Whether the daemon that took it had an LLM.
    for_llm: bool,
}

impl Deferred {
    pub fn bytes(&self) -> usize {
        let turns = self.turns.iter().map(|turn| turn.content.len() + turn.metadata.bytes());
        let memories = self.memories.iter().map(|memory| memory.content.len() + memory.metadata.bytes());
        turns.chain(memories).map(|bytes| 256 + bytes).sum()
    }
}

impl Engine {
    /// Takes the request's contents and makes them durable, unless it has to be done at once.
    pub(super) fn defer(&self, request: &mut Prepared) -> Result<Option<Ingested>> {
        let Prepared { scope, contents: Contents { turns, memories, skipped, zone, .. }, .. } = request;
        self.write_past(&scope.owner, Mode::Commit, |draft| {
            let (held, now) = (draft.held, draft.now);
            let (waiting, settings) = (|| held.agenda.deferred.values(), &held.account.settings);
            let is_full =
                waiting().len() >= MOST_REQUESTS || waiting().map(|it| it.bytes()).sum::<usize>() > MOST_BYTES;
            // The settings that keep text from an LLM also keep it off the disk.
            if is_full || !allows_llm(settings) {
                return Ok(None);
            }
            let earlier = waiting().filter(|earlier| earlier.place == scope.place).flat_map(|earlier| &earlier.turns);
            let earlier: HashMap<_, _> = earlier.map(|turn| (turn.id.clone(), turn.digest(held))).collect();
            draft.changes = self.for_one_try(skipped);
            let mut turns = without_replays(draft, &scope.place, self.for_one_try(turns), earlier)?;
            let mut memories: Vec<_> = self.for_one_try(memories).into_iter().map(|given| given.memory).collect();

            let zone = self.zone(zone.as_ref(), settings);
            for time in turns.iter_mut().map(|it| &mut it.time).chain(memories.iter_mut().map(|it| &mut it.time)) {
                let moment = time.unwrap_or(now.into());
                *time = Some(Moment { offset: Some(moment.offset_in(&zone)), ..moment });
            }
            let deferred = !(turns.is_empty() && memories.is_empty());
            if deferred {
                let (id, place, for_llm) = (fastrand::u64(..), scope.place.clone(), self.has_llm);
                draft.file(None, Paper::Deferred(Arc::new(Deferred { id, place, turns, memories, for_llm })));
            }
            Ok(Some(Ingested { changes: draft.take_changes(), deferred, ..Ingested::default() }))
        })
    }

    /// Stores the user's oldest deferred request, and says whether there was one.
    pub fn catch_up(&self, owner: &Owner) -> Result<bool> {
        let Some(oldest) = self.read(owner, |held| Ok(held.agenda.deferred.values().next().cloned()))? else {
            return Ok(false);
        };
        let mut contents = self.embedded(&oldest)?;
        let stored = self.write_past(owner, Mode::Commit, |draft| {
            self.file_deferred(draft, &oldest, self.for_one_try(&mut contents))
        })?;
        stored.iter().zip(self.overseer.get()).for_each(|(ingested, overseer)| overseer.caught_up(ingested));
        Ok(true)
    }

    pub(super) fn embedded(&self, request: &Deferred) -> Result<Contents> {
        let mut contents = Contents {
            turns: request.turns.clone(),
            memories: request.memories.iter().cloned().map(Given::new).collect(),
            ..Contents::default()
        };
        self.embed(&mut contents).map(|()| contents)
    }

    /// Stores a deferred request, unless another writer has done so.
    pub(super) fn file_deferred(
        &self,
        draft: &mut Draft,
        request: &Deferred,
        contents: Contents,
    ) -> Result<Option<Ingested>> {
        let first = draft.held.agenda.deferred.first_key_value();
        let Some((&key, _)) = first.filter(|(_, first)| first.id == request.id) else { return Ok(None) };
        draft.strike(key);
        // Stored again from a backup, it gives the same ids, and those are what the log of Forgets knows memories by.
        draft.random.get_mut().seed(request.id);
        self.file(draft, &request.place, contents, request.for_llm).map(Some)
    }
}
