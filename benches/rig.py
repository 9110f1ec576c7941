"""What the benchmarks share: their texts, a daemon to time, and a stopwatch.

Each takes CASES in the format of docs/eval.md, and times target/release/recalld. Run nothing else meanwhile.
"""

import argparse
import http.client
import json
import lzma
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, permutations
from pathlib import Path
from statistics import median, quantiles
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
USER = "bench"

Input = TypeVar("Input")
Session = tuple[str, list[dict[str, str]]]


def arguments(description: str | None, messages: int = 1000) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--messages", type=int, default=messages, help="how many make up the user's history")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/recalld")
    return parser


class Texts:
    """The first messages of some cases, all as one user's own turns so that each is judged, and the questions
    that those answer."""

    def __init__(self, path: Path, count: int) -> None:
        with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
            cases = [json.loads(line) for line in lines]
        first = [(case["user_id"], it) for case in cases for it in case["messages"]][:count]
        said, stored = (
            [(f"{user}/{it['session_id']}", it) for user, it in first],
            {(user, it["id"]) for user, it in first},
        )
        self.contents: list[str] = [it["content"] for _, it in said]
        self.sessions: list[Session] = [
            (session, [{"role": "user", "name": it.get("name") or "", "content": it["content"]} for _, it in turns])
            for session, turns in groupby(said, key=lambda turn: turn[0])
        ]
        self.questions: list[str] = list(
            dict.fromkeys(
                it["query"]
                for case in cases
                for it in case["questions"]
                if any((case["user_id"], message) in stored for message in it["evidence"])
            )
        )

    def endless_questions(self) -> Iterator[str]:
        """The first half of one question with the second half of another. They never repeat."""
        pieces = [re.findall(r"[!-~]+ ?|.", question) for question in self.questions[:400]]
        spliced = ("".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in permutations(pieces, 2))
        distinct = list(dict.fromkeys(spliced))
        return iter(random.Random(0).sample(distinct, len(distinct)))


@dataclass
class Latency:
    p50: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Latency":
        return cls(median(seconds) * 1e3, quantiles(seconds, n=100, method="inclusive")[98] * 1e3)

    def __str__(self) -> str:
        return f"p50 {self.p50:.2f} ms, p99 {self.p99:.2f} ms"


def seconds_each(call: Callable[[Input], object], inputs: Iterable[Input]) -> list[float]:
    times = []
    for given in inputs:
        started = time.perf_counter()
        call(given)
        times.append(time.perf_counter() - started)
    return times


def resident_mib(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def post(server: http.client.HTTPConnection, path: str, body: bytes) -> http.client.HTTPResponse:
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    server.request("POST", path, body, headers)
    response = server.getresponse()
    if response.status != 200:
        raise RuntimeError(response.read().decode())
    return response


class Daemon:
    def __init__(self, address: str, pid: int) -> None:
        self.address, self.pid, self.http = address, pid, http.client.HTTPConnection(address)

    def call(self, name: str, user: str = USER, session: str = "", **fields: object) -> Any:
        body = json.dumps({"scope": {"user_id": user, "session_id": session}, **fields})
        return json.load(post(self.http, f"/v1/{name}", body.encode()))

    def load(self, texts: Texts, user: str = USER) -> None:
        for session, messages in texts.sessions:
            self.call("ingest", user, session, messages=messages)

    def metrics(self) -> str:
        self.http.request("GET", "/metrics")
        return self.http.getresponse().read().decode()


@contextmanager
def serving(binary: Path, flags: Sequence[str] = (), data_dir: str | None = None) -> Iterator[Daemon]:
    """A daemon that is ready, on a new data directory unless one is given."""
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as log:
        command = [str(binary), "serve", "--data-dir", data_dir or folder, "--listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                while not (ready := re.search(r"ready address=(\S+) ", said := Path(log.name).read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(said)
                    time.sleep(0.005)
                yield Daemon(ready[1], process.pid)
            finally:
                process.terminate()
