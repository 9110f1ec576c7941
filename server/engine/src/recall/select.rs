//! The last steps of a recall, on hits alone: rerank, order and cut.

use recalld_core::{
    hit::Hit,
    model::{ModelError, Reranker},
    rank::Backdrop,
    text::excerpt,
};

use super::{present::Ranked, question::Question};

/// The cross-encoder reads so many hits, and so many bytes of each.
pub(super) const RERANKED: usize = 30;
const READ_BYTES: usize = 500;

/// Why a candidate was not given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// It is not relevant enough.
    Relevance,
    /// Better hits filled the limit.
    Limit,
    /// A better hit says the same.
    Duplicate,
}

/// Blends the cross-encoder's opinion into the first hits. The rest count as its least favourite.
pub(super) fn rerank(ranked: &mut [Ranked], question: &Question, reranker: &dyn Reranker) -> Result<(), ModelError> {
    let passages: Vec<String> = ranked.iter().map(passage).collect();
    let mut read: Vec<&str> = Vec::new();
    for passage in &passages {
        if read.len() < RERANKED && !read.contains(&passage.as_str()) {
            read.push(passage);
        }
    }
    if read.is_empty() {
        return Ok(());
    }
    let logits = reranker.score(&question.inquiry.wording.text, &read)?;
    let (worst, best) =
        logits.iter().fold((f32::MAX, f32::MIN), |(worst, best), &logit| (worst.min(logit), best.max(logit)));
    for (ranked, passage) in ranked.iter_mut().zip(&passages) {
        let logit = read.iter().position(|read| read == passage).map_or(worst, |n| logits[n]);
        ranked.hit.signals.blend(logit - best);
    }
    Ok(())
}

/// A hit as the cross-encoder reads it: with its speaker, and after the end of the turn that it follows.
fn passage(Ranked { hit, prompt, .. }: &Ranked) -> String {
    let prompt = prompt.as_ref().map_or("", |item| item.content());
    let end = &prompt[prompt.ceil_char_boundary(prompt.len().saturating_sub(READ_BYTES / 2))..];
    let speaker = hit.item.speaker().map(|name| format!("{name}:"));
    let said = excerpt(&hit.content, hit.focus.clone(), READ_BYTES);
    [Some(end), speaker.as_deref(), Some(&said)].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The hits to give, best first, and those left out.
pub(super) fn select(
    mut ranked: Vec<Ranked>,
    backdrop: &Backdrop,
    cut: f32,
    limit: usize,
) -> (Vec<Hit>, Vec<(Hit, Cut)>) {
    ranked.sort_by(|a, b| b.hit.signals.score().total_cmp(&a.hit.signals.score()));
    let best = ranked.first().map_or(0.0, |first| first.hit.signals.score());
    // A hit is at least as relevant as any below it, so a cut takes only from the end.
    let mut below = 0.0;
    for Ranked { hit, .. } in ranked.iter_mut().rev() {
        hit.relevance = backdrop.relevance(&hit.signals, best).max(below);
        below = hit.relevance;
    }

    // A query that finds an old fact wants the new one, though the new one may share none of its words.
    let mut lifted = 0;
    let mut n = 0;
    while n < ranked.len() {
        let newer = ranked[n].yields_to.filter(|&newer| !ranked[..=n].iter().any(|better| better.stands_for(newer)));
        match newer
            .and_then(|newer| ranked[n..].iter().position(|later| later.stands_for(newer)))
            .filter(|_| lifted < ranked.len())
        {
            Some(behind) => {
                (ranked[n + behind].hit.relevance, ranked[n + behind].is_copy) = (ranked[n].hit.relevance, false);
                ranked[n..=n + behind].rotate_right(1);
                lifted += 1;
            }
            None => n += 1,
        }
    }

    let (mut hits, mut left_out) = (Vec::new(), Vec::new());
    for Ranked { hit, is_copy, .. } in ranked {
        match () {
            () if is_copy => left_out.push((hit, Cut::Duplicate)),
            () if hit.relevance < cut => left_out.push((hit, Cut::Relevance)),
            () if hits.len() == limit => left_out.push((hit, Cut::Limit)),
            () => hits.push(hit),
        }
    }
    (hits, left_out)
}
