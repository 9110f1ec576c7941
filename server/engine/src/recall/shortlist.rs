//! Picks the documents that are worth measuring closely, by a rough score that is cheap enough to give to all.
//!
//! The score follows the ranker's weights loosely. It need only get the evidence into the first hundred.

use recalld_core::message::Role;

use super::survey::Survey;
use crate::{holdings::Entry, index::Doc};

/// The share of a turn's match that counts for the next turn, which may be its answer.
const CARRIED: f32 = 0.35;

impl Survey<'_> {
    /// The `count` most promising documents, in no order.
    pub fn shortlist(&self, count: usize) -> Vec<Doc> {
        let (held, nearest) = (self.sight.held, self.nearest_by_doc());
        let mut rough = Vec::with_capacity(self.sight.docs.len());
        for (thread, &thread_words) in held.threads.iter().zip(&self.thread_words) {
            let session = 1.5 * thread_words * (1.0 - self.inquiry.advice);
            for (docs, carried) in [(&thread.turns, CARRIED), (&thread.memories, 0.0)] {
                let mut before = 0.0;
                for &doc in docs.iter().filter(|&&doc| self.sight.sees[doc as usize]) {
                    let own = 0.6 * self.meaning(nearest[doc as usize]).max(0.0) + 3.0 * self.doc_words[doc as usize];
                    rough.push((own + carried * before + session + self.promise(held.entry(doc)), doc));
                    before = own;
                }
            }
        }
        if rough.len() > count {
            rough.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
            rough.truncate(count);
        }
        rough.into_iter().map(|(_, doc)| doc).collect()
    }

    /// What speaks for an item apart from how its text matches.
    fn promise(&self, Entry { card, indexed, .. }: &Entry) -> f32 {
        let (inquiry, traits) = (self.inquiry, &indexed.traits);
        let unasked = card.role == Role::Assistant && !(inquiry.quotes_assistant || inquiry.about_past_chat);
        let speaker = 1.5 * (f32::from(self.by_named_speaker(card)) - f32::from(unasked));
        let topic = (0.5 + 2.5 * inquiry.advice) * inquiry.shares_topic(traits);
        let date = 3.0 * inquiry.said_then(traits, 5.0) + inquiry.tells_of_then(traits);
        speaker + topic + date + 2.5 * inquiry.advice * f32::from(card.guides)
    }
}
