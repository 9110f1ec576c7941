"""Recall while text is being written."""

import asyncio
import contextlib
import queue
import threading
import weakref
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from typing_extensions import Self

from recalld import _requests, v1
from recalld._connection import Settings
from recalld._duplex import Duplex, each
from recalld._errors import RecalldError

Token = TypeVar("Token")
Event: TypeAlias = v1.Push | v1.Withdrawal
# A stream's last entry is `None`, or the error that ended it.
_Entry: TypeAlias = Event | RecalldError | None
OnError: TypeAlias = Callable[[RecalldError], object]


class _Stream:
    def __init__(
        self,
        client: Settings,
        arguments: Mapping[str, Any],
        inbox: queue.SimpleQueue[_Entry] | asyncio.Queue[_Entry],
        deliver: Callable[[_Entry], object],
    ) -> None:
        opening = v1.RecallStreamRequest(open=_requests.build(v1.StreamOptions, arguments))
        self._duplex, self._inbox = Duplex(client, "RecallStream", arguments["timeout"]), inbox
        self._is_open, self._has_ended = True, False
        self._duplex.send(opening)
        # The thread does not hold the stream, so one that is dropped unclosed is collected, and its call ended.
        threading.Thread(target=_read, args=(self._duplex, deliver), name="recalld-stream", daemon=True).start()
        weakref.finalize(self, self._duplex.cancel)

    @property
    def is_finished(self) -> bool:
        """Whether `finish` or `close` was called, after which it takes no more text."""
        return not self._is_open

    def send(self, text: str) -> None:
        """Adds text, such as a model's next token. It never waits."""
        self._step(v1.RecallStreamRequest(text=text))

    def draft(self, text: str) -> None:
        """Replaces all the text so far, as a user's typing does. It never waits."""
        self._step(v1.RecallStreamRequest(draft=text))

    def finish(self) -> None:
        """Says that no more text will come. The daemon pushes what it still finds, and ends the stream."""
        self._is_open = False
        self._duplex.send(None)

    def close(self) -> None:
        """Ends the stream at once."""
        self._is_open, self._has_ended = False, True
        self._duplex.cancel()

    def poll(self) -> Iterator[Event]:
        """The events that have come, without waiting for more. It raises the error that ended the stream, once."""
        while not self._has_ended and not self._inbox.empty():
            if (event := self._take(self._inbox.get_nowait())) is not None:
                yield event

    def _step(self, step: v1.RecallStreamRequest) -> None:
        if not self._is_open:
            raise ValueError("the stream takes no more text; open another with recall_stream")
        if not self._has_ended:
            self._duplex.send(step)

    def _take(self, entry: _Entry) -> Event | None:
        if self._has_ended:
            return None
        self._has_ended = entry is None or isinstance(entry, RecalldError)
        if isinstance(entry, RecalldError):
            raise entry
        return entry

    def _pass_on(
        self, token: Token, text: Callable[[Token], str | None] | None, on_error: OnError | None
    ) -> Iterator[Token | Event]:
        words = text(token) if text else token
        if not isinstance(words, str | None):
            raise TypeError(f"a token is a {type(words).__name__}; pass text=, a function that gives its text")
        if words:
            self.send(words)
        yield token
        try:
            yield from self.poll()
        except RecalldError as error:
            _report(error, on_error)


class RecallStream(_Stream):
    """An open RecallStream call. Iterating waits for each event, until the stream ends."""

    def __init__(self, client: Settings, arguments: Mapping[str, Any]) -> None:
        self._events = queue.SimpleQueue[_Entry]()
        super().__init__(client, arguments, self._events, self._events.put)

    def __iter__(self) -> Iterator[Event]:
        while not self._has_ended:
            if (event := self._take(self._events.get())) is not None:
                yield event

    def wrap(
        self,
        tokens: Iterable[Token],
        *,
        text: Callable[[Token], str | None] | None = None,
        on_error: OnError | None = None,
    ) -> Iterator[Token | Event]:
        """Gives each token as it comes, and between tokens each `Push` and `Withdrawal`.

        When the tokens run out it finishes the stream. Leave the loop earlier, and the stream can wrap another source.

        Args:
            text: Gives a token's text, if tokens are not strings.
            on_error: Is given the error if recall fails, and the tokens go on. The default is to raise it.
        """
        for token in tokens:
            yield from self._pass_on(token, text, on_error)
        self.finish()
        try:
            yield from self
        except RecalldError as error:
            _report(error, on_error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncRecallStream(_Stream):
    """A `RecallStream` for asyncio."""

    def __init__(self, client: Settings, arguments: Mapping[str, Any]) -> None:
        loop, events = asyncio.get_running_loop(), asyncio.Queue[_Entry]()

        def deliver(entry: _Entry) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(events.put_nowait, entry)

        self._events = events
        super().__init__(client, arguments, events, deliver)

    async def __aiter__(self) -> AsyncIterator[Event]:
        while not self._has_ended:
            if (event := self._take(await self._events.get())) is not None:
                yield event

    async def wrap(
        self,
        tokens: Iterable[Token] | AsyncIterable[Token],
        *,
        text: Callable[[Token], str | None] | None = None,
        on_error: OnError | None = None,
    ) -> AsyncIterator[Token | Event]:
        """As `RecallStream.wrap`, for plain and asynchronous iterators alike."""
        async for token in each(tokens):
            for entry in self._pass_on(token, text, on_error):
                yield entry
        self.finish()
        try:
            async for event in self:
                yield event
        except RecalldError as error:
            _report(error, on_error)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _read(duplex: Duplex, deliver: Callable[[_Entry], object]) -> None:
    try:
        for response in duplex.responses():
            if kind := response.WhichOneof("event"):
                deliver(getattr(response, kind))
    except RecalldError as error:
        deliver(error)
    finally:
        deliver(None)


def _report(error: RecalldError, on_error: OnError | None) -> None:
    if on_error is None:
        raise error
    on_error(error)
