//! How the tools reach the service: from within the daemon, or as its client.

use std::time::Duration;

use crate::{
    calls::Admitted,
    on_demand::OnDemand,
    proto::{self, Scope},
};

/// Clients commonly give a tool a minute, and then say nothing of the cause.
const PATIENCE: Duration = Duration::from_secs(50);
const STILL_WAITING: &str = "the daemon has not answered yet. On its first run it downloads a model; try again shortly";

#[derive(Clone)]
enum Route {
    Within(Admitted),
    Client(OnDemand),
}

/// Makes calls in one scope. Errors are texts for the model.
pub(super) struct Link {
    route: Route,
    /// A client that names nobody can still list the tools, and learns the fix from the first one that it calls.
    scope: Result<Scope, String>,
}

impl Link {
    pub fn within(admitted: Admitted, scope: Result<Scope, String>) -> Self {
        Self { route: Route::Within(admitted), scope }
    }

    pub fn client(daemon: OnDemand, scope: Scope) -> Self {
        Self { route: Route::Client(daemon), scope: Ok(scope) }
    }

    /// To what all of the user's projects share.
    pub fn with_no_project(&self) -> Self {
        let scope = self.scope.clone().map(|scope| Scope { project: String::new(), ..scope });
        Self { route: self.route.clone(), scope }
    }
}

macro_rules! calls {
    ($($call:ident($request:ident) -> $response:ident,)*) => {
        impl Link {
            $(pub async fn $call(&self, mut request: proto::$request) -> Result<proto::$response, String> {
                request.scope = Some(self.scope.clone()?);
                let answer = async {
                    match &self.route {
                        Route::Within(admitted) => admitted.clone().service().await.$call(request).await,
                        Route::Client(daemon) => {
                            let request = &request;
                            daemon.call(|mut stub| async move { stub.$call(request.clone()).await }).await
                        }
                    }
                };
                let answer = tokio::time::timeout(PATIENCE, answer).await.map_err(|_| STILL_WAITING)?;
                answer.map_err(|status| super::wording::error(&status))
            })*
        }
    };
}

calls! {
    ingest(IngestRequest) -> IngestResponse,
    recall(RecallRequest) -> RecallResponse,
    list(ListRequest) -> ListResponse,
    update(UpdateRequest) -> UpdateResponse,
    confirm(ConfirmRequest) -> ConfirmResponse,
    review(ReviewRequest) -> ReviewResponse,
    answer_review(AnswerReviewRequest) -> AnswerReviewResponse,
    forget(ForgetRequest) -> ForgetResponse,
}
