//! Refine and GetPending. They may wait for long, so they hold no thread meanwhile.

use std::{sync::Arc, time::Duration};

use recalld_core::{invalid::Invalid, scope::Scope};
use recalld_engine::{Failed, Refine};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep_until},
};
use tonic::Status;

use super::{Result, Service};
use crate::{
    access::Right,
    proto::{self, GetPendingRequest, GetPendingResponse, LlmState, RefineRequest, RefineResponse},
};

const LONGEST_WAIT_MS: u32 = 600_000;

pub(super) async fn refine(service: &Service, right: Right, request: RefineRequest) -> Result<RefineResponse, Status> {
    let RefineRequest { scope, stored_turns, profile, wait_ms } = request;
    let start = move |service: &Service| {
        let (scope, deadline) = (service.scope(scope)?, deadline(wait_ms)?);
        service.engine.refine(&scope, Refine { stored_turns, profile })?;
        Ok((scope, deadline))
    };
    let (scope, deadline) = service.run("refine", right, start).await?;
    Ok(RefineResponse { pending: Some(wait(service, scope, deadline).await?) })
}

pub(super) async fn get_pending(
    service: &Service,
    right: Right,
    request: GetPendingRequest,
) -> Result<GetPendingResponse, Status> {
    let start = move |service: &Service| Ok((service.scope(request.scope)?, deadline(request.wait_ms)?));
    let (scope, deadline) = service.run("get_pending", right, start).await?;
    Ok(GetPendingResponse { pending: Some(wait(service, scope, deadline).await?) })
}

fn deadline(wait_ms: u32) -> Result<Instant, Invalid> {
    if wait_ms > LONGEST_WAIT_MS {
        return Err(Invalid::new("wait_ms", format!("is at most {LONGEST_WAIT_MS}; call again to wait for longer")));
    }
    Ok(Instant::now() + Duration::from_millis(wait_ms.into()))
}

/// The user's work, once it is done, cannot go on, or has had its time.
async fn wait(service: &Service, scope: Scope, deadline: Instant) -> Result<proto::Pending, Status> {
    let (written, llm) = (Arc::new(Notify::new()), service.daemon.llm.as_ref());
    let bell = Arc::clone(&written);
    let _watch = service.engine.watch(&scope.owner, move || bell.notify_one());
    let never = watch::Sender::new(false);
    let (mut capped, mut under_way) =
        (llm.map_or(&never, |llm| &llm.is_capped).subscribe(), service.daemon.shutdown.hold());
    loop {
        let state = match (llm, *capped.borrow_and_update()) {
            (None, _) => LlmState::Off,
            (Some(_), true) => LlmState::Capped,
            (Some(_), false) => LlmState::On,
        };
        let owner = scope.owner.clone();
        let pending = service.run("pending_check", Right::Read, move |service| service.engine.pending(&owner)).await?;
        let for_llm = pending.turns + pending.tasks;
        let goes_on = pending.ingests > 0 || (for_llm > 0 && state == LlmState::On);
        if !goes_on || Instant::now() >= deadline || service.daemon.shutdown.has_begun() {
            return Ok(proto::Pending {
                done: pending.ingests + for_llm == 0,
                ingests: pending.ingests as u32,
                turns: pending.turns as u32,
                tasks: pending.tasks as u32,
                llm: state.into(),
                failures: pending.failures.into_iter().map(failure).collect(),
            });
        }
        tokio::select! {
            () = written.notified() => {}
            _ = capped.changed() => {}
            () = sleep_until(deadline) => {}
            () = under_way.stopping() => {}
        }
    }
}

fn failure(Failed { work, reason, time, items }: Failed) -> proto::Failure {
    let ids = items.iter().map(ToString::to_string).collect();
    proto::Failure { job: work.name().into(), reason, time: time.to_string(), ids }
}
