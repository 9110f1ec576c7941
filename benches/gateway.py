"""Times what the gateway adds to the first token, against calling the upstream directly.

    python benches/gateway.py CASES.jsonl

The first 1,000 messages become one user's history. Each distinct question is then a streamed chat completion, to an
upstream on loopback that answers at once. Every exchange is stored, so the history grows as it would in use.
"""

import http.client
import json
import multiprocessing
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import USER, Latency, Texts, arguments, post, serving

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


def first_token(server: http.client.HTTPConnection, query: str, user: str | None, pause: float) -> float:
    body = json.dumps({"model": "m", "stream": True, "user": user, "messages": [{"role": "user", "content": query}]})
    time.sleep(pause)
    started = time.perf_counter()
    response = post(server, "/v1/chat/completions", body.encode())
    response.read(len(EVENTS[0]))
    elapsed = time.perf_counter() - started
    response.read()
    return elapsed


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--queries", type=int, default=200, help="for each row")
    args = parser.parse_args()
    texts = Texts(args.cases, args.messages)
    rows = [("No user", None, PAUSE), ("With memory", USER, PAUSE), ("With memory, straight after a reply", USER, 0)]

    with stand_in(Upstream) as address, serving(args.binary, ["--upstream", f"http://{address}"]) as daemon:
        servers = http.client.HTTPConnection(address), daemon.http
        daemon.load(texts)
        print(f"{len(texts.contents)} messages, {os.cpu_count()} cores; times to the first token")
        first_token(daemon.http, "Warm up.", USER, 0)
        for n, (label, user, pause) in enumerate(rows):
            asked = texts.questions[n :: len(rows)][: args.queries]
            pairs = [[first_token(server, query, user, pause) for server in servers] for query in asked]
            direct, through = map(Latency.of, zip(*pairs, strict=True))
            print(f"{label:37}added p50 {through.p50 - direct.p50:.2f} ms (direct {direct}; through it {through})")
        print(*re.findall(r"(?m)^recalld_gateway_(?:requests|ingests)_total.*", daemon.metrics()), sep="\n")


if __name__ == "__main__":
    main()
