//! The one place where an error becomes a status.

use std::collections::HashMap;

use recalld_core::invalid::Invalid;
use recalld_engine::Error;
use recalld_store::StoreError;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::proto::ErrorReason;

/// The status for `error`. Faults of the daemon are logged; the caller's own are not, as they may name their ids.
pub(crate) fn of(error: Error) -> Status {
    let (reason, invalid) = match &error {
        Error::Invalid(invalid) => (ErrorReason::InvalidField, Some(invalid)),
        Error::NotFound(invalid) => (ErrorReason::NotFound, Some(invalid)),
        Error::IdTaken(invalid) => (ErrorReason::MessageIdTaken, Some(invalid)),
        Error::Stale(invalid) => (ErrorReason::StaleRevision, Some(invalid)),
        Error::Store(StoreError::Damaged(_)) => (ErrorReason::StoreDamaged, None),
        Error::Store(StoreError::Full) => (ErrorReason::StoreFull, None),
        Error::Store(StoreError::Conflict | StoreError::Unavailable(_) | StoreError::Replaced) => {
            (ErrorReason::StoreUnavailable, None)
        }
        Error::Model(_) => (ErrorReason::ModelUnavailable, None),
    };
    // The store logs a full disk once, and a line for each call might be what keeps it full.
    if invalid.is_none() && reason != ErrorReason::StoreFull {
        tracing::error!(%error, "a call failed");
    }
    status(reason, error.to_string(), invalid.map(|invalid| invalid.field.clone()))
}

pub(crate) fn invalid(invalid: Invalid) -> Status {
    of(invalid.into())
}

/// The status for work that panicked.
pub(crate) fn bug() -> Status {
    Status::internal("the call hit a bug in recalld; its log says where")
}

/// The status for a refusal that no field caused.
pub(crate) fn because(reason: ErrorReason, message: impl Into<String>) -> Status {
    status(reason, message.into(), None)
}

/// The name of a status's reason, and the field at fault. Either may be empty.
pub(crate) fn reason_and_field(status: &Status) -> (String, String) {
    let (reason, mut details) = status.get_details_error_info().map(|it| (it.reason, it.metadata)).unwrap_or_default();
    (reason, details.remove("field").unwrap_or_default())
}

fn status(reason: ErrorReason, message: String, field: Option<String>) -> Status {
    let code = match reason {
        ErrorReason::Unspecified => Code::Internal,
        ErrorReason::InvalidField => Code::InvalidArgument,
        ErrorReason::NotFound => Code::NotFound,
        ErrorReason::MessageIdTaken => Code::AlreadyExists,
        ErrorReason::StaleRevision => Code::Aborted,
        ErrorReason::StoreUnavailable | ErrorReason::ModelUnavailable => Code::Unavailable,
        ErrorReason::StoreDamaged => Code::DataLoss,
        ErrorReason::BadKey => Code::Unauthenticated,
        ErrorReason::RightMissing | ErrorReason::ForeignOrigin => Code::PermissionDenied,
        ErrorReason::Overloaded | ErrorReason::StoreFull => Code::ResourceExhausted,
    };
    let metadata = HashMap::from_iter(field.map(|field| ("field".to_owned(), field)));
    Status::with_error_details(code, message, ErrorDetails::with_error_info(reason.as_str_name(), "recalld", metadata))
}
