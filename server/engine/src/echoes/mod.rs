//! Finds the sentences that repeat a memory: the assistant's "Noted, you have a latex allergy", and copies of it.
//!
//! Forget erases them, and a retraction hides them. The word index gives suspects, and `wording` judges each.

mod wording;

use std::{collections::BTreeSet, ops::Range};

use recalld_core::{
    id::ItemId,
    memory::{Action, Memory},
    message::{Message, Role},
    text::{Term, terms},
};
use rustc_hash::FxHashMap;
pub(crate) use wording::Wording;
use wording::{IN_REPLY, TO_THE_USER};

use crate::{draft::Draft, index::RowId};

/// So many turns after the user's count as the reply. An agent's later steps are its own work.
const REPLY_TURNS: usize = 8;

/// A message, and the position of one of its passages.
type Suspect = (ItemId, usize);

/// One write's search for echoes.
#[derive(Default)]
pub(crate) struct Echoes {
    /// The passages with each word, among the messages that the write has added and no index holds yet.
    unindexed: FxHashMap<Term, Vec<Suspect>>,
    /// How many of the write's new items have been read into that.
    read: usize,
}

impl Echoes {
    /// Withdraws a memory, and ties its echoes to it, so that they are hidden for as long as it is.
    pub fn retract(&mut self, draft: &mut Draft, id: ItemId, reason: &'static str) {
        draft.archive(id, Action::Retracted, reason);
        let echoes = draft.memory(id).map(|memory| self.find(draft, memory)).unwrap_or_default();
        for (message, span) in echoes {
            draft.edit_message(message).link(&span, id, |passage| &mut passage.mentions);
        }
    }

    /// The sentences that echo `memory` in any of its wordings, each with its message.
    pub fn find(&mut self, draft: &Draft, memory: &Memory) -> Vec<(ItemId, Range<usize>)> {
        self.catch_up(draft);
        let replies = replies(draft, memory.id);
        let witnessed = memory.witnesses.iter().map(|witness| witness.content.as_str());
        let wordings: BTreeSet<_> =
            memory.versions().map(|version| version.content.as_str()).chain(witnessed).collect();
        let mut found = Vec::new();
        for wording in wordings.into_iter().map(|text| Wording::new(draft.held, text)) {
            for (id, position) in self.suspects(draft, &wording, &replies) {
                let Some(message) = draft.message(id) else { continue };
                let (passage, is_reply) = (&message.passages[position], replies.contains(&id));
                // A sentence that states a memory shares the fate of that one.
                if passage.states.is_empty() && (is_reply || could_know(message, memory)) {
                    let echoes = wording.echoes_in(message, passage.span.clone(), is_reply);
                    found.extend(echoes.into_iter().map(|span| (id, span)));
                }
            }
        }
        found
    }

    fn catch_up(&mut self, draft: &Draft) {
        for message in draft.added[self.read..].iter().filter_map(|&id| draft.message(id)) {
            for (position, passage) in message.passages.iter().enumerate().filter(|(_, it)| it.states.is_empty()) {
                for term in terms(&message.content[passage.span.clone()]) {
                    self.unindexed.entry(term).or_default().push((message.id, position));
                }
            }
        }
        self.read = draft.added.len();
    }

    /// The passages that have enough of the wording to be worth reading.
    fn suspects(&self, draft: &Draft, wording: &Wording, replies: &BTreeSet<ItemId>) -> BTreeSet<Suspect> {
        let held = draft.held;
        let stored = |row: RowId, least: f32| {
            let entry = held.owner_of(row).filter(|entry| entry.item.message().is_some())?;
            let suspect = (entry.item.id(), (row - entry.indexed.rows.start) as usize);
            (wording.share_in_row(held, row) >= least).then_some(suspect)
        };
        let mut suspects = BTreeSet::new();
        for term in wording.rarest() {
            suspects.extend(held.index.words.rows(term).iter().filter_map(|&row| stored(row, TO_THE_USER)));
            suspects.extend(self.unindexed.get(&term).into_iter().flatten());
        }
        for reply in replies.iter().filter_map(|&id| draft.message(id)) {
            match held.get(reply.id) {
                Some(entry) => suspects.extend(entry.indexed.rows.clone().filter_map(|row| stored(row, IN_REPLY))),
                None => suspects.extend((0..reply.passages.len()).map(|position| (reply.id, position))),
            }
        }
        suspects
    }
}

fn could_know(message: &Message, memory: &Memory) -> bool {
    match message.role {
        Role::User => message.speaker == memory.speaker && message.place.project == memory.place.project,
        _ => message.place.sees(&memory.place) && message.time >= memory.time,
    }
}

/// The turns that answer a user's turn that states or mentions `memory`, and those already known to echo it.
fn replies(draft: &Draft, memory: ItemId) -> BTreeSet<ItemId> {
    let held = draft.held;
    let added = || draft.added.iter().filter_map(|&id| draft.message(id));
    let stored = |&doc: &_| held.entry(doc).item.message();
    let mut replies = BTreeSet::new();
    let mut answer = |later: &mut dyn Iterator<Item = &Message>| {
        replies.extend(later.take(REPLY_TURNS).take_while(|turn| turn.role != Role::User).map(|turn| turn.id));
    };
    for doc in held.linked(memory) {
        let source = &held.entry(doc).item;
        if source.role() == Role::User {
            let sent_now = added().take_while(|turn| turn.place == *source.place());
            answer(&mut held.around(doc).1.iter().filter_map(stored).chain(sent_now));
        } else {
            answer(&mut source.message().into_iter());
        }
    }
    let mut later = added();
    while later.any(|turn| turn.stating(memory).next().is_some()) {
        answer(&mut later.clone());
    }
    replies
}
