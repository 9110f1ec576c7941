"""The exceptions, and the one place where a gRPC status becomes one."""

from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

Code = grpc.StatusCode


class RecalldError(Exception):
    """A call failed. `reason` is the name of an `ErrorReason`, and `field` the one at fault; either may be empty."""

    def __init__(self, message: str, *, code: Code = Code.UNKNOWN, reason: str = "", field: str = "") -> None:
        super().__init__(message)
        self.code, self.reason, self.field = code, reason, field


class InvalidArgumentError(RecalldError, ValueError):
    """A field is missing, malformed or past a limit."""


class NotFoundError(RecalldError):
    """The scope holds no such item."""


class AlreadyExistsError(RecalldError):
    """The session has a different message under this id."""


class StaleRevisionError(RecalldError):
    """The memory has changed since it had `expected_revision`."""


class UnauthenticatedError(RecalldError):
    """The API key is missing, unknown or revoked."""


class PermissionDeniedError(RecalldError):
    """The API key lacks the right that the call needs."""


class OverloadedError(RecalldError):
    """The daemon has too much under way, and did nothing."""


class StoreFullError(RecalldError):
    """The daemon's disk is full, and nothing was written. Reads and `forget` go on."""


class UnavailableError(RecalldError):
    """The daemon, its disk or its model failed. A write may or may not have landed."""


class DaemonDownError(UnavailableError, ConnectionError):
    """No daemon could be reached, so nothing was sent."""


class DeadlineExceededError(RecalldError, TimeoutError):
    """No answer came in time. A write may or may not have landed."""


_KINDS: dict[Code, type[RecalldError]] = {
    Code.INVALID_ARGUMENT: InvalidArgumentError,
    Code.OUT_OF_RANGE: InvalidArgumentError,
    Code.NOT_FOUND: NotFoundError,
    Code.ALREADY_EXISTS: AlreadyExistsError,
    Code.ABORTED: StaleRevisionError,
    Code.UNAUTHENTICATED: UnauthenticatedError,
    Code.PERMISSION_DENIED: PermissionDeniedError,
    Code.RESOURCE_EXHAUSTED: OverloadedError,
    Code.UNAVAILABLE: UnavailableError,
    Code.DEADLINE_EXCEEDED: DeadlineExceededError,
}
# gRPC tells a call that never left from one that was cut off by these words alone. Were they to change, such a call
# would count as cut off, which is the safe side.
_NEVER_SENT = ("failed to connect to all addresses", "DNS resolution failed", "errors resolving")
# The daemon's own clock can pass the deadline first, which tonic reports as CANCELLED.
_EXPIRED_THERE = (Code.CANCELLED, "Timeout expired")


def of_code(code: Code, message: str, reason: str = "", field: str = "") -> RecalldError:
    kind = StoreFullError if reason == "ERROR_REASON_STORE_FULL" else _KINDS.get(code, RecalldError)
    return kind(message, code=code, reason=reason, field=field)


def of_failure(failure: Any, address: str) -> RecalldError:
    """`failure` is a `grpc.RpcError`, of the blocking kind or of asyncio's."""
    code, message = failure.code(), failure.details() or ""
    if info := _error_info(failure):
        return of_code(code, message, info.reason, info.metadata.get("field", ""))
    if code is Code.UNAVAILABLE and message.startswith(_NEVER_SENT):
        advice = "Start one with `recalld serve` or Client.local(), or name another in RECALLD_SERVER."
        return DaemonDownError(f"no daemon answers at {address}: {message}\n{advice}", code=code)
    if code is Code.DEADLINE_EXCEEDED or (code, message) == _EXPIRED_THERE:
        return of_code(Code.DEADLINE_EXCEEDED, f"the call to the daemon at {address} timed out: {message}")
    return of_code(code, f"the call to the daemon at {address} failed: {message}")


def _error_info(failure: Any) -> error_details_pb2.ErrorInfo | None:
    info = error_details_pb2.ErrorInfo()
    for key, value in failure.trailing_metadata() or ():
        if key == "grpc-status-details-bin" and any(
            it.Unpack(info) for it in status_pb2.Status.FromString(value).details
        ):
            return info
    return None
