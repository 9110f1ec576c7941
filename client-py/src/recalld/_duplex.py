"""Calls that stream both ways. Requests wait in a queue, so that sending never blocks.

Both clients make them on gRPC's blocking channel. If a write crosses the daemon's refusal, asyncio's channel reports
"Internal error from Core" in place of the status.
"""

import asyncio
import math
import queue
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from recalld import _errors
from recalld._connection import Settings

T = TypeVar("T")


class Duplex:
    def __init__(self, client: Settings, name: str, timeout: float | None) -> None:
        self._client = client
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        requests = iter(self._outbox.get, None)
        limit = None if timeout == math.inf else timeout
        self._call = getattr(client._stub, name)(requests, timeout=limit, metadata=client._metadata)

    def send(self, request: Message | None) -> None:
        """`None` closes this side."""
        self._outbox.put(request)

    def responses(self) -> Iterator[Any]:
        try:
            yield from self._call
        except grpc.RpcError as failure:
            raise _errors.of_failure(failure, self._client.address) from None
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._call.cancel()
        # gRPC's sending thread waits on the queue.
        self.send(None)


async def each(source: Iterable[T] | AsyncIterable[T]) -> AsyncIterator[T]:
    """A plain iterator may block, as a model does between tokens, so it is read on a thread."""
    if isinstance(source, AsyncIterable):
        async for entry in source:
            yield entry
        return
    entries = iter(source)
    end: Any = object()
    while (entry := await asyncio.to_thread(next, entries, end)) is not end:
        yield entry
