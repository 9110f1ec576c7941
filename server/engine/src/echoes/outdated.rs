//! Ties the assistant's "Got it, you live in Oslo" to its memory once that is replaced or corrected, so that recall
//! treats both as outdated.
//!
//! Only the replies to the memory's sources are read, so a value that is replaced many times costs the same each time.

use std::ops::Range;

use recalld_core::{id::ItemId, message::Role, rank::addresses_listener};

use super::{Wording, replies::NewTurns, wordings};
use crate::draft::Draft;

/// A passage of up to so many bytes goes with its echo. A longer one does if the echo is a third of it.
const SHORT_PASSAGE: usize = 160;

/// Links the echoes of each memory that the write has outdated. Call it last, when the write's turns are all filed.
pub(crate) fn link_outdated(draft: &mut Draft) {
    let mut turns = NewTurns::default();
    for id in std::mem::take(&mut draft.outdated) {
        turns.catch_up(draft);
        for (message, span) in acknowledgements(draft, &turns, id) {
            draft.edit_message(message).link(&span, id, |passage| &mut passage.mentions);
        }
    }
}

fn acknowledgements(draft: &Draft, turns: &NewTurns, id: ItemId) -> Vec<(ItemId, Range<usize>)> {
    let replies = turns.replies(draft, id);
    let Some(memory) = draft.memory(id).filter(|_| !replies.is_empty()) else { return Vec::new() };
    let wordings: Vec<_> = wordings(memory).into_iter().map(|text| Wording::new(draft.held, text)).collect();
    let mut found = Vec::new();
    for reply in replies.keys().filter_map(|&id| draft.message(id)).filter(|reply| reply.role == Role::Assistant) {
        // An acknowledgement opens a reply or closes it.
        let ends = reply.passages.first().into_iter().chain(reply.passages.iter().skip(1).next_back());
        for passage in ends.filter(|passage| !passage.mentions.contains(&id)) {
            let echoed = |wording: &Wording| -> usize {
                let echoes = wording.echoes_in(reply, passage.span.clone(), true).into_iter();
                echoes.filter(|span| addresses_listener(&reply.content[span.clone()])).map(|span| span.len()).sum()
            };
            let bytes = wordings.iter().map(echoed).max().unwrap_or(0);
            if bytes > 0 && passage.span.len() <= SHORT_PASSAGE.max(3 * bytes) {
                found.push((reply.id, passage.span.clone()));
            }
        }
    }
    found
}
