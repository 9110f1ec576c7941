//! CheckReply.

use super::{Result, Service};
use crate::{
    proto::{CheckReplyRequest, CheckReplyResponse, Flag},
    wire::{Wired, write},
};

pub(super) fn check_reply(service: &Service, request: CheckReplyRequest) -> Result<CheckReplyResponse> {
    let flags = service.engine.check_reply(&service.scope(request.scope)?, &request.reply)?;
    let flags = flags.into_iter().map(|flag| Flag {
        fault: flag.fault.wire(),
        quote: flag.quote,
        id: flag.id.unwrap_or_default(),
        current: flag.current.map(|hit| write::hit(hit, false)),
    });
    Ok(CheckReplyResponse { flags: flags.collect() })
}
