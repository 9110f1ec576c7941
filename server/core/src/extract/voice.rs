//! Works out, for each sentence of a turn, whether the speaker is saying it in earnest and in their own words.
//!
//! Pretence and text handed over for editing reach beyond the sentence that announces them.

use super::{
    Turn,
    cues::Cue,
    foreign::{blocks, is_machine_text, quotations},
    reading::{Reading, Role},
    tokens::{Kind, Token},
};
use crate::text::sentences;

/// How many sentences at each end of a pasted document are passages of their own, and the most that a turn has
/// without being one. [`crate::text::passages`] cuts it so.
const ENDS: usize = 8;
const MOST_SENTENCES: usize = 64;
pub(super) const HANDED_OVER: &str = "text handed over";

/// A reading of each sentence that is the speaker's own, or why it is not.
pub(super) fn own_words<'a>(turn: &Turn<'a>) -> Vec<Result<Reading<'a>, &'static str>> {
    let (text, quotations, blocks) = (turn.text, quotations(turn.text), blocks(turn.text));
    let middle = ENDS..turn.sentences.len().saturating_sub(ENDS);
    let is_chunk = |n: usize| text.get(turn.sentences[n].span.clone()).is_some_and(|words| sentences(words).len() > 1);
    let pasted = turn.sentences.len() > MOST_SENTENCES || middle.clone().any(is_chunk);
    let mut readings: Vec<_> = (turn.sentences.iter().enumerate())
        .map(|(n, sentence)| {
            let span = sentence.span.clone();
            let words = text.get(span.clone()).ok_or("not part of the turn")?;
            match blocks.get(blocks.partition_point(|(block, _)| block.end <= span.start)) {
                Some((block, what)) if block.start <= span.start => Err(*what),
                _ if pasted && middle.contains(&n) => Err("a pasted document"),
                _ if is_machine_text(words) => Err("code or a log"),
                _ => Ok(Reading::new(text, span, &quotations)),
            }
        })
        .collect();

    let mut running = None;
    // Sentences before this one have been ruled out already.
    let mut settled = 0;
    for n in 0..readings.len() {
        let Ok(reading) = &readings[n] else {
            // What was announced has come as a block, so the words after it are the speaker's again.
            running = running.filter(|why| *why != HANDED_OVER || !matches!(readings[n], Err("code" | "quoted text")));
            continue;
        };
        if reading.cues.has(Cue::Resumes) || (running == Some(HANDED_OVER) && reading.tokens.iter().all(is_quotation)) {
            running = None;
        }
        if let Some(why) = running.or_else(|| not_in_earnest(reading)) {
            running = running.or(Some(why).filter(|why| *why != "quoted text"));
            readings[n] = Err(why);
        } else if reading.cues.has(Cue::Edit) && reading.cues.has(Cue::Above) {
            readings[settled..=n].fill_with(|| Err(HANDED_OVER));
            settled = n;
        } else if let Some(own) = hands_over(reading) {
            running = Some(HANDED_OVER);
            readings[n] = Ok(Reading::new(text, reading.span.start..own, &quotations));
        }
    }
    readings
}

fn is_quotation(token: &Token) -> bool {
    token.kind == Kind::Quotation
}

fn not_in_earnest(reading: &Reading) -> Option<&'static str> {
    if !reading.tokens.is_empty() && reading.tokens.iter().all(is_quotation) {
        Some("quoted text")
    } else if reading.clauses.iter().any(|c| c.cues.has(Cue::Pretence) && !c.cues.has(Cue::Conversation)) {
        Some("pretence")
    } else {
        reading.cues.has(Cue::Notice).then_some("a notification")
    }
}

/// If the sentence announces someone's text, or text to be worked on, where the announcement ends.
fn hands_over(reading: &Reading) -> Option<usize> {
    let announced =
        reading.find(Cue::Edit).or(reading.find(Cue::Presents)).filter(|_| !reading.cues.has(Cue::Remember))?;
    let is_colon = |token: &&Token| matches!(&reading.text[token.span.clone()], ":" | "：");
    let rest = &reading.tokens[announced.end..];
    if let Some(colon) = rest.iter().find(is_colon) {
        let quoted = rest.iter().find(|token| token.span.start >= colon.span.end).is_some_and(is_quotation);
        return (!quoted).then_some(colon.span.end);
    }
    let ends_line = reading.text[reading.span.end..].trim_start_matches([' ', '\r']).starts_with('\n');
    let points_on = reading.cues.has(Cue::Below) || (ends_line && reading.has_role(Role::Asking));
    let follows = reading.sentence().ends_with([':', '：']) || (points_on && !rest.iter().any(is_quotation));
    (follows && !reading.cues.has(Cue::Standing)).then_some(reading.span.end)
}
