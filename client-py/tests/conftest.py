import asyncio
import inspect
import socket

import pytest

from recalld import AsyncClient, AsyncListing, AsyncRecallStream, Client


class Blocking:
    """Makes an asynchronous object look like its plain twin, so that one test drives both."""

    def __init__(self, inner, runner):
        self.inner, self.runner = inner, runner

    def __getattr__(self, name):
        found = getattr(self.inner, name)
        if not callable(found):
            return found

        async def call(*args, **kwargs):
            await asyncio.sleep(0)
            result = found(*args, **kwargs)
            return await result if inspect.isawaitable(result) else result

        def blocking(*args, **kwargs):
            result = self.runner.run(call(*args, **kwargs))
            is_async = inspect.isasyncgen(result) or isinstance(result, AsyncListing | AsyncRecallStream)
            return Blocking(result, self.runner) if is_async else result

        return blocking

    def __iter__(self):
        async def step():
            return await anext(entries, self)

        entries = aiter(self.inner)
        return iter(lambda: self.runner.run(step()), self)


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes clients, first plain ones and then asynchronous ones."""
    clients = []
    with asyncio.Runner() as runner:

        def connect(*args, **kwargs):
            is_plain = request.param == "sync"
            clients.append(Client(*args, **kwargs) if is_plain else Blocking(AsyncClient(*args, **kwargs), runner))
            return clients[-1]

        yield connect
        for client in clients:
            client.close()


@pytest.fixture
def memory(connect, daemon):
    return connect(daemon.address)


@pytest.fixture
def nobody():
    """An address that refuses connections. It is bound, so that no other program can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
