//! Splices the context into a request. Every byte that was sent stays, in its order.
//!
//! The context goes at the very end of the user's last turn. All that the app marked for caching then lies before it,
//! and so do Anthropic's tool results, which must open their turn.

use std::ops::Range;

use axum::body::Bytes;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::api::Api;

/// Anthropic allows four cache breakpoints, of which a request's own `cache_control` is one.
const MOST_BREAKPOINTS: usize = 4;
const CACHE_CONTROL: &str = "\"cache_control\"";

/// The content of the user's last turn, as a place in the body.
#[derive(Debug)]
pub(super) struct Spot {
    api: Api,
    content: Range<usize>,
    /// The last of its blocks, if it is a list that has any.
    last_block: Option<Range<usize>>,
    /// The request's own `cache_control`. It marks the last block, which is now the context. The next request will not
    /// have that, and so would never hit the cache: the user's own last block gets the mark too.
    ///
    /// In the later steps of a tool loop this is empty. The turn needs no mark then, but must be in the same blocks.
    breakpoint: Option<String>,
    /// Anthropic's thinking blocks, in order, each with a comma beside it.
    thinking: Vec<Range<usize>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Deserialize)]
struct Block {
    r#type: String,
}

fn content(message: &RawValue) -> Option<&RawValue> {
    serde_json::from_str::<Message>(message.get()).ok().map(|message| message.content)
}

fn blocks(content: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(content.get()).ok()
}

/// Where `part`, which was borrowed from `body`, lies in it.
fn span(body: &[u8], part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - body.as_ptr().addr();
    start..start + part.get().len()
}

impl Spot {
    /// In `messages[at]`.
    pub fn of_message(
        api: Api,
        body: &[u8],
        messages: &[&RawValue],
        at: usize,
        caching: Option<&RawValue>,
    ) -> Option<Self> {
        let mut spot = Self::of_content(api, body, content(messages[at])?, caching)?;
        spot.breakpoint.iter_mut().filter(|_| at + 1 < messages.len()).for_each(String::clear);
        if api == Api::Messages {
            let others = messages[..at].iter().chain(&messages[at + 1..]);
            let with_thinking = others.filter(|message| message.get().contains("thinking\""));
            spot.thinking = with_thinking.filter_map(|message| thinking(body, message)).flatten().collect();
        }
        Some(spot)
    }

    pub fn of_content(api: Api, body: &[u8], content: &RawValue, caching: Option<&RawValue>) -> Option<Self> {
        let last = if content.get().starts_with('"') { None } else { blocks(content)?.pop() };
        let has_room = || str::from_utf8(body).is_ok_and(|body| body.matches(CACHE_CONTROL).count() < MOST_BREAKPOINTS);
        let can_take_mark = match last {
            Some(block) => {
                block.get().contains(':') && block.get().ends_with('}') && !block.get().contains(CACHE_CONTROL)
            }
            None => content.get().starts_with('"') && content.get() != "\"\"",
        };
        let breakpoint = caching.filter(|_| api == Api::Messages && can_take_mark && has_room());
        Some(Self {
            api,
            content: span(body, content),
            last_block: last.map(|block| span(body, block)),
            breakpoint: breakpoint.map(|mark| format!(",{CACHE_CONTROL}:{mark}")),
            thinking: Vec::new(),
        })
    }

    pub fn insert(&self, body: &Bytes, context: &str) -> Bytes {
        splice(body, self.insertions(body, context))
    }

    /// As `insert`, less the thinking before the user's turn, and then less that after it too, where there is any.
    pub fn with_less_thinking(&self, body: &Bytes, context: &str) -> impl Iterator<Item = Bytes> {
        let (before, after) =
            self.thinking.split_at(self.thinking.partition_point(|cut| cut.end <= self.content.start));
        let cuts = |blocks: &[Range<usize>]| Vec::from_iter(blocks.iter().map(|block| (block.clone(), String::new())));
        let tries =
            [(!before.is_empty()).then_some(&[][..]), (!after.is_empty()).then_some(after)].into_iter().flatten();
        tries.map(move |after| splice(body, [cuts(before), self.insertions(body, context), cuts(after)].concat()))
    }

    fn insertions(&self, body: &[u8], context: &str) -> Vec<(Range<usize>, String)> {
        if context.is_empty() {
            return Vec::new();
        }
        let (Range { start, end }, quoted) = (self.content.clone(), Value::from(context).to_string());
        let kind = if self.api == Api::Responses { "input_text" } else { "text" };
        let block = format!(r#"{{"type":"{kind}","text":{quoted}}}"#);
        let insertions = match (body[start], &self.last_block, &self.breakpoint) {
            // A string stays one, since some servers take nothing else.
            (b'"', _, None) => vec![(end - 1, format!(r"\n\n{}", &quoted[1..quoted.len() - 1]))],
            (b'"', _, Some(mark)) => {
                vec![(start, r#"[{"type":"text","text":"#.into()), (end, format!("{mark}}},{block}]"))]
            }
            (_, Some(last), mark) => {
                vec![(last.end - 1, mark.clone().unwrap_or_default()), (last.end, format!(",{block}"))]
            }
            (_, None, _) => vec![(end - 1, block)],
        };
        insertions.into_iter().map(|(at, text)| (at..at, text)).collect()
    }
}

/// What to cut to take the thinking out of `message`. A message of nothing else stays, as it may not be empty.
fn thinking(body: &[u8], message: &RawValue) -> Option<Vec<Range<usize>>> {
    let blocks = blocks(content(message)?)?;
    let is_thinking =
        |block: &RawValue| serde_json::from_str::<Block>(block.get()).is_ok_and(|it| it.r#type.ends_with("thinking"));
    let first_kept = blocks.iter().position(|block| !is_thinking(block))?;
    let later = (first_kept + 1..blocks.len()).filter(|&n| is_thinking(blocks[n]));
    let opening = span(body, blocks[0]).start..span(body, blocks[first_kept]).start;
    let cuts = [opening].into_iter().chain(later.map(|n| span(body, blocks[n - 1]).end..span(body, blocks[n]).end));
    Some(cuts.filter(|cut| !cut.is_empty()).collect())
}

/// `edits` are in order, and do not overlap.
fn splice(body: &Bytes, edits: Vec<(Range<usize>, String)>) -> Bytes {
    if edits.is_empty() {
        return body.clone();
    }
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (range, text) in &edits {
        pieces.extend([&body[done..range.start], text.as_bytes()]);
        done = range.end;
    }
    pieces.push(&body[done..]);
    pieces.concat().into()
}
