//! Finds the sentences that repeat a memory: the assistant's "Noted, you have a latex allergy", and copies of it.
//!
//! Forget erases them, and a retraction hides them. The word index gives suspects, and `wording` judges each.
//! `outdated` ties the plainest ones to a memory that no longer holds.

mod outdated;
mod replies;
mod wording;

use std::{collections::BTreeSet, ops::Range};

pub(crate) use outdated::link_outdated;
use recalld_core::{
    id::ItemId,
    memory::{Action, Memory},
    message::{Message, Role},
    text::{Term, sentences, terms},
};
use replies::{NewTurns, Replies};
use rustc_hash::FxHashMap;
pub(crate) use wording::Wording;
use wording::{IN_REPLY, TO_THE_USER};

use crate::{draft::Draft, holdings::Holdings, index::RowId};

/// A word is rare if no more passages elsewhere have it than this many, and one more for each `RARE_AMONG`.
const RARE: usize = 3;
const RARE_AMONG: usize = 200;
/// A word that more passages have is not rare, wherever they are.
const NEVER_RARE: usize = 256;

/// A message, and the position of one of its passages.
type Suspect = (ItemId, usize);

/// One write's search for echoes.
#[derive(Default)]
pub(crate) struct Echoes {
    /// The passages with each word, among the messages that the write has added and no index holds yet.
    unindexed: FxHashMap<Term, Vec<Suspect>>,
    /// How many of `turns` have been read into that.
    read: usize,
    turns: NewTurns,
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
        let replies = self.turns.replies(draft, memory.id);
        let mut found = Vec::new();
        for wording in wordings(memory).into_iter().map(|text| Wording::new(draft.held, text)) {
            for word in wording.telling().filter(|_| !replies.is_empty()) {
                found.extend(self.giveaways(draft, memory.id, word, &replies));
            }
            for (id, position) in self.suspects(draft, &wording, &replies) {
                let Some(message) = draft.message(id) else { continue };
                let (passage, is_reply) = (&message.passages[position], replies.contains_key(&id));
                // A sentence that states a memory shares the fate of that one.
                if passage.states.is_empty() && (is_reply || could_know(message, memory)) {
                    let echoes = wording.echoes_in(message, passage.span.clone(), is_reply);
                    found.extend(echoes.into_iter().map(|span| (id, span)));
                }
            }
        }
        found
    }

    /// The sentences of the direct replies that have `word`, if it is rare and can only have come from `memory`.
    fn giveaways(&self, draft: &Draft, memory: ItemId, word: Term, replies: &Replies) -> Vec<(ItemId, Range<usize>)> {
        let held = draft.held;
        let (rows, unindexed) = (held.index.words.rows(word), self.unindexed.get(&word).map_or(&[][..], Vec::as_slice));
        if rows.len() + unindexed.len() > NEVER_RARE {
            return Vec::new();
        }
        let having: BTreeSet<_> =
            rows.iter().filter_map(|&row| stored(held, row)).chain(unindexed.iter().copied()).collect();
        let passages = having.into_iter().filter_map(|(id, at)| draft.message(id).map(|it| (it, &it.passages[at])));
        let (in_replies, mut elsewhere): (Vec<_>, Vec<_>) =
            passages.partition(|(message, _)| replies.contains_key(&message.id));
        elsewhere.retain(|(_, passage)| passage.links().all(|id| id != memory));
        if elsewhere.len() > RARE + held.index.rows.len() / RARE_AMONG {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (reply, passage) in in_replies {
            if replies[&reply.id].is_some_and(|source| elsewhere.iter().all(|(message, _)| message.id != source)) {
                let (start, text) = (passage.span.start, &reply.content[passage.span.clone()]);
                let telling = sentences(text).into_iter().filter(|span| terms(&text[span.clone()]).contains(&word));
                found.extend(telling.map(|span| (reply.id, start + span.start..start + span.end)));
            }
        }
        found
    }

    fn catch_up(&mut self, draft: &Draft) {
        self.turns.catch_up(draft);
        for message in self.turns.ids[self.read..].iter().filter_map(|&id| draft.message(id)) {
            for (position, passage) in message.passages.iter().enumerate().filter(|(_, it)| it.states.is_empty()) {
                for term in terms(&message.content[passage.span.clone()]) {
                    self.unindexed.entry(term).or_default().push((message.id, position));
                }
            }
        }
        self.read = self.turns.ids.len();
    }

    /// The passages that have enough of the wording to be worth reading.
    fn suspects(&self, draft: &Draft, wording: &Wording, replies: &Replies) -> BTreeSet<Suspect> {
        let held = draft.held;
        let stored = |row: RowId, least: f32| stored(held, row).filter(|_| wording.share_in_row(held, row) >= least);
        let mut suspects = BTreeSet::new();
        for term in wording.rarest() {
            suspects.extend(held.index.words.rows(term).iter().filter_map(|&row| stored(row, TO_THE_USER)));
            suspects.extend(self.unindexed.get(&term).into_iter().flatten());
        }
        for reply in replies.keys().filter_map(|&id| draft.message(id)) {
            match held.get(reply.id) {
                Some(entry) => suspects.extend(entry.indexed.rows.clone().filter_map(|row| stored(row, IN_REPLY))),
                None => suspects.extend((0..reply.passages.len()).map(|position| (reply.id, position))),
            }
        }
        suspects
    }
}

/// The passage that a row stands for, if it is live and a message's.
fn stored(held: &Holdings, row: RowId) -> Option<Suspect> {
    let entry = held.owner_of(row).filter(|entry| entry.item.message().is_some())?;
    Some((entry.item.id(), (row - entry.indexed.rows.start) as usize))
}

fn could_know(message: &Message, memory: &Memory) -> bool {
    match message.role {
        Role::User => message.speaker == memory.speaker && message.place.project == memory.place.project,
        _ => message.place.sees(&memory.place) && message.time >= memory.time,
    }
}

/// Every wording that the memory has had, or that a source gave it.
fn wordings(memory: &Memory) -> BTreeSet<&str> {
    let witnessed = memory.witnesses.iter().map(|witness| witness.content.as_str());
    memory.versions().map(|version| version.content.as_str()).chain(witnessed).collect()
}
