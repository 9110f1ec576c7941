//! Ingest, in the two stages that BulkIngest overlaps, and Mask.

use recalld_core::{credentials, limits, settings::time_zone};
use recalld_engine::{Ingest, Prepared};

use super::{Result, Service};
use crate::{
    proto::{IngestRequest, IngestResponse, MaskRequest, MaskResponse},
    telemetry::metrics,
    wire::{read, write},
};

pub(super) fn ingest(service: &Service, request: IngestRequest) -> Result<IngestResponse> {
    store(service, prepare(service, request)?)
}

pub(super) fn prepare(service: &Service, request: IngestRequest) -> Result<Prepared> {
    let ingest = Ingest {
        scope: service.scope(request.scope)?,
        messages: read::each(request.messages, "messages", read::message)?,
        memories: read::each(request.memories, "memories", read::memory)?,
        zone: time_zone(&request.time_zone)?,
        dry_run: request.dry_run,
    };
    if request.background { service.engine.prepare_for_later(ingest) } else { service.engine.prepare(ingest) }
}

pub(super) fn store(service: &Service, prepared: Prepared) -> Result<IngestResponse> {
    let dry_run = prepared.is_dry_run();
    let ingested = service.engine.store(prepared)?;
    if !dry_run {
        metrics::ingested(&ingested);
    }
    Ok(IngestResponse {
        deferred: ingested.deferred,
        changes_omitted: write::omitted(&ingested.changes),
        changes: write::changes(ingested.changes),
        questions: ingested.questions.into_iter().take(write::MOST_QUESTIONS).map(write::question).collect(),
        suggested_project: ingested.suggested_project.map(|project| project.to_string()).unwrap_or_default(),
    })
}

pub(super) fn mask(_: &Service, request: MaskRequest) -> Result<MaskResponse> {
    limits::BATCH.check("texts", request.texts.len())?;
    request.texts.iter().try_for_each(|text| limits::MESSAGE.check("texts", text.len()))?;
    Ok(MaskResponse { texts: request.texts.iter().map(|text| credentials::mask(text).into_owned()).collect() })
}
