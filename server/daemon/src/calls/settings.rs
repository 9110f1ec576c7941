//! GetSettings and UpdateSettings.

use recalld_core::{
    memory::Category,
    settings::{Settings, Strength},
};

use super::{Result, Service};
use crate::{
    proto::{GetSettingsRequest, GetSettingsResponse, UpdateSettingsRequest, UpdateSettingsResponse},
    wire::{Wired, read, write},
};

const FIELDS: [&str; 6] =
    ["strength", "keep_messages", "message_retention_days", "confirm_categories", "max_memories", "time_zone"];

pub(super) fn get_settings(service: &Service, request: GetSettingsRequest) -> Result<GetSettingsResponse> {
    Ok(GetSettingsResponse {
        settings: write::settings(service.engine.settings(&service.scope(request.scope)?.owner)?),
    })
}

pub(super) fn update_settings(service: &Service, request: UpdateSettingsRequest) -> Result<UpdateSettingsResponse> {
    let (scope, mask) = (service.scope(request.scope)?, read::Mask::new(request.update_mask, &FIELDS)?);
    let new = request.settings.unwrap_or_default();
    let strength = Strength::read(new.strength, "settings.strength")?;
    let mut categories = Category::read_all(&new.confirm_categories, "settings.confirm_categories")?;
    categories.sort_unstable();
    categories.dedup();
    let settings = service.engine.update_settings(&scope.owner, |settings| {
        macro_rules! set {
            ($($field:ident: $value:expr),*) => {$(
                if let Some(value) = mask.clearable(stringify!($field), $value) {
                    settings.$field = value.unwrap_or(Settings::default().$field);
                }
            )*};
        }
        set! {
            strength: strength,
            keep_messages: new.keep_messages,
            message_retention_days: new.message_retention_days,
            confirm_categories: Some(categories.clone()).filter(|categories| !categories.is_empty()),
            max_memories: new.max_memories,
            time_zone: read::text(new.time_zone.clone())
        }
    })?;
    Ok(UpdateSettingsResponse { settings: write::settings(settings) })
}
