//! Picks the documents that are worth measuring closely, by a rough score that is cheap enough to give to thousands.
//!
//! The score follows the ranker's weights loosely. It need only get the evidence into the first hundred.

use recalld_core::message::Role;

use super::survey::Survey;
use crate::{
    holdings::{Entry, Hand},
    index::{Doc, best},
};

/// The share of a turn's match that counts for the next turn, which may be its answer.
const CARRIED: f32 = 0.35;

/// The documents that are measured for `limit` hits.
pub(super) fn length(limit: usize) -> usize {
    96.max(3 * limit)
}

impl Survey<'_> {
    /// The most promising documents of the runs, in no order.
    pub fn shortlist(&self, limit: usize) -> Vec<Doc> {
        let rough = self.runs.iter().flat_map(|run| {
            let (session, mut before) = (self.session(run.thread), 0.0);
            run.docs.iter().filter_map(move |&doc| {
                let own = self.own(self.meaning(self.nearest(doc)?), self.matches.words(doc));
                let carried = std::mem::replace(&mut before, if run.are_turns { CARRIED * own } else { 0.0 });
                Some((own + carried + session + self.promise(self.sight.held.entry(doc)), doc))
            })
        });
        best(length(limit), rough).into_iter().map(|(_, doc)| doc).collect()
    }

    /// What an item's own text adds.
    pub fn own(&self, meaning: f32, words: f32) -> f32 {
        0.6 * meaning.max(0.0) + 3.0 * words
    }

    /// What its thread adds.
    pub fn session(&self, thread: usize) -> f32 {
        1.5 * self.matches.thread_words(thread) * (1.0 - self.inquiry.advice)
    }

    /// What speaks for an item apart from how its text matches.
    pub fn promise(&self, Entry { card, indexed, .. }: &Entry) -> f32 {
        let (inquiry, traits) = (self.inquiry, &indexed.traits);
        let topic = (0.5 + 2.5 * inquiry.advice) * inquiry.shares_topic(traits);
        let date =
            if inquiry.is_dated() { 3.0 * inquiry.said_then(traits, 5.0) + inquiry.tells_of_then(traits) } else { 0.0 };
        self.promise_of(card.hand()) + topic + date
    }

    /// The part of that which a row tells.
    pub fn promise_of(&self, hand: Hand) -> f32 {
        let inquiry = self.inquiry;
        let unasked = hand.role == Role::Assistant && !(inquiry.quotes_assistant || inquiry.about_past_chat);
        let speaker = 1.5 * (f32::from(self.by_named_speaker(hand.voice)) - f32::from(unasked));
        speaker + 2.5 * inquiry.advice * f32::from(hand.guides)
    }
}
