"""The client of recalld, which gives LLM agents memory across conversations. The API's messages are in `recalld.v1`."""

from recalld._bulk import BulkIngestError
from recalld._client import AsyncClient, Client
from recalld._errors import (
    AlreadyExistsError,
    DaemonDownError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    OverloadedError,
    PermissionDeniedError,
    RecalldError,
    StaleRevisionError,
    StoreFullError,
    UnauthenticatedError,
    UnavailableError,
)
from recalld._listing import AsyncListing, Listing
from recalld._local import LocalDaemon
from recalld._stream import AsyncRecallStream, RecallStream
from recalld.v1 import Push, Withdrawal

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "AsyncListing",
    "AsyncRecallStream",
    "BulkIngestError",
    "Client",
    "DaemonDownError",
    "DeadlineExceededError",
    "InvalidArgumentError",
    "Listing",
    "LocalDaemon",
    "NotFoundError",
    "OverloadedError",
    "PermissionDeniedError",
    "Push",
    "RecallStream",
    "RecalldError",
    "StaleRevisionError",
    "StoreFullError",
    "UnauthenticatedError",
    "UnavailableError",
    "Withdrawal",
]
