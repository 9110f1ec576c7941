"""Times what the gateway adds to the first token, against calling the upstream directly. Run nothing else meanwhile.

    cargo build --release
    python benches/gateway.py CASES.jsonl

CASES is in the format of docs/eval.md. Its first 1,000 messages become one user's history, and its distinct questions
are the queries, so that none repeats. Each is a streamed chat completion, to an upstream on loopback that answers at
once. Every exchange is stored, so the history grows as it would in use.
"""

import argparse
import http.client
import json
import lzma
import multiprocessing
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path
from statistics import median, quantiles
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
USER = "bench"
# Far less than a person takes to read a reply, and enough to store it.
PAUSE = 0.05
EVENTS = [
    b'data: {"choices":[{"index":0,"delta":{"role":"assistant","content":"I cannot say."}}]}\n\n',
    b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n',
    b"",
]


class Upstream(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
        for event in EVENTS:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))


def answer(listener: socket.socket, handler: type[BaseHTTPRequestHandler]) -> None:
    server = ThreadingHTTPServer(listener.getsockname(), handler, bind_and_activate=False)
    server.socket = listener
    server.serve_forever()


@contextmanager
def stand_in(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    """The address of a server in a process of its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        multiprocessing.Process(target=answer, args=[listener, handler], daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def serving(binary: Path, flags: Sequence[str]) -> Iterator[http.client.HTTPConnection]:
    """A connection to a new daemon."""
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as log:
        command = [str(binary), "serve", "--data-dir", folder, "--listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                while not (ready := re.search(r"ready address=(\S+) ", said := Path(log.name).read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(said)
                    time.sleep(PAUSE)
                yield http.client.HTTPConnection(ready[1])
            finally:
                process.terminate()


def post(server: http.client.HTTPConnection, path: str, body: bytes) -> http.client.HTTPResponse:
    server.request("POST", path, body, {"content-type": "application/json"})
    response = server.getresponse()
    if response.status != 200:
        raise RuntimeError(response.read().decode())
    return response


def first_token_ms(server: http.client.HTTPConnection, query: str, user: str | None, pause: float) -> float:
    body = json.dumps({"model": "m", "stream": True, "user": user, "messages": [{"role": "user", "content": query}]})
    time.sleep(pause)
    started = time.perf_counter()
    response = post(server, "/v1/chat/completions", body.encode())
    response.read(len(EVENTS[0]))
    elapsed = time.perf_counter() - started
    response.read()
    return elapsed * 1e3


def load(daemon: http.client.HTTPConnection, cases: Sequence[Any], count: int) -> int:
    messages = [(f"{case['user_id']}/{it['session_id']}", it) for case in cases for it in case["messages"]][:count]
    for session, turns in groupby(messages, key=lambda message: message[0]):
        new = [{"role": "user", "name": it.get("name"), "content": it["content"]} for _, it in turns]
        request = {"scope": {"user_id": USER, "session_id": session}, "messages": new}
        post(daemon, "/v1/ingest", json.dumps(request).encode()).read()
    return len(messages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=200, help="for each row")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/recalld")
    args = parser.parse_args()
    with lzma.open(args.cases) if args.cases.suffix == ".xz" else args.cases.open("rb") as lines:
        cases = [json.loads(line) for line in lines]
    queries = list(dict.fromkeys(question["query"] for case in cases for question in case["questions"]))
    rows = [("No user", None, PAUSE), ("With memory", USER, PAUSE), ("With memory, straight after a reply", USER, 0)]

    with stand_in(Upstream) as address, serving(args.binary, ["--upstream", f"http://{address}"]) as daemon:
        upstream = http.client.HTTPConnection(address)
        print(f"{load(daemon, cases, args.messages)} messages, {os.cpu_count()} cores; times to the first token in ms")
        first_token_ms(daemon, "Warm up.", USER, 0)
        for n, (label, user, pause) in enumerate(rows):
            asked = queries[n :: len(rows)][: args.queries]
            pairs = [[first_token_ms(server, query, user, pause) for server in (upstream, daemon)] for query in asked]
            direct, through = zip(*pairs, strict=True)
            p99 = quantiles(through, n=100, method="inclusive")[98]
            print(
                f"{label:37}{len(asked)} queries: added p50 {median(through) - median(direct):.2f}"
                f" (direct p50 {median(direct):.2f}; through the gateway p50 {median(through):.2f}, p99 {p99:.2f})"
            )
        daemon.request("GET", "/metrics")
        metrics = daemon.getresponse().read().decode()
        print(*re.findall(r"(?m)^recalld_gateway_(?:requests|ingests)_total.*", metrics), sep="\n")


if __name__ == "__main__":
    main()
