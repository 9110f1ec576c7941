"""Iterators over the calls that answer a page at a time."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from copy import copy
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from recalld import _requests
from recalld._connection import AsyncConnection, Connection

Item = TypeVar("Item")
Page = TypeVar("Page")


class _Pages:
    def __init__(
        self,
        client: Connection | AsyncConnection,
        name: str,
        kind: type[Message],
        arguments: Mapping[str, Any],
        *,
        reads: bool,
        items: str,
    ) -> None:
        self._first: Any = _requests.build(kind, arguments)
        timeout = arguments["timeout"]
        self._fetch: Callable[[Message], Any] = lambda request: client._send(name, request, reads, timeout)
        self._items = items


class Listing(_Pages, Generic[Item, Page]):
    """Every item of a listing. Each iteration starts anew, and fetches pages as it needs them."""

    def __iter__(self) -> Iterator[Item]:
        for page in self.pages():
            yield from getattr(page, self._items)

    def pages(self) -> Iterator[Page]:
        """The responses themselves. A page's `next_page_token` resumes the listing, as `page_token`."""
        request = copy(self._first)
        while True:
            page = self._fetch(request)
            yield page
            request.page_token = page.next_page_token
            if not request.page_token:
                return


class AsyncListing(_Pages, Generic[Item, Page]):
    """A `Listing` for `async for`."""

    async def __aiter__(self) -> AsyncIterator[Item]:
        async for page in self.pages():
            for item in getattr(page, self._items):
                yield item

    async def pages(self) -> AsyncIterator[Page]:
        """The responses themselves. A page's `next_page_token` resumes the listing, as `page_token`."""
        request = copy(self._first)
        while True:
            page = await self._fetch(request)
            yield page
            request.page_token = page.next_page_token
            if not request.page_token:
                return
