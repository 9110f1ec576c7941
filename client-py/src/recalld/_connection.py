"""A client's settings and its channel, over which the generated methods make their calls."""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message
from typing_extensions import Self

from recalld import _errors, _requests
from recalld._address import Address
from recalld._local import LocalDaemon
from recalld._retry import Attempts
from recalld.v1.service_pb2_grpc import MemoryServiceStub

Response = TypeVar("Response")
_new_stub: Any = MemoryServiceStub


class Settings:
    def __init__(
        self,
        address: str | None = None,
        *,
        api_key: str | None = None,
        tls_ca: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        retries: int = 3,
    ) -> None:
        """Nothing is opened until the first call.

        Args:
            address: HOST:PORT, https://HOST:PORT or unix:PATH. The default is RECALLD_SERVER, or 127.0.0.1:7707.
            api_key: The default is RECALLD_API_KEY.
            tls_ca: A PEM file of the authority that signed the daemon's certificate. The default is RECALLD_TLS_CA.
            timeout: The seconds that a call may take, retries included, unless it sets its own. `math.inf` is no
                limit. The default is 30, and more for a large request or a rerank.
            retries: How often a failed call is sent again, where that is safe.
        """
        key = (os.environ.get("RECALLD_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the API key has characters that no key has; copy it again")
        self._metadata = (("authorization", f"Bearer {key}"),) if key else None
        self._address, self._timeout, self._retries = Address(address, tls_ca), timeout, retries
        self._daemon: LocalDaemon | None = None

    @classmethod
    def local(
        cls, data_dir: str | os.PathLike[str] | None = None, *, flags: Sequence[str] = (), **settings: Any
    ) -> Self:
        """Starts a `LocalDaemon`, which stops when the client is closed or this process ends, and gives its client."""
        daemon = LocalDaemon(data_dir, flags=flags)
        try:
            client = cls(daemon.address, **settings)
        except BaseException:
            daemon.stop()
            raise
        client._daemon = daemon
        return client

    @property
    def address(self) -> str:
        return self._address.text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.address!r})"

    def _attempts(self, request: Message, reads: bool, timeout: float | None) -> Attempts:
        return Attempts(request, reads, self._timeout if timeout is None else timeout, self._retries)

    @cached_property
    def _channel(self) -> grpc.Channel:
        channel: grpc.Channel = self._address.channel(grpc)
        return channel

    @cached_property
    def _stub(self) -> Any:
        return _new_stub(self._channel)

    def _close(self) -> None:
        self._channel.close()
        if self._daemon:
            self._daemon.stop()


class Connection(Settings):
    def _call(
        self, name: str, kind: type[Message], arguments: Mapping[str, Any], *, reads: bool, gives: type[Response]
    ) -> Response:
        response: Response = self._send(name, _requests.build(kind, arguments), reads, arguments["timeout"])
        return response

    def _send(self, name: str, request: Message, reads: bool, timeout: float | None) -> Any:
        call, attempts = getattr(self._stub, name), self._attempts(request, reads, timeout)
        while True:
            try:
                return call(request, timeout=attempts.time_left(), metadata=self._metadata)
            except grpc.RpcError as failure:
                error = _errors.of_failure(failure, self.address)
            time.sleep(attempts.pause_after(error))

    def close(self) -> None:
        """Ends the calls under way, and stops the daemon if `local` started it."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncConnection(Settings):
    @cached_property
    def _channels(self) -> dict[asyncio.AbstractEventLoop, tuple[grpc.aio.Channel, Any]]:
        """A channel works only on the loop that it was made on, and a client may outlive an `asyncio.run`."""
        return {}

    @property
    def _async_stub(self) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._channels:
            for closed in [it for it in list(self._channels) if it.is_closed()]:
                self._channels.pop(closed, None)
            channel = self._address.channel(grpc.aio)
            self._channels[loop] = channel, _new_stub(channel)
        return self._channels[loop][1]

    async def _call(
        self, name: str, kind: type[Message], arguments: Mapping[str, Any], *, reads: bool, gives: type[Response]
    ) -> Response:
        response: Response = await self._send(name, _requests.build(kind, arguments), reads, arguments["timeout"])
        return response

    async def _send(self, name: str, request: Message, reads: bool, timeout: float | None) -> Any:
        call, attempts = getattr(self._async_stub, name), self._attempts(request, reads, timeout)
        while True:
            try:
                return await call(request, timeout=attempts.time_left(), metadata=self._metadata)
            except grpc.RpcError as failure:
                error = _errors.of_failure(failure, self.address)
            await asyncio.sleep(attempts.pause_after(error))

    async def close(self) -> None:
        """Ends the calls under way on this loop, and stops the daemon if `local` started it."""
        if opened := self._channels.pop(asyncio.get_running_loop(), None):
            await opened[0].close(None)
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
