"""Saves the stream of a Backup call as a file."""

import math
import os
import tempfile
from pathlib import Path

import grpc

from recalld import _errors, v1
from recalld._connection import Settings


class Download:
    def __init__(self, client: Settings, timeout: float | None) -> None:
        limit = None if timeout == math.inf else timeout
        self._call = client._stub.Backup(v1.BackupRequest(), timeout=limit, metadata=client._metadata)
        self._address = client.address

    def save(self, path: str | os.PathLike[str]) -> int:
        target = Path(path)
        try:
            descriptor, partial = tempfile.mkstemp(".partial", f"{target.name}.", target.parent)
            try:
                with open(descriptor, "wb") as file:
                    size = sum(file.write(part.data) for part in self._call)
                    file.flush()
                    os.fsync(descriptor)
                Path(partial).replace(target)
            finally:
                Path(partial).unlink(missing_ok=True)
        except grpc.RpcError as failure:
            raise _errors.of_failure(failure, self._address) from None
        finally:
            self.cancel()
        return size

    def cancel(self) -> None:
        self._call.cancel()
