//! Finds the turns that answer a statement, among those stored and those of the write in hand.

use std::collections::BTreeMap;

use recalld_core::{
    id::ItemId,
    message::{Message, Role},
};
use rustc_hash::FxHashMap;

use crate::draft::Draft;

/// So many turns after the user's count as the reply. An agent's later steps are its own work.
const REPLY_TURNS: usize = 8;

/// Messages. The assistant's first after a user's turn comes with the id of that turn.
pub(super) type Replies = BTreeMap<ItemId, Option<ItemId>>;

/// The messages that a write has added, read once however many memories are looked up.
#[derive(Default)]
pub(super) struct NewTurns {
    pub ids: Vec<ItemId>,
    /// For each memory, the positions of those that state it.
    stating: FxHashMap<ItemId, Vec<usize>>,
    /// How many of the write's new items have been read.
    read: usize,
}

impl NewTurns {
    pub fn catch_up(&mut self, draft: &Draft) {
        for message in draft.added[self.read..].iter().filter_map(|&id| draft.message(id)) {
            for &memory in message.passages.iter().flat_map(|passage| &passage.states) {
                self.stating.entry(memory).or_default().push(self.ids.len());
            }
            self.ids.push(message.id);
        }
        self.read = draft.added.len();
    }

    /// The turns that answer a user's turn that states or mentions `memory`, and those already known to echo it.
    pub fn replies(&self, draft: &Draft, memory: ItemId) -> Replies {
        let held = draft.held;
        let added = |from: usize| self.ids[from..].iter().filter_map(|&id| draft.message(id));
        let stored = |&doc: &_| held.entry(doc).item.message();
        let mut replies = Replies::new();
        let mut answer = |mut source: Option<ItemId>, later: &mut dyn Iterator<Item = &Message>| {
            for turn in later.take(REPLY_TURNS).take_while(|turn| turn.role != Role::User) {
                let answered = replies.entry(turn.id).or_default();
                *answered = source.take_if(|_| turn.role == Role::Assistant).or(*answered);
            }
        };
        for doc in held.linked(memory) {
            let source = &held.entry(doc).item;
            if source.role() == Role::User {
                let sent_now = added(0).take_while(|turn| turn.place == *source.place());
                answer(Some(source.id()), &mut held.around(doc).1.iter().filter_map(stored).chain(sent_now));
            } else {
                answer(None, &mut source.message().into_iter());
            }
        }
        for &at in self.stating.get(&memory).into_iter().flatten() {
            answer(Some(self.ids[at]), &mut added(at + 1));
        }
        replies
    }
}
