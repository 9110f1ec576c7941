"""Real daemons for the Python tests, from the binary that `cargo build --release` made."""

import contextlib
import os
import re
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

BINARY = Path(os.environ.get("RECALLD_TEST_BINARY", Path(__file__).parent / "target/release/recalld"))

for name in [name for name in os.environ if name.startswith("RECALLD_") and not name.startswith("RECALLD_TEST_")]:
    del os.environ[name]


@dataclass
class Daemon:
    address: str
    data_dir: Path
    log: Path
    process: subprocess.Popen


@contextlib.contextmanager
def serving(folder, flags=(), env=None):
    data_dir, log = folder / "data", folder / "log"
    listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
    with log.open("wb") as output:
        command = [BINARY, "serve", "--data-dir", data_dir, *listen, *flags]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | (env or {}))
    try:
        while not (ready := re.search(r"ready address=(\S+) ", log.read_text(errors="replace"))):
            assert process.poll() is None, log.read_text(errors="replace")
            time.sleep(0.01)
        yield Daemon(ready[1], data_dir, log, process)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def binary():
    return BINARY


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """The daemon that tests share, each as its own `user`."""
    with serving(tmp_path_factory.mktemp("daemon")) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def start_daemon(tmp_path_factory):
    """Starts daemons with flags of the test's own, which last until its module ends."""
    with contextlib.ExitStack() as daemons:
        yield lambda *flags, env=None, folder=None: daemons.enter_context(
            serving(folder or tmp_path_factory.mktemp("daemon"), flags, env)
        )


@pytest.fixture
def user():
    return f"user-{uuid.uuid4()}"
