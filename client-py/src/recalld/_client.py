"""The two clients. All of their methods but `bulk_ingest` and `backup` are generated."""

import asyncio
import os
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from recalld._backup import Download
from recalld._bulk import Import, OnStored
from recalld._duplex import Duplex, each
from recalld._errors import RecalldError
from recalld.v1.async_calls import AsyncCalls
from recalld.v1.calls import Calls


class Client(Calls):
    """A connection to a daemon, which threads can share."""

    def bulk_ingest(
        self, batches: Iterable[Mapping[str, Any]], *, on_stored: OnStored | None = None, timeout: float | None = None
    ) -> int:
        """Stores each batch, which is a mapping of the arguments of `ingest`, and gives their number.

        A refused batch does not stop the rest: `BulkIngestError` names them all at the end.

        Args:
            on_stored: Is given each batch's position and response, once it is durable.
            timeout: The seconds that the whole import may take. The default is no limit.
        """
        duplex = Duplex(self, "BulkIngest", timeout)
        job, responses = Import(duplex, on_stored), duplex.responses()
        try:
            for batch in batches:
                if job.offer(batch):
                    job.record(next(responses))
            duplex.send(None)
            for response in responses:
                job.record(response)
        except RecalldError as error:
            return job.conclude(broken_by=error)
        finally:
            duplex.cancel()
        return job.conclude()

    def backup(self, path: str | os.PathLike[str], *, timeout: float | None = None) -> int:
        """Writes a backup of every tenant, for `recalld restore`, and gives its size in bytes.

        The file is for its owner alone, and replaces any at `path` only once it is whole. If it lacks damaged
        records, it is saved with `.incomplete` after its name, and a `RecalldError` says so.

        Args:
            timeout: The seconds that it may take. The default is no limit.
        """
        return Download(self, timeout).save(path)


class AsyncClient(AsyncCalls):
    """A `Client` for asyncio."""

    async def bulk_ingest(
        self,
        batches: Iterable[Mapping[str, Any]] | AsyncIterable[Mapping[str, Any]],
        *,
        on_stored: OnStored | None = None,
        timeout: float | None = None,
    ) -> int:
        """As `Client.bulk_ingest`, for plain and asynchronous iterators alike."""
        duplex = Duplex(self, "BulkIngest", timeout)
        job, responses = Import(duplex, on_stored), each(duplex.responses())
        try:
            async for batch in each(batches):
                if job.offer(batch):
                    job.record(await anext(responses))
            duplex.send(None)
            async for response in responses:
                job.record(response)
        except RecalldError as error:
            return job.conclude(broken_by=error)
        finally:
            duplex.cancel()
        return job.conclude()

    async def backup(self, path: str | os.PathLike[str], *, timeout: float | None = None) -> int:
        """As `Client.backup`."""
        download = Download(self, timeout)
        try:
            return await asyncio.to_thread(download.save, path)
        finally:
            download.cancel()
