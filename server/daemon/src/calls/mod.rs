//! The service. Each unary call is one blocking function from a request to a response, and every door calls these.

mod activity;
mod backup;
mod browse;
mod bulk;
mod change;
pub(crate) mod exchange;
mod ingest;
pub(crate) mod load;
mod overview;
mod pending;
mod recall;
mod reply;
mod review;
mod service;
mod settings;
mod stream;
mod transfer;

use futures_util::stream::BoxStream;
use recalld_engine::Error;
pub(crate) use service::{Admitted, Daemon, Service};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    access::Right,
    proto::{self, memory_service_server::MemoryService},
};

type Result<T, E = Error> = std::result::Result<T, E>;
type Responses<T> = BoxStream<'static, Result<T, Status>>;

/// The gRPC door.
pub(crate) struct Grpc;

/// Each line gives the right that a call needs, its function and its messages. Those in `waits` are async.
macro_rules! calls {
    (
        streams { $($opens_with:ident $place:ident::$stream:ident($step:ident) -> $events:ident<$event:ident>,)* }
        downloads { $($takes:ident $home:ident::$download:ident($asked:ident) -> $parts:ident<$part:ident>,)* }
        waits { $($needs:ident $unit:ident::$wait:ident($question:ident) -> $answer:ident,)* }
        $($right:ident $module:ident::$call:ident($request:ident) -> $response:ident,)*
    ) => {
        impl Service {
            $(pub async fn $call(&self, request: proto::$request) -> Result<proto::$response, Status> {
                self.run(stringify!($call), Right::$right, move |service| $module::$call(service, request)).await
            })*

            $(pub async fn $wait(&self, request: proto::$question) -> Result<proto::$answer, Status> {
                $unit::$wait(self, Right::$needs, request).await
            })*
        }

        #[tonic::async_trait]
        impl MemoryService for Grpc {
            $(async fn $call(&self, mut request: Request<proto::$request>) -> Result<Response<proto::$response>, Status> {
                Service::of(request.extensions_mut())?.$call(request.into_inner()).await.map(Response::new)
            })*

            $(async fn $wait(&self, mut request: Request<proto::$question>) -> Result<Response<proto::$answer>, Status> {
                Service::of(request.extensions_mut())?.$wait(request.into_inner()).await.map(Response::new)
            })*

            $(type $events = Responses<proto::$event>;

            async fn $stream(&self, mut request: Request<Streaming<proto::$step>>) -> Result<Response<Self::$events>, Status> {
                let service = Service::of(request.extensions_mut())?;
                service.authorise(Right::$opens_with)?;
                Ok(Response::new($place::$stream(service, request.into_inner())))
            })*

            $(type $parts = Responses<proto::$part>;

            async fn $download(&self, mut request: Request<proto::$asked>) -> Result<Response<Self::$parts>, Status> {
                let service = Service::of(request.extensions_mut())?;
                service.authorise(Right::$takes)?;
                Ok(Response::new($home::$download(service, request.into_inner())))
            })*
        }

        /// The JSON door: every unary call, as `POST /v1/<call>`.
        pub(crate) fn json_routes() -> axum::Router {
            axum::Router::new()$(.route(
                concat!("/v1/", stringify!($call)),
                crate::serve::json::post(|service, request| async move { service.$call(request).await }),
            ))*$(.route(
                concat!("/v1/", stringify!($wait)),
                crate::serve::json::post(|service, request| async move { service.$wait(request).await }),
            ))*
        }
    };
}

calls! {
    streams {
        Write bulk::bulk_ingest(BulkIngestRequest) -> BulkIngestStream<BulkIngestResponse>,
        Read stream::recall_stream(RecallStreamRequest) -> RecallStreamStream<RecallStreamResponse>,
    }
    downloads {
        Operator backup::backup(BackupRequest) -> BackupStream<BackupResponse>,
    }
    waits {
        Write pending::refine(RefineRequest) -> RefineResponse,
        Read pending::get_pending(GetPendingRequest) -> GetPendingResponse,
    }
    Write ingest::ingest(IngestRequest) -> IngestResponse,
    Read recall::recall(RecallRequest) -> RecallResponse,
    Read recall::get_context(GetContextRequest) -> GetContextResponse,
    Read reply::check_reply(CheckReplyRequest) -> CheckReplyResponse,
    Read ingest::mask(MaskRequest) -> MaskResponse,
    Read recall::diagnose(DiagnoseRequest) -> DiagnoseResponse,
    Write change::update(UpdateRequest) -> UpdateResponse,
    Write change::confirm(ConfirmRequest) -> ConfirmResponse,
    Read review::review(ReviewRequest) -> ReviewResponse,
    Write review::answer_review(AnswerReviewRequest) -> AnswerReviewResponse,
    Write change::forget(ForgetRequest) -> ForgetResponse,
    Write change::end_session(EndSessionRequest) -> EndSessionResponse,
    Write change::upkeep(UpkeepRequest) -> UpkeepResponse,
    Read browse::get(GetRequest) -> GetResponse,
    Read browse::history(HistoryRequest) -> HistoryResponse,
    Read browse::list(ListRequest) -> ListResponse,
    Read browse::list_messages(ListMessagesRequest) -> ListMessagesResponse,
    Read browse::list_sessions(ListSessionsRequest) -> ListSessionsResponse,
    Read browse::list_projects(ListProjectsRequest) -> ListProjectsResponse,
    Admin browse::list_users(ListUsersRequest) -> ListUsersResponse,
    Read browse::get_board(GetBoardRequest) -> GetBoardResponse,
    Read browse::get_profile(GetProfileRequest) -> GetProfileResponse,
    Read overview::get_overview(GetOverviewRequest) -> GetOverviewResponse,
    Read overview::get_access(GetAccessRequest) -> GetAccessResponse,
    Read settings::get_settings(GetSettingsRequest) -> GetSettingsResponse,
    Write settings::update_settings(UpdateSettingsRequest) -> UpdateSettingsResponse,
    Read transfer::export(ExportRequest) -> ExportResponse,
    Write transfer::import(ImportRequest) -> ImportResponse,
}
