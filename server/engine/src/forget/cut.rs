//! Cuts stretches out of a message, and keeps its passages on the words that remain.

use std::ops::Range;

use recalld_core::message::{Message, Passage};

/// In order, with those that overlap joined.
pub(super) fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// Removes `spans` and the white space after each. They must be in order, apart and trimmed.
///
/// Gives the positions of the passages that lost some of their words, and so need a new vector.
pub(super) fn cut(message: &mut Message, spans: &[Range<usize>]) -> Vec<usize> {
    let old = std::mem::take(&mut message.content);
    let mut kept_from = 0;
    // For each removed range, the number of bytes removed before it.
    let mut removed: Vec<(Range<usize>, usize)> = Vec::new();
    for span in spans {
        message.content.push_str(&old[kept_from..span.start]);
        kept_from = old.len() - old[span.end..].trim_start().len();
        removed.push((span.start..kept_from, span.start - message.content.len()));
    }
    message.content.push_str(&old[kept_from..]);
    message.content.truncate(message.content.trim_end().len());
    let moved = |at: usize| {
        let last = removed[..removed.partition_point(|(range, _)| range.start < at)].last();
        last.map_or(at, |(range, before)| at - before - (at.min(range.end) - range.start)).min(message.content.len())
    };

    let mut changed = Vec::new();
    for passage in std::mem::take(&mut message.passages) {
        let start = moved(passage.span.start);
        let span = start..start + message.content[start..moved(passage.span.end)].trim_end().len();
        if !span.is_empty() {
            changed.extend((span.len() != passage.span.len()).then_some(message.passages.len()));
            message.passages.push(Passage { span, ..passage });
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use recalld_core::{
        id::{ItemId, MessageId},
        message::{Metadata, Role},
        scope::Place,
        text::{Grain, passages, sentences},
        vector::Vector,
    };

    use super::*;

    fn message(content: &str, grain: Grain) -> Message {
        Message {
            id: ItemId::from_bits(1),
            message_id: MessageId::new("m").unwrap(),
            place: Place::default(),
            role: Role::User,
            speaker: None,
            content: content.into(),
            time: Timestamp::UNIX_EPOCH,
            utc_offset: 0,
            recorded_at: Timestamp::UNIX_EPOCH,
            metadata: Metadata::default(),
            digest: 0,
            passages: passages(content, grain).into_iter().map(|span| Passage::new(span, Vector::default())).collect(),
        }
    }

    #[test]
    fn each_passage_keeps_just_the_words_that_were_not_cut() {
        let mut random = fastrand::Rng::with_seed(3);
        let bits = ["word", " ", "咖啡", "😀", "，", "\u{3000}", ". ", "。", "\n", "?", "\r\n"];
        for round in 0..1000 {
            let bits = &bits[..random.usize(1..=bits.len())];
            let text: String = (0..random.usize(..500)).map(|_| bits[random.usize(..bits.len())]).collect();
            let before = message(&text, if round % 2 == 0 { Grain::Sentence } else { Grain::Chunk });
            let choices = sentences(&text).into_iter().chain(before.passages.iter().map(|it| it.span.clone()));
            let spans = merged(choices.filter(|_| random.u8(..4) == 0).collect());
            let kept = |within: Range<usize>| -> String {
                let stays = |at| within.contains(&at) && !spans.iter().any(|span| span.contains(&at));
                text.char_indices().filter(|&(at, c)| stays(at) && !c.is_whitespace()).map(|(_, c)| c).collect()
            };
            let visible = |text: &str| text.split_whitespace().collect::<String>();

            let mut after = before.clone();
            let changed = cut(&mut after, &spans);
            assert_eq!(visible(&after.content), kept(0..text.len()));
            let left: Vec<_> = before.passages.iter().filter(|it| !kept(it.span.clone()).is_empty()).collect();
            assert_eq!(after.passages.len(), left.len());
            for (n, (old, new)) in left.into_iter().zip(&after.passages).enumerate() {
                let words = &after.content[new.span.clone()];
                assert_eq!((visible(words), words.trim()), (kept(old.span.clone()), words));
                assert_eq!(changed.contains(&n), words != &text[old.span.clone()]);
            }
        }
    }
}
