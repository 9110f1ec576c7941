"""Real daemons for the Python tests, from the binary that `cargo build --release` made, and a stand-in LLM."""

import contextlib
import json
import os
import re
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parent
BINARY = Path(os.environ.get("RECALLD_TEST_BINARY", ROOT / "target/release/recalld")).absolute()

for name in [name for name in os.environ if name.startswith("RECALLD_") and not name.startswith("RECALLD_TEST_")]:
    del os.environ[name]
os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}


def pytest_addoption(parser):
    parser.addoption("--markdown", action="append", metavar="FILE", help="the pages whose snippets are run")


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


class Parrot(BaseHTTPRequestHandler):
    """OpenAI's chat API, by a model that repeats the last turn."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = request["messages"][-1]["content"]

        def answer(kind, **choice):
            head = {"id": "chatcmpl-1", "object": kind, "created": 0, "model": request["model"]}
            return json.dumps(head | {"choices": [{"index": 0, "finish_reason": None} | choice]})

        if request.get("stream"):
            chunks = [answer("chat.completion.chunk", delta={"content": word}) for word in re.findall(r"\S+\s*", text)]
            chunks += [answer("chat.completion.chunk", delta={}, finish_reason="stop"), "[DONE]"]
            kind, body = "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks)
        else:
            reply = {"role": "assistant", "content": text, "refusal": None}
            kind, body = "application/json", answer("chat.completion", message=reply, finish_reason="stop")
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def parrot():
    """The variables that point OpenAI's SDK at a `Parrot`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Parrot) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "OPENAI_API_KEY": "unused"}
        server.shutdown()


@pytest.fixture
def checkout_env(tmp_path):
    """The environment in which a program finds this checkout's Python client, and its daemon as `recalld`."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/recalld").symlink_to(BINARY)
    return os.environ | {
        "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "client-py/src"),
        "RECALLD_DATA_DIR": str(tmp_path / "data"),
    }


@pytest.fixture(scope="session")
def node_app(tmp_path_factory):
    """A folder outside the checkout, with the npm tarball installed."""
    package, app = ROOT / "client-ts", tmp_path_factory.mktemp("node-app")
    npm = ["npm", "--no-audit", "--no-fund", "--loglevel=error"]
    if not (package / "node_modules").exists():
        subprocess.run([*npm, "ci"], cwd=package, check=True)
    subprocess.run([*npm, "pack", "--pack-destination", app], cwd=package, check=True)
    subprocess.run([*npm, "install", "--prefix", app, *app.glob("*.tgz")], cwd=app, check=True)
    return app
