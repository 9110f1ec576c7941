//! Review and AnswerReview.

use recalld_core::invalid::Invalid;
use recalld_engine::{Answer, Due};

use super::{Result, Service};
use crate::{
    proto::{AnswerReviewRequest, AnswerReviewResponse, ReviewItem, ReviewRequest, ReviewResponse},
    telemetry::metrics::{self, Correction},
    wire::{Wired, read, write},
};

pub(super) fn review(service: &Service, request: ReviewRequest) -> Result<ReviewResponse> {
    let (scope, paging) = (service.scope(request.scope)?, read::paging(request.page_size, request.page_token));
    let (page, total) =
        service.engine.review_queue(&scope, &read::filter(request.filter)?, request.unconfirmed_days, &paging)?;
    let item = |Due { concern, memory, later, question }| ReviewItem {
        concern: concern.wire(),
        memory: Some(write::memory(memory)),
        later: later.map(write::memory),
        question,
    };
    let items = page.entries.into_iter().map(item).collect();
    Ok(ReviewResponse { items, next_page_token: page.next_token, total: total as u32 })
}

pub(super) fn answer_review(service: &Service, request: AnswerReviewRequest) -> Result<AnswerReviewResponse> {
    let answer = match (request.yes, read::text(request.content)) {
        (Some(true), None) => Ok(Answer::Yes),
        (Some(false), None) => Ok(Answer::No),
        (Some(true) | None, Some(content)) => Ok(Answer::Reworded(content)),
        (Some(false), Some(_)) => Err(Invalid::new("content", "cannot go with a no; give the true words alone")),
        (None, None) => Err(Invalid::new("yes", "is missing; give the user's answer as true or false, or content")),
    }?;
    let (scope, is_correction) = (service.scope(request.scope)?, answer != Answer::Yes);
    let changes = service.engine.answer_review(&scope, &request.id, answer, request.expected_revision)?;
    metrics::corrected(Correction::Answer, is_correction.into());
    Ok(AnswerReviewResponse { changes: write::changes(changes) })
}
