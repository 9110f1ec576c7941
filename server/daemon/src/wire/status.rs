//! The one place where an error becomes a status.

use std::collections::HashMap;

use recalld_engine::Error;
use recalld_store::StoreError;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::proto::ErrorReason;

/// The status for `error`. Faults of the daemon are logged; the caller's own are not, as they may name their ids.
pub(crate) fn of(error: Error) -> Status {
    let (code, reason, invalid) = match &error {
        Error::Invalid(invalid) => (Code::InvalidArgument, ErrorReason::InvalidField, Some(invalid)),
        Error::NotFound(invalid) => (Code::NotFound, ErrorReason::NotFound, Some(invalid)),
        Error::IdTaken(invalid) => (Code::AlreadyExists, ErrorReason::MessageIdTaken, Some(invalid)),
        Error::Stale(invalid) => (Code::Aborted, ErrorReason::StaleRevision, Some(invalid)),
        Error::Store(StoreError::Damaged(_)) => (Code::DataLoss, ErrorReason::StoreDamaged, None),
        Error::Store(StoreError::Conflict | StoreError::Unavailable(_)) => {
            (Code::Unavailable, ErrorReason::StoreUnavailable, None)
        }
        Error::Model(_) => (Code::Unavailable, ErrorReason::ModelUnavailable, None),
    };
    if invalid.is_none() {
        tracing::error!(%error, "a call failed");
    }
    let field = HashMap::from_iter(invalid.map(|invalid| ("field".to_owned(), invalid.field.clone())));
    Status::with_error_details(
        code,
        error.to_string(),
        ErrorDetails::with_error_info(reason.as_str_name(), "recalld", field),
    )
}
