//! What a stream's prompt holds, and whether each part of that is still true.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use recalld_core::{
    id::ItemId,
    item::Item,
    memory::{Memory, Status},
    message::Passage,
};
use rustc_hash::FxHashMap;

use crate::holdings::Holdings;

/// A hit shows the whole of a message up to about this size, and so every memory in it.
const SHOWN_WHOLE: usize = 1200;

/// It keeps digests and no text, so that nothing here outlives a Forget.
#[derive(Default)]
pub(super) struct Told {
    /// The items that hold, and how each stood when it was told.
    standing: FxHashMap<ItemId, u64>,
    /// Every memory that was told, and its words then.
    wordings: FxHashMap<ItemId, u64>,
    /// When the first of them expires, which no commit will announce.
    pub expiry: Option<Timestamp>,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The item if it is a memory, or else those that it states or repeats.
fn memories<'a>(held: &'a Holdings, item: &'a Item) -> impl Iterator<Item = &'a Memory> {
    let linked = item.passages().iter().flat_map(Passage::links).filter_map(|id| held.memory(id));
    item.memory().into_iter().chain(linked)
}

/// Changes when the item is reworded or outdated. `None` for a memory that is not active.
fn standing(held: &Holdings, item: &Item, now: Timestamp) -> Option<u64> {
    let is_outdated = |memory: &&Memory| memory.status(now) == Status::Superseded || memory.hides_sources(now);
    match item.memory() {
        Some(memory) => (memory.status(now) == Status::Active).then(|| digest(memory.content())),
        None => {
            let edited = memories(held, item).filter_map(|memory| memory.edited_at).max();
            Some(digest((item.content(), edited, memories(held, item).filter(is_outdated).count())))
        }
    }
}

impl Told {
    /// Notes that the prompt has `item`, and says whether it holds.
    pub fn add(&mut self, held: &Holdings, item: &Item, now: Timestamp) -> bool {
        let Some(standing) = standing(held, item, now) else { return false };
        self.standing.insert(item.id(), standing);
        let is_shown = |memory: &&Memory| match item.message() {
            Some(message) => {
                let is_corrected = memory.edited_at.is_some_and(|edit| message.recorded_at <= edit);
                message.content.len() <= SHOWN_WHOLE && message.stating(memory.id).next().is_some() && !is_corrected
            }
            None => true,
        };
        self.wordings.extend(memories(held, item).filter(is_shown).map(|it| (it.id, digest(it.content()))));
        self.note_expiry(held, item, now);
        true
    }

    /// Whether `memory` was told in the words that it has now.
    pub fn has(&self, memory: &Memory) -> bool {
        self.wordings.get(&memory.id) == Some(&digest(memory.content()))
    }

    /// Takes back a memory that was never sent after all.
    pub fn untell(&mut self, id: ItemId) {
        self.wordings.remove(&id);
    }

    /// The items that have stopped holding since the last review.
    pub fn review(&mut self, held: &Holdings, now: Timestamp) -> Vec<ItemId> {
        let stands = |id: ItemId| standing(held, &held.get(id)?.item, now);
        let mut lapsed: Vec<_> =
            self.standing.extract_if(|&id, then| stands(id) != Some(*then)).map(|it| it.0).collect();
        lapsed.sort_unstable();
        self.expiry = None;
        for entry in self.standing.keys().filter_map(|&id| held.get(id)).collect::<Vec<_>>() {
            self.note_expiry(held, &entry.item, now);
        }
        lapsed
    }

    fn note_expiry(&mut self, held: &Holdings, item: &Item, now: Timestamp) {
        let expiries = memories(held, item).filter_map(|memory| memory.expires_at).filter(|&expiry| expiry > now);
        self.expiry = expiries.chain(self.expiry).min();
    }
}
