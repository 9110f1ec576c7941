//! Finds the sentences that repeat a memory: the assistant's "Noted, you have a latex allergy", and copies of it.

use std::{collections::BTreeSet, ops::Range};

use recalld_core::{
    id::ItemId,
    memory::Memory,
    message::{Message, Role},
    rank::addresses_listener,
    text::{Term, sentences, terms},
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{draft::Draft, holdings::Holdings, index::Words};

/// The share of a memory's words that makes an echo: in the reply to it, said to the user later, and anywhere.
const IN_REPLY: f32 = 0.25;
const TO_THE_USER: f32 = 0.5;
const ANYWHERE: f32 = 0.95;
/// Two words alone, such as "like" and "tea", turn up together by chance.
const FEWEST_FOR_A_COPY: usize = 3;

/// A text's distinct words, each weighed by how rare it is for this user. The weights add up to 1.
pub(crate) struct Wording(FxHashMap<Term, f32>);

impl Wording {
    pub fn new(held: &Holdings, text: &str) -> Self {
        let rarity = |term| Words::rarity(held.index.words.rows(term).len(), held.index.rows.len());
        let mut weights: FxHashMap<_, _> =
            terms(text).into_iter().filter(|term| !term.is_pair()).map(|term| (term, rarity(term))).collect();
        let total: f32 = weights.values().sum();
        weights.values_mut().for_each(|weight| *weight /= total);
        Self(weights)
    }

    /// From 0 to 1: how much of the wording is in `text`.
    pub fn share_in(&self, text: &str) -> f32 {
        FxHashSet::from_iter(terms(text))
            .iter()
            .filter_map(|term| self.0.get(term))
            .fold(0.0, |sum, weight| sum + weight)
    }

    /// The sentences of `message` that repeat the wording. `is_reply` if it answers a turn that stated it.
    pub fn echoes_in(&self, message: &Message, is_reply: bool) -> Vec<Range<usize>> {
        let is_echo = |sentence: &str| {
            let share = self.share_in(sentence);
            let is_copy = share > ANYWHERE && self.0.len() >= FEWEST_FOR_A_COPY;
            match message.role {
                Role::Assistant => {
                    (is_reply && share >= IN_REPLY)
                        || (share >= TO_THE_USER && self.0.len() > 1 && addresses_listener(sentence))
                        || is_copy
                }
                Role::System | Role::Tool => share > ANYWHERE && (is_copy || is_reply),
                // The user's own sentence goes only if it says nothing else.
                Role::User => {
                    share > ANYWHERE && terms(sentence).iter().all(|term| term.is_pair() || self.0.contains_key(term))
                }
            }
        };
        sentences(&message.content).into_iter().filter(|span| is_echo(&message.content[span.clone()])).collect()
    }
}

/// Each message that echoes `memory` in any of its wordings, with the sentences that do.
pub(crate) fn find(draft: &Draft, memory: &Memory) -> Vec<(ItemId, Range<usize>)> {
    let held = draft.held;
    let replies = replies(draft, memory);
    let wordings: BTreeSet<&str> = memory.versions().map(|version| version.content.as_str()).collect();
    let mut found = Vec::new();
    for wording in wordings.into_iter().map(|text| Wording::new(held, text)) {
        let mut shares: FxHashMap<u32, f32> = FxHashMap::default();
        for (&term, weight) in &wording.0 {
            held.index
                .words
                .rows(term)
                .chunk_by(u32::eq)
                .for_each(|rows| *shares.entry(rows[0]).or_default() += weight);
        }
        let stored =
            shares.into_iter().filter(|&(_, share)| share >= TO_THE_USER).filter_map(|(row, _)| held.owner_of(row));
        let suspects: BTreeSet<ItemId> = stored
            .map(|entry| entry.item.id())
            .chain(draft.added.iter().copied())
            .chain(replies.iter().copied())
            .collect();
        for message in suspects.into_iter().filter_map(|id| draft.message(id)) {
            let is_reply = replies.contains(&message.id);
            let could_know = match message.role {
                Role::User => message.speaker == memory.speaker && message.place.project == memory.place.project,
                _ => message.place.sees(&memory.place) && message.time >= memory.time,
            };
            if is_reply || could_know {
                found.extend(wording.echoes_in(message, is_reply).into_iter().map(|span| (message.id, span)));
            }
        }
    }
    found
}

/// The turns that answer one that states or mentions `memory`, up to the next user turn.
fn replies(draft: &Draft, memory: &Memory) -> FxHashSet<ItemId> {
    let held = draft.held;
    let is_reply = |id: &ItemId| draft.message(*id).is_none_or(|message| message.role != Role::User);
    let is_source = |id: &ItemId| {
        draft.message(*id).is_some_and(|message| message.passages.iter().any(|p| p.states.contains(&memory.id)))
    };
    let mut replies: FxHashSet<ItemId> =
        draft.added.iter().copied().skip_while(|id| !is_source(id)).skip(1).take_while(is_reply).collect();
    for source in held.linked(memory.id) {
        let turns = &held.threads[held.entry(source).thread].turns;
        let later =
            turns[turns.partition_point(|&turn| turn <= source)..].iter().map(|&turn| held.entry(turn).item.id());
        replies.extend(later.take_while(is_reply));
    }
    replies
}

/// Ties a withdrawn memory's echoes to it, so that they are hidden for as long as it is.
pub(crate) fn hide(draft: &mut Draft, id: ItemId) {
    let echoes = draft.memory(id).map(|memory| find(draft, memory)).unwrap_or_default();
    for (message, span) in echoes {
        draft.edit_message(message).link(&span, id, |passage| &mut passage.mentions);
    }
}
