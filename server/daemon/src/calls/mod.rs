//! The service. Each unary call is one blocking function from a request to a response, and every door calls these.

mod browse;
mod bulk;
mod change;
mod ingest;
mod recall;
mod settings;

use std::{sync::Arc, time::Instant};

use recalld_core::{id::TenantId, invalid::Invalid, scope::Scope};
use recalld_engine::{Engine, Error};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    proto::{self, memory_service_server::MemoryService},
    serve::shutdown::Shutdown,
    wire::{read, status},
};

type Result<T, E = Error> = std::result::Result<T, E>;

/// The engine, as one tenant reaches it.
#[derive(Clone)]
pub(crate) struct Service {
    engine: Arc<Engine>,
    tenant: TenantId,
    shutdown: Shutdown,
}

impl Service {
    pub fn new(engine: Arc<Engine>, shutdown: Shutdown) -> Self {
        Self { engine, tenant: TenantId::default(), shutdown }
    }

    fn scope(&self, scope: Option<proto::Scope>) -> Result<Scope, Invalid> {
        read::scope(&self.tenant, scope)
    }

    /// Runs `work` off the async threads. It finishes even if the caller leaves, so a write is never half done.
    async fn run<T: Send + 'static>(
        &self,
        call: &'static str,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let (service, started) = (self.clone(), Instant::now());
        let outcome = tokio::task::spawn_blocking(move || {
            tracing::error_span!("call", call).in_scope(|| work(&service).map_err(status::of))
        })
        .await;
        let outcome =
            outcome.unwrap_or_else(|_| Err(Status::internal("the call hit a bug in recalld; its log says where")));
        tracing::debug!(call, code = ?outcome.as_ref().map_or_else(Status::code, |_| tonic::Code::Ok), elapsed = ?started.elapsed());
        outcome
    }
}

macro_rules! unary_calls {
    ($($module:ident::$call:ident($request:ident) -> $response:ident,)*) => {
        #[tonic::async_trait]
        impl MemoryService for Service {
            $(async fn $call(&self, request: Request<proto::$request>) -> Result<Response<proto::$response>, Status> {
                self.run(stringify!($call), |service| $module::$call(service, request.into_inner())).await.map(Response::new)
            })*

            type BulkIngestStream = bulk::Responses;

            async fn bulk_ingest(&self, request: Request<Streaming<proto::BulkIngestRequest>>) -> Result<Response<bulk::Responses>, Status> {
                Ok(Response::new(bulk::bulk_ingest(self.clone(), request.into_inner())))
            }
        }

        impl Service {
            /// Every unary call, as `POST /v1/<call>`.
            pub fn json_routes(&self) -> axum::Router {
                axum::Router::new()$(.route(
                    concat!("/v1/", stringify!($call)),
                    crate::serve::json::post(self.clone(), |service: Self, request| async move { service.$call(request).await }),
                ))*
            }
        }
    };
}

unary_calls! {
    ingest::ingest(IngestRequest) -> IngestResponse,
    recall::recall(RecallRequest) -> RecallResponse,
    recall::get_context(GetContextRequest) -> GetContextResponse,
    recall::diagnose(DiagnoseRequest) -> DiagnoseResponse,
    change::update(UpdateRequest) -> UpdateResponse,
    change::confirm(ConfirmRequest) -> ConfirmResponse,
    change::forget(ForgetRequest) -> ForgetResponse,
    change::end_session(EndSessionRequest) -> EndSessionResponse,
    change::upkeep(UpkeepRequest) -> UpkeepResponse,
    browse::get(GetRequest) -> GetResponse,
    browse::history(HistoryRequest) -> HistoryResponse,
    browse::list(ListRequest) -> ListResponse,
    browse::list_messages(ListMessagesRequest) -> ListMessagesResponse,
    browse::list_sessions(ListSessionsRequest) -> ListSessionsResponse,
    browse::list_projects(ListProjectsRequest) -> ListProjectsResponse,
    browse::list_users(ListUsersRequest) -> ListUsersResponse,
    browse::get_board(GetBoardRequest) -> GetBoardResponse,
    browse::get_profile(GetProfileRequest) -> GetProfileResponse,
    settings::get_settings(GetSettingsRequest) -> GetSettingsResponse,
    settings::update_settings(UpdateSettingsRequest) -> UpdateSettingsResponse,
}
