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
        target, size, missing = Path(path), 0, 0
        try:
            descriptor, partial = tempfile.mkstemp(".partial", f"{target.name}.", target.parent)
            try:
                with open(descriptor, "wb") as file:
                    for part in self._call:
                        size += file.write(part.data)
                        missing += part.missing_records
                    file.flush()
                    os.fsync(descriptor)
                # It must not replace a backup that may have what it lacks.
                Path(partial).replace(f"{target}.incomplete" if missing else target)
            finally:
                Path(partial).unlink(missing_ok=True)
        except grpc.RpcError as failure:
            raise _errors.of_failure(failure, self._address) from None
        finally:
            self.cancel()
        if missing:
            problem = f"the backup lacks {missing} of the store's records, which are damaged"
            where = f"it is saved as {target}.incomplete"
            raise _errors.of_code(_errors.Code.DATA_LOSS, f"{problem}; {where}", "ERROR_REASON_STORE_DAMAGED")
        return size

    def cancel(self) -> None:
        self._call.cancel()
