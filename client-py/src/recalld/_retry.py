"""Decides whether a failed call is sent again. It never is if that could write twice."""

import math
import random
import time

from google.protobuf.message import Message

from recalld import v1
from recalld._errors import DaemonDownError, RecalldError, UnavailableError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0


def _usual_timeout(request: Message) -> float:
    """The first rerank downloads a model, and one slow core embeds far more than 2 kB a second."""
    waiting: float = getattr(request, "wait_ms", 0) / 1000
    return (600 if getattr(request, "rerank", False) else 30) + request.ByteSize() / 2000 + waiting


class Attempts:
    """The tries of one call, which share its deadline."""

    def __init__(self, request: Message, reads: bool, timeout: float | None, retries: int) -> None:
        self._request, self._reads, self._retries, self._failures = request, reads, retries, 0
        self._deadline = time.monotonic() + (_usual_timeout(request) if timeout is None else timeout)
        self._in_doubt: RecalldError | None = None

    def time_left(self) -> float | None:
        return None if self._deadline == math.inf else self._deadline - time.monotonic()

    def pause_after(self, error: RecalldError) -> float:
        """The seconds to wait before the next try. If there is to be none, it raises the error."""
        did_nothing = isinstance(error, DaemonDownError) or error.reason == "ERROR_REASON_OVERLOADED"
        is_in_doubt = type(error) is UnavailableError and error.reason != "ERROR_REASON_MODEL_UNAVAILABLE"
        if is_in_doubt and not self._reads:
            self._in_doubt = error
        pause = min(_FIRST_PAUSE * 2.0**self._failures, _LONGEST_PAUSE) * random.uniform(0.8, 1.2)
        self._failures += 1
        may_go_on = self._failures <= self._retries and time.monotonic() + pause < self._deadline
        if may_go_on and (did_nothing or (is_in_doubt and self._is_repeatable())):
            return pause
        # An error that promises that nothing was written must not hide an earlier try that may have landed.
        raise (self._in_doubt or error) if did_nothing else error

    def _is_repeatable(self) -> bool:
        # The daemon skips a message that it has seen. A memory may have no id, and could undo a later one.
        is_only_messages = isinstance(self._request, v1.IngestRequest) and not self._request.memories
        return self._reads or is_only_messages or getattr(self._request, "dry_run", False)
