//! The layer in front of every door: it admits a request, and puts a `Service` for its caller in its extensions.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::{self, Next},
    response::Response,
};
use tonic::Status;

use super::{key_file, origin};
use crate::{
    calls::{Admitted, Daemon},
    proto::ErrorReason,
    serve::json,
    telemetry::trace,
    wire::status,
};

/// recalld's key, on any door.
const KEY_HEADER: &str = "x-recalld-key";

/// Whose key a door's `Authorization` header holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bearer {
    Ours,
    /// Ours, on a door that has things to say while the model loads. It gets an [`Admitted`] at once.
    OursAtOnce,
    /// The caller's key for an LLM provider, which is none of recalld's business. Such a door must work when memory
    /// does not, so it gets an [`Admitted`] at once, and bounds for itself what it reads of a body.
    Providers,
}

pub(crate) fn guard(doors: Router, daemon: &Arc<Daemon>, bearer: Bearer) -> Router {
    doors.layer(middleware::from_fn_with_state((Arc::clone(daemon), bearer), gate))
}

/// For files that hold no data. They need no key, since they are what asks a person for theirs.
pub(crate) fn guard_origin(files: Router, daemon: &Arc<Daemon>) -> Router {
    let check = async |State(daemon): State<Arc<Daemon>>, request: Request, next: Next| {
        let has_no_keys = daemon.keys.caller(None).is_some();
        match check_origin(&request) {
            Err(status) if has_no_keys => turn_away(request, status),
            _ => next.run(request).await,
        }
    };
    files.route_layer(middleware::from_fn_with_state(Arc::clone(daemon), check))
}

async fn gate(State((daemon, bearer)): State<(Arc<Daemon>, Bearer)>, mut request: Request, next: Next) -> Response {
    let _under_way = daemon.shutdown.hold();
    match admit(daemon, bearer, &mut request).await {
        Ok(()) => next.run(request).await,
        Err(status) => turn_away(request, status),
    }
}

fn turn_away(request: Request, status: Status) -> Response {
    crate::telemetry::metrics::refused(&status);
    json::refuse(request, status)
}

fn check_origin(request: &Request) -> Result<(), Status> {
    let problem = "the Host or Origin header is foreign; call localhost, or give the daemon API keys";
    origin::is_a_local_program(request)
        .then_some(())
        .ok_or_else(|| status::because(ErrorReason::ForeignOrigin, problem))
}

async fn admit(daemon: Arc<Daemon>, bearer: Bearer, request: &mut Request) -> Result<(), Status> {
    let key = key(request.headers(), bearer).map(key_file::digest);
    let caller = daemon.keys.caller(key).ok_or_else(|| match (key, bearer) {
        (Some(_), _) => bad_key(),
        (None, Bearer::Ours | Bearer::OursAtOnce) => {
            no_key("`authorization: Bearer KEY`, or set RECALLD_API_KEY for a client")
        }
        (None, Bearer::Providers) => no_key("`x-recalld-key: KEY`"),
    })?;
    if caller.key.is_none() {
        check_origin(request)?;
    }
    let (ticket, span) = (daemon.load.admit()?, trace::span(request.headers()));
    let admitted = Admitted::new(daemon, caller, Arc::clone(&ticket), span);
    if bearer == Bearer::Ours {
        request.extensions_mut().insert(admitted.service().await);
    } else {
        request.extensions_mut().insert(admitted);
    }
    if bearer != Bearer::Providers {
        *request.body_mut() = ticket.metered(std::mem::take(request.body_mut()));
    }
    Ok(())
}

fn key(headers: &HeaderMap, bearer: Bearer) -> Option<&[u8]> {
    let from_authorization = || {
        let (scheme, key) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
        (bearer != Bearer::Providers && scheme.eq_ignore_ascii_case(b"bearer ")).then_some(key)
    };
    headers.get(KEY_HEADER).map(|key| key.as_bytes()).or_else(from_authorization).map(<[u8]>::trim_ascii)
}

fn no_key(how: &str) -> Status {
    status::because(ErrorReason::BadKey, format!("this daemon needs an API key; send it as {how}"))
}

pub(crate) fn bad_key() -> Status {
    status::because(ErrorReason::BadKey, "the API key is unknown or revoked; `recalld key list` shows the valid ones")
}
