//! Update, Confirm, Forget, EndSession and Upkeep.

use recalld_core::{
    id::MessageId,
    invalid::Invalid,
    item::Kind,
    memory::{Action, Category, Section, Status, Tier},
    message::Metadata,
};
use recalld_engine::{Edit, Level, Target};

use super::{Result, Service};
use crate::{
    proto::{
        ConfirmRequest, ConfirmResponse, EndSessionRequest, EndSessionResponse, ForgetRequest, ForgetResponse,
        UpdateRequest, UpdateResponse, UpkeepRequest, UpkeepResponse,
    },
    telemetry::metrics::{self, Correction},
    wire::{Wired, read, write},
};

const EDITABLE: [&str; 10] =
    ["content", "category", "importance", "metadata", "pinned", "status", "tier", "section", "slot", "expires_at"];

pub(super) fn update(service: &Service, request: UpdateRequest) -> Result<UpdateResponse> {
    let (scope, mask) = (service.scope(request.scope)?, read::Mask::new(request.update_mask, &EDITABLE)?);
    let metadata = Some(Metadata::new(request.metadata)?).filter(|metadata| !metadata.is_empty());
    let edit = Edit {
        content: mask.required("content", read::text(request.content))?,
        category: mask.required("category", Category::read(request.category, "category")?)?,
        importance: mask.required("importance", read::importance(request.importance)?)?,
        metadata: mask.clearable("metadata", metadata).map(Option::unwrap_or_default),
        pinned: mask.clearable("pinned", request.pinned).map(Option::unwrap_or_default),
        status: mask.required("status", Status::read(request.status, "status")?)?,
        tier: mask.required("tier", Tier::read(request.tier, "tier")?)?,
        section: mask.clearable("section", Section::read(request.section, "section")?),
        slot: mask.clearable("slot", read::slot(request.slot)?),
        expires_at: mask.clearable("expires_at", read::time(&request.expires_at, "expires_at")?),
    };
    let memory = service.engine.update(&scope, &request.id, edit, request.expected_revision)?;
    metrics::corrected(Correction::Update, 1);
    Ok(UpdateResponse { memory: Some(write::memory(memory)) })
}

pub(super) fn confirm(service: &Service, request: ConfirmRequest) -> Result<ConfirmResponse> {
    let yes = request.yes.ok_or_else(|| Invalid::new("yes", "is missing; give the user's answer as true or false"))?;
    let changes = service.engine.confirm(&service.scope(request.scope)?, &request.id, yes)?;
    metrics::corrected(Correction::Answer, usize::from(!yes));
    Ok(ConfirmResponse { changes: write::changes(changes) })
}

pub(super) fn forget(service: &Service, request: ForgetRequest) -> Result<ForgetResponse> {
    let scope = service.scope(request.scope)?;
    let message_id = |(n, id): (usize, &String)| {
        MessageId::new(id).map_err(|invalid| Invalid::new(format!("message_ids[{n}]"), invalid.problem))
    };
    let message_ids = request.message_ids.iter().enumerate().map(message_id).collect::<Result<Vec<_>, _>>()?;
    let target = match Level::read(request.entire, "entire")? {
        None => Target::Items { ids: request.ids, message_ids },
        Some(level) if request.ids.is_empty() && message_ids.is_empty() => Target::Entire(level),
        Some(_) => {
            return Err(Invalid::new("entire", "cannot be given with ids or message_ids; choose one target").into());
        }
    };
    let changes = service.engine.forget(&scope, &target, request.dry_run)?;
    if matches!(target, Target::Entire(Level::User)) && !request.dry_run {
        service.daemon.activity.forget(&scope.owner);
    }
    metrics::corrected(Correction::Forget, usize::from(!request.dry_run));
    let count =
        |action, kind| changes.iter().filter(|change| change.action == action && change.kind == kind).count() as u32;
    Ok(ForgetResponse {
        memories: count(Action::Erased, Kind::Memory),
        messages: count(Action::Erased, Kind::Message),
        sentences: count(Action::Redacted, Kind::Message),
        changes_omitted: write::omitted(&changes),
        changes: write::changes(changes),
    })
}

pub(super) fn end_session(service: &Service, request: EndSessionRequest) -> Result<EndSessionResponse> {
    Ok(EndSessionResponse { changes: write::changes(service.engine.end_session(&service.scope(request.scope)?)?) })
}

pub(super) fn upkeep(service: &Service, request: UpkeepRequest) -> Result<UpkeepResponse> {
    let changes = service.engine.upkeep(&service.scope(request.scope)?.owner, request.dry_run)?;
    Ok(UpkeepResponse { changes_omitted: write::omitted(&changes), changes: write::changes(changes) })
}
