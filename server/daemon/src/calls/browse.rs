//! Get, History, the listings, the board and the profile.

use recalld_core::memory::{Section, Status, Version};
use recalld_engine::{Page, Sieve, Summary};

use super::{Result, Service};
use crate::{
    proto::{self, get_response::Item},
    wire::{Wired, read, write},
};

pub(super) fn get(service: &Service, request: proto::GetRequest) -> Result<proto::GetResponse> {
    let (item, described) = service.engine.get(&service.scope(request.scope)?, &request.id)?;
    let message = || item.message().map(|message| Item::Message(write::message(message)));
    Ok(proto::GetResponse { item: described.map(|memory| Item::Memory(write::memory(memory))).or_else(message) })
}

pub(super) fn history(service: &Service, request: proto::HistoryRequest) -> Result<proto::HistoryResponse> {
    let history = service.engine.history(&service.scope(request.scope)?, &request.id)?;
    let version = |version: &Version| proto::Version {
        revision: version.revision,
        action: version.action.wire(),
        content: version.content.clone(),
        status: version.status.wire(),
        recorded_at: version.recorded_at.to_string(),
    };
    let versions = history.memory.versions().map(version).collect();
    Ok(proto::HistoryResponse { versions, timeline: history.timeline.into_iter().map(write::memory).collect() })
}

pub(super) fn list(service: &Service, request: proto::ListRequest) -> Result<proto::ListResponse> {
    let (scope, paging) = (service.scope(request.scope)?, read::paging(request.page_size, request.page_token));
    let sieve = Sieve { containing: request.containing, newest_first: request.newest_first, count: request.count };
    let (page, total) = service.engine.sift_memories(
        &scope,
        &read::filter(request.filter)?,
        &Status::read_all(&request.statuses, "statuses")?,
        request.pinned,
        &sieve,
        &paging,
    )?;
    Ok(proto::ListResponse {
        memories: page.entries.into_iter().map(write::memory).collect(),
        next_page_token: page.next_token,
        total: request.count.then_some(total as u32),
    })
}

pub(super) fn list_messages(
    service: &Service,
    request: proto::ListMessagesRequest,
) -> Result<proto::ListMessagesResponse> {
    let (scope, paging) = (service.scope(request.scope)?, read::paging(request.page_size, request.page_token));
    let sieve = Sieve { containing: request.containing, newest_first: request.newest_first, count: request.count };
    let (page, total) = service.engine.list_messages(&scope, &read::filter(request.filter)?, &sieve, &paging)?;
    let messages = page.entries.iter().filter_map(|item| item.message()).map(write::message).collect();
    Ok(proto::ListMessagesResponse {
        messages,
        next_page_token: page.next_token,
        total: request.count.then_some(total as u32),
    })
}

fn summaries(page: Page<Summary>) -> (Vec<proto::Summary>, String) {
    let summary = |summary: Summary| proto::Summary {
        id: summary.id,
        messages: summary.messages as u32,
        memories: summary.memories as u32,
        first_time: summary.first.to_string(),
        last_time: summary.last.to_string(),
        text: summary.text,
    };
    (page.entries.into_iter().map(summary).collect(), page.next_token)
}

pub(super) fn list_sessions(
    service: &Service,
    request: proto::ListSessionsRequest,
) -> Result<proto::ListSessionsResponse> {
    let page = service
        .engine
        .list_sessions(&service.scope(request.scope)?, &read::paging(request.page_size, request.page_token))?;
    let (sessions, next_page_token) = summaries(page);
    Ok(proto::ListSessionsResponse { sessions, next_page_token })
}

pub(super) fn list_projects(
    service: &Service,
    request: proto::ListProjectsRequest,
) -> Result<proto::ListProjectsResponse> {
    let page = service
        .engine
        .list_projects(&service.scope(request.scope)?, &read::paging(request.page_size, request.page_token))?;
    let (projects, next_page_token) = summaries(page);
    Ok(proto::ListProjectsResponse { projects, next_page_token })
}

pub(super) fn list_users(service: &Service, request: proto::ListUsersRequest) -> Result<proto::ListUsersResponse> {
    let page =
        service.engine.list_users(&service.caller.tenant, &read::paging(request.page_size, request.page_token))?;
    Ok(proto::ListUsersResponse {
        user_ids: page.entries.iter().map(ToString::to_string).collect(),
        next_page_token: page.next_token,
    })
}

pub(super) fn get_board(service: &Service, request: proto::GetBoardRequest) -> Result<proto::GetBoardResponse> {
    let mut board = proto::GetBoardResponse::default();
    for (section, memory) in service.engine.board(&service.scope(request.scope)?)? {
        let part = match section {
            Section::Task => &mut board.task,
            Section::Constraint => &mut board.constraints,
            Section::Decision => &mut board.decisions,
            Section::Todo => &mut board.todos,
            Section::Rejected => &mut board.rejected,
        };
        part.push(write::memory(memory));
    }
    Ok(board)
}

pub(super) fn get_profile(service: &Service, request: proto::GetProfileRequest) -> Result<proto::GetProfileResponse> {
    let profile =
        service.engine.profile(&service.scope(request.scope)?, request.token_budget.map(|budget| budget as usize))?;
    Ok(proto::GetProfileResponse {
        text: profile.text,
        traits: profile.traits.into_iter().map(write::profile_trait).collect(),
        memories: profile.memories.into_iter().map(write::memory).collect(),
    })
}
