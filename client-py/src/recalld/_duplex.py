"""Calls that stream both ways. Requests wait in a queue, so that sending never blocks."""

import asyncio
import math
import queue
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from recalld import _errors
from recalld._connection import AsyncConnection, Connection

T = TypeVar("T")


def _limit(timeout: float | None) -> float | None:
    return None if timeout == math.inf else timeout


class Duplex:
    def __init__(self, client: Connection, name: str, timeout: float | None) -> None:
        self._client = client
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        requests = iter(self._outbox.get, None)
        self._call = getattr(client._stub, name)(requests, timeout=_limit(timeout), metadata=client._metadata)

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


class AsyncDuplex:
    def __init__(self, client: AsyncConnection, name: str, timeout: float | None) -> None:
        self._client = client
        self._outbox: asyncio.Queue[Message | None] = asyncio.Queue()
        self._call = getattr(client._stub, name)(timeout=_limit(timeout), metadata=client._metadata)
        self._writer = asyncio.ensure_future(self._write())

    async def _write(self) -> None:
        try:
            while (request := await self._outbox.get()) is not None:
                await self._call.write(request)
            await self._call.done_writing()
        except (grpc.RpcError, asyncio.InvalidStateError):
            pass  # The call has ended, and `responses` says why.

    def send(self, request: Message | None) -> None:
        """`None` closes this side."""
        self._outbox.put_nowait(request)

    async def responses(self) -> AsyncIterator[Any]:
        try:
            async for response in self._call:
                yield response
        except grpc.RpcError as failure:
            raise _errors.of_failure(failure, self._client.address) from None
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._call.cancel()
        self._writer.cancel()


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
