//! Recall, GetContext and Diagnose.

use std::time::Instant;

use recalld_core::{
    context::{Language, tokens},
    id::ItemId,
    invalid::Invalid,
    limits,
    settings::time_zone,
};
use recalld_engine::{BriefingRequest, Recall};

use super::{Result, Service};
use crate::{
    proto::{
        DiagnoseRequest, DiagnoseResponse, GetContextRequest, GetContextResponse, NearMiss, RecallRequest,
        RecallResponse,
    },
    wire::{Wired, read, write},
};

fn item_ids(ids: &[String], field: &str) -> Result<Vec<ItemId>, Invalid> {
    limits::BATCH.check(field, ids.len())?;
    let refusal = |n| Invalid::new(format!("{field}[{n}]"), "is no id of the daemon's; take it from a hit or a change");
    ids.iter().enumerate().map(|(n, id)| ItemId::parse(id).ok_or_else(|| refusal(n))).collect()
}

fn search(service: &Service, request: RecallRequest) -> Result<Recall, Invalid> {
    let defaults = Recall::new(service.scope(request.scope)?, request.query);
    let turns = read::each(request.messages, "messages", read::message)?;
    Ok(Recall {
        // A turn that only carries a tool result has no words of its own, and is passed over.
        turns: turns.into_iter().map(|turn| (turn.role, turn.content)).collect(),
        limit: if request.limit == 0 { defaults.limit } else { request.limit as usize },
        min_relevance: request.min_relevance,
        token_budget: request.token_budget.map_or(defaults.token_budget, |budget| budget as usize),
        asked_at: read::moment(&request.asked_at, "asked_at")?,
        as_of: read::time(&request.as_of, "as_of")?,
        rerank: request.rerank,
        filter: read::filter(request.filter)?,
        explain: request.explain,
        include_archived: request.include_archived,
        zone: time_zone(&request.time_zone)?,
        language: Language::read(request.language, "language")?,
        exclude: item_ids(&request.exclude_ids, "exclude_ids")?,
        ..defaults
    })
}

pub(super) fn recall(service: &Service, request: RecallRequest) -> Result<RecallResponse> {
    let (explain, started, search) = (request.explain, Instant::now(), search(service, request)?);
    let recalled = service.engine.recall(&search)?;
    if !explain {
        service.count_recall(&search.scope.owner, started, recalled.hits.len());
    }
    let near_misses = recalled
        .near_misses
        .into_iter()
        .map(|(hit, cut)| NearMiss { hit: Some(write::hit(hit, explain)), cut: cut.wire() });
    Ok(RecallResponse {
        hits: write::hits(recalled.hits, explain),
        context_tokens: tokens(&recalled.context) as u32,
        context: recalled.context,
        near_misses: near_misses.collect(),
    })
}

pub(super) fn get_context(service: &Service, request: GetContextRequest) -> Result<GetContextResponse> {
    let GetContextRequest { scope, query, token_budget, limit, asked_at, time_zone, language, omit_recent_turns } =
        request;
    let token_budget = token_budget.or(Some(BriefingRequest::DEFAULT_TOKENS as u32));
    let recall = search(
        service,
        RecallRequest { scope, query, token_budget, limit, asked_at, time_zone, language, ..Default::default() },
    )?;
    let (owner, started) = (recall.scope.owner.clone(), Instant::now());
    let brief = service.engine.briefing(BriefingRequest { recall, recent_turns: !omit_recent_turns })?;
    service.count_recall(&owner, started, brief.hits.len());
    Ok(GetContextResponse {
        context_tokens: tokens(&brief.context) as u32,
        context: brief.context,
        recent_turns: write::hits(brief.recent_turns, false),
        board: write::hits(brief.board, false),
        instructions: write::hits(brief.instructions, false),
        profile: write::hits(brief.profile, false),
        hits: write::hits(brief.hits, false),
    })
}

pub(super) fn diagnose(service: &Service, request: DiagnoseRequest) -> Result<DiagnoseResponse> {
    let found = service.engine.diagnose(&service.scope(request.scope)?, &request.query)?;
    Ok(DiagnoseResponse {
        findings: found.findings,
        messages: found.messages as u32,
        active_memories: found.active_memories as u32,
        inactive_memories: found.inactive_memories as u32,
        items_in_other_projects: found.elsewhere as u32,
        hits: write::hits(found.hits, true),
        min_relevance: found.cut,
        model: found.model,
        separation: found.separation,
        damaged_records: found.damaged_records as u32,
    })
}
