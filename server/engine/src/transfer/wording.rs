//! Makes an imported item's text fit to store: masked as at Ingest, cut into passages, and embedded.

use std::borrow::Cow;

use recalld_core::{
    credentials,
    item::Item,
    message::{Message, Passage, Role},
    text::{Grain, passages},
    vector::Vector,
};

use crate::{Engine, error::Result};

/// Masks every text of `item`, and leaves it passages that have no vectors yet.
pub(super) fn mask_and_cut(item: &mut Item) {
    match item {
        Item::Memory(memory) => {
            let versions = memory.history.iter_mut().chain([&mut memory.current]).map(|version| &mut version.content);
            let witnesses = memory.witnesses.iter_mut().map(|witness| &mut witness.content);
            for text in versions.chain(witnesses).chain([&mut memory.reason]) {
                if let Cow::Owned(masked) = credentials::mask(text) {
                    *text = masked;
                }
            }
            memory.passages = cut(memory.content(), Grain::Chunk);
        }
        Item::Message(message) => match credentials::mask(&message.content) {
            Cow::Borrowed(_) if !message.passages.is_empty() => {}
            masked => recut(masked.into_owned(), message),
        },
    }
}

fn cut(text: &str, grain: Grain) -> Vec<Passage> {
    passages(text, grain).into_iter().map(|span| Passage::new(span, Vector::default())).collect()
}

/// Gives a message its masked words, and moves its links along with them.
fn recut(masked: String, message: &mut Message) {
    let grain = if message.role == Role::User { Grain::Sentence } else { Grain::Chunk };
    let old_passages = std::mem::replace(&mut message.passages, cut(&masked, grain));
    let old = std::mem::replace(&mut message.content, masked);
    let (mut from, mut is_lost) = (0, false);
    for passage in old_passages.iter().filter(|passage| passage.links().next().is_some()) {
        let words = credentials::mask(&old[passage.span.clone()]);
        let found = (!is_lost).then(|| message.content[from..].find(&*words)).flatten().map(|at| from + at);
        // Where a credential spanned two passages, linking too much is the way that a Forget misses nothing.
        let span = found.map_or(from..message.content.len(), |start| start..start + words.len());
        (from, is_lost) = found.map_or((from, true), |_| (span.end, false));
        passage.states.iter().for_each(|&id| message.link(&span, id, |passage| &mut passage.states));
        passage.mentions.iter().for_each(|&id| message.link(&span, id, |passage| &mut passage.mentions));
    }
}

impl Engine {
    pub(super) fn embed_items(&self, items: Vec<&mut Item>) -> Result<()> {
        let texts = items.iter().flat_map(|item| item.passages().iter().map(|it| &item.content()[it.span.clone()]));
        let vectors = self.vectors(&texts.collect::<Vec<_>>())?;
        let passages = items.into_iter().flat_map(|item| match item {
            Item::Memory(memory) => &mut memory.passages,
            Item::Message(message) => &mut message.passages,
        });
        passages.zip(vectors).for_each(|(passage, vector)| passage.vector = vector);
        Ok(())
    }
}
