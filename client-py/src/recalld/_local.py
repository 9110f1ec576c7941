"""Starts a daemon that lasts no longer than this process."""

import atexit
import contextlib
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from typing_extensions import Self

from recalld._errors import Code, DaemonDownError

_log = logging.getLogger("recalld.daemon")
_LEVELS = {"ERROR": logging.ERROR, "WARN": logging.WARNING}


class LocalDaemon:
    """`recalld serve` on a free loopback port. Its log goes to the logger `recalld.daemon`."""

    address: str

    def __init__(
        self,
        data_dir: str | os.PathLike[str] | None = None,
        *,
        flags: Sequence[str] = (),
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        """Returns once the daemon is ready. The first start downloads the model.

        Args:
            data_dir: Where the memories are kept. The default is the daemon's own, which lasts across runs.
            flags: More flags of `recalld serve`.
            binary: The program. The default is that of the wheel `recalld-daemon`, or else `recalld` on the PATH.
        """
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_keeper.py"))]
        command += [os.fspath(binary or _binary()), "serve", *flags]
        if data_dir is not None:
            command.append(f"--data-dir={os.path.expanduser(data_dir)}")
        # As variables, these give way to `flags`. The address is read from the log.
        defaults = {"RECALLD_LISTEN": "127.0.0.1:0", "RECALLD_LOG_FORMAT": "json", "RECALLD_LOG_LEVEL": "info"}
        if any(flag.startswith("--log-") for flag in flags):
            raise ValueError("a local daemon's log takes no flags; configure the logger recalld.daemon")
        # In a session of its own, it outlives a Ctrl-C that this process survives.
        self._keeper = subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | defaults, start_new_session=True
        )
        self._owner = os.getpid()
        atexit.register(self.stop)
        try:
            entries = _logged(self._keeper.stderr or ())
            self.address = _await_ready(entries)
        except BaseException:
            self.stop()
            raise
        threading.Thread(target=_drain, args=(entries,), name="recalld-log", daemon=True).start()

    def stop(self) -> None:
        """Returns once the daemon has gone. In a forked child it does nothing."""
        if os.getpid() != self._owner or not self._keeper.stdin or self._keeper.stdin.closed:
            return
        atexit.unregister(self.stop)
        # Closing is not enough while a forked child holds the pipe too.
        with contextlib.suppress(OSError), self._keeper.stdin as pipe:
            pipe.write(b".")
        self._keeper.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _binary() -> str:
    """The wheel's comes first, since a virtual environment that is not activated is not on the PATH."""
    with contextlib.suppress(metadata.PackageNotFoundError):
        for file in metadata.files("recalld-daemon") or ():
            if file.name in ("recalld", "recalld.exe"):
                return str(file.locate())
    if found := shutil.which("recalld"):
        return found
    raise FileNotFoundError("the daemon is missing: pip install the wheel recalld-daemon, or put recalld on the PATH")


def _logged(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        text = line.decode(errors="replace").rstrip()
        entry = json.loads(text) if text.startswith('{"timestamp"') else {"plain": text}
        _log.log(_LEVELS.get(entry.get("level", ""), logging.INFO), "%s", text)
        yield entry


def _await_ready(entries: Iterator[dict[str, Any]]) -> str:
    complaints = []
    for entry in entries:
        if entry.get("message") == "ready":
            return str(entry["address"])
        if "plain" in entry:
            complaints.append(entry["plain"])
    raise DaemonDownError("the daemon did not start: " + "\n".join(complaints), code=Code.UNAVAILABLE)


def _drain(entries: Iterator[object]) -> None:
    for _ in entries:
        pass
