"""Keeps count of a bulk import: which batches are under way, stored and refused."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from recalld import _errors, _requests, v1
from recalld._duplex import Duplex
from recalld._errors import Code, InvalidArgumentError, RecalldError

OnStored: TypeAlias = Callable[[int, v1.IngestResponse], object]

# Enough to keep the daemon busy. Beyond it, the caller's batches are left unread.
_UNDER_WAY = 16
_CODES = {code.value[0]: code for code in Code}


class BulkIngestError(RecalldError):
    """Some batches of an import were not stored.

    `refused` has the error of each refused batch, by its position. The other batches before position `answered` are
    stored. If the stream broke, `__cause__` says why, and the batches from `answered` on may or may not be stored.
    """

    refused: dict[int, RecalldError]
    answered: int


class Import:
    def __init__(self, duplex: Duplex, on_stored: OnStored | None) -> None:
        self._duplex, self._on_stored, self._offered = duplex, on_stored, 0
        self._under_way: deque[int] = deque()
        self._refused: dict[int, RecalldError] = {}

    def offer(self, batch: Mapping[str, Any]) -> bool:
        """Sends a batch, and says whether an answer must be read before the next."""
        try:
            self._duplex.send(v1.BulkIngestRequest(ingest=_requests.build(v1.IngestRequest, batch)))
            self._under_way.append(self._offered)
        except InvalidArgumentError as error:
            self._refused[self._offered] = error
        self._offered += 1
        return len(self._under_way) >= _UNDER_WAY

    def record(self, response: v1.BulkIngestResponse) -> None:
        position = self._under_way.popleft()
        if response.HasField("refused"):
            why = response.refused
            self._refused[position] = _errors.of_code(_CODES[why.code], why.message, why.reason, why.field)
        elif self._on_stored:
            self._on_stored(position, response.ingested)

    def conclude(self, broken_by: RecalldError | None = None) -> int:
        """The number of batches, if all are stored."""
        answered = self._under_way[0] if self._under_way else self._offered
        if broken_by:
            if not answered:
                raise broken_by
            error = BulkIngestError(f"the import broke off at batch {answered}: {broken_by}", code=broken_by.code)
        elif self._refused:
            first, why = min(self._refused.items())
            count = f"{len(self._refused)} of {answered} batches were refused, and the rest stored"
            error = BulkIngestError(f"{count}; batch {first}: {why}", code=why.code)
        else:
            return answered
        error.refused, error.answered = dict(sorted(self._refused.items())), answered
        raise error from broken_by
