//! GetOverview and GetAccess, and the tally of recalls that the first reads.

use std::time::Instant;

use jiff::Timestamp;
use recalld_core::{id::Owner, settings::time_zone};
use recalld_engine::Day;

use super::{Result, Service, activity::Hour};
use crate::{
    proto::{DayFigures, GetAccessRequest, GetAccessResponse, GetOverviewRequest, GetOverviewResponse, HourFigures},
    telemetry::metrics,
    wire::Wired,
};

impl Service {
    /// Counts a recall that was made in earnest.
    pub(super) fn count_recall(&self, owner: &Owner, started: Instant, hits: usize) {
        metrics::recalled(hits);
        self.daemon.activity.note(owner, Timestamp::now(), started.elapsed(), hits);
    }
}

pub(super) fn get_overview(service: &Service, request: GetOverviewRequest) -> Result<GetOverviewResponse> {
    let (owner, zone) = (service.scope(request.scope)?.owner, time_zone(&request.time_zone)?);
    let overview = service.engine.overview(&owner, request.days as usize, zone.as_ref())?;
    let day = |day: Day| DayFigures {
        date: day.date.to_string(),
        memories: day.memories as u32,
        messages: day.messages as u32,
        edited: day.edited as u32,
        withdrawn: day.withdrawn as u32,
        restored: day.restored as u32,
    };
    let hour = |hour: Hour| HourFigures {
        time: hour.start().to_string(),
        recalls: hour.recalls,
        empty_recalls: hour.empty,
        mean_ms: (hour.spent / hour.recalls.max(1)).as_secs_f32() * 1000.0,
        slowest_ms: hour.slowest.as_secs_f32() * 1000.0,
    };
    Ok(GetOverviewResponse {
        active_memories: overview.active as u32,
        inactive_memories: overview.inactive as u32,
        messages: overview.messages as u32,
        days: overview.days.into_iter().map(day).collect(),
        hours: service.daemon.activity.last_day(&owner, Timestamp::now()).into_iter().map(hour).collect(),
    })
}

pub(super) fn get_access(service: &Service, _: GetAccessRequest) -> Result<GetAccessResponse> {
    Ok(GetAccessResponse { tenant: service.caller.tenant.to_string(), right: service.caller.right.wire() })
}
