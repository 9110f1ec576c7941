//! The engine, as one request reaches it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::Extensions;
use recalld_core::{invalid::Invalid, scope::Scope};
use recalld_engine::{Engine, as_one_call};
use tokio::sync::{SetOnce, watch};
use tonic::{Code, Status};
use tracing::Span;

use super::{
    Result,
    activity::Activity,
    load::{Load, Ticket},
};
use crate::{
    access::{Caller, Right, gate, keys::Keys},
    llm::Llm,
    proto::{self, ErrorReason},
    serve::shutdown::Shutdown,
    telemetry::metrics,
    wire::{read, status},
};

/// What all requests share.
pub(crate) struct Daemon {
    /// Set once the model has loaded. Requests that come sooner wait for it.
    pub engine: SetOnce<Arc<Engine>>,
    pub keys: Keys,
    pub llm: Option<Arc<Llm>>,
    pub load: Load,
    pub activity: Activity,
    /// Why a shared store is away, while it is.
    pub outage: watch::Sender<Option<String>>,
    pub shutdown: Shutdown,
    /// How long a RecallStream waits for a client that sends nothing, or reads nothing.
    pub stream_idle: Duration,
}

/// Makes calls for one caller. Only the gate builds one, and its request counts as open while any clone lives.
#[derive(Clone)]
pub(crate) struct Service {
    pub(super) engine: Arc<Engine>,
    pub(super) daemon: Arc<Daemon>,
    pub(super) caller: Caller,
    ticket: Arc<Ticket>,
    span: Span,
}

/// A request that has passed the gate, while the model may still be loading.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub caller: Caller,
    daemon: Arc<Daemon>,
    ticket: Arc<Ticket>,
    span: Span,
}

impl Admitted {
    pub fn new(daemon: Arc<Daemon>, caller: Caller, ticket: Arc<Ticket>, span: Span) -> Self {
        Self { caller, daemon, ticket, span }
    }

    /// Waits for the model.
    pub async fn service(self) -> Service {
        let Self { caller, daemon, ticket, span } = self;
        let engine = Arc::clone(daemon.engine.wait().await);
        Service { engine, daemon, caller, ticket, span }
    }
}

impl Service {
    /// Takes what the gate left in a request.
    pub fn of(extensions: &mut Extensions) -> Result<Self, Status> {
        extensions.remove().ok_or_else(|| Status::internal("this door is not behind the gate"))
    }

    /// Checks the key as it stands now, so that a stream does not outlive its revocation.
    pub fn authorise(&self, needed: Right) -> Result<(), Status> {
        let caller = self.daemon.keys.caller(self.caller.key).ok_or_else(gate::bad_key)?;
        if caller.right < needed {
            let (needed, held) = (needed.name(), caller.right.name());
            let problem = format!("this call needs an API key with the right `{needed}`, and this one has `{held}`");
            return Err(status::because(ErrorReason::RightMissing, problem));
        }
        Ok(())
    }

    /// As [`authorise`](Self::authorise), for what needs the store. While that is away, a key may have been revoked
    /// unheard, and each call would only wait for it in turn.
    pub(super) fn may_go_on(&self, needed: Right) -> Result<(), Status> {
        let outage = self.daemon.outage.borrow().clone();
        self.authorise(needed)?;
        outage.map_or(Ok(()), |cause| Err(status::because(ErrorReason::StoreUnavailable, cause)))
    }

    pub(super) fn scope(&self, scope: Option<proto::Scope>) -> Result<Scope, Invalid> {
        read::scope(&self.caller.tenant, scope)
    }

    /// Says that what has been read of the request is done with.
    pub(super) fn release_bytes(&self) {
        self.ticket.release_bytes();
    }

    /// Runs `work` off the async threads. Once begun it finishes even if the caller leaves, so a write is never half
    /// done. The bytes that were read of the request then count as served.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        call: &'static str,
        right: Right,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let (service, started) = (self.clone(), Instant::now());
        let span = tracing::error_span!(parent: &self.span, "call", call);
        let outcome = async {
            self.may_go_on(right)?;
            let (turn, span) = (self.daemon.load.turn(right).await?, span.clone());
            let outcome = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                span.in_scope(|| as_one_call(|| work(&service)).map_err(status::of))
            });
            outcome.await.map_err(|_| status::bug())?
        };
        let outcome = outcome.await;
        self.ticket.release_bytes();
        let (code, elapsed) = (outcome.as_ref().map_or_else(Status::code, |_| Code::Ok), started.elapsed());
        metrics::called(call, code, elapsed);
        span.in_scope(|| tracing::debug!(?code, ?elapsed, "answered"));
        outcome
    }
}
