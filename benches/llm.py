"""Times Ingest with an LLM and without, and in the background. Run nothing else meanwhile.

    cargo build --release
    python benches/llm.py CASES.jsonl

CASES is in the format of docs/eval.md. Its first messages are sent one at a time, each to every daemon in turn, so
that all meet the same noise. The LLM is a stand-in on loopback that takes its time and finds nothing.
"""

import argparse
import http.client
import json
import lzma
import os
import re
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from statistics import median, quantiles

from gateway import ROOT, post, serving, stand_in

THINKING = 0.2
# Lets each daemon finish its own work before the next is timed.
PAUSE = 0.02


class Llm(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        time.sleep(THINKING)
        message = {"content": json.dumps({"memories": [], "verdicts": [], "lines": []})}
        answer = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + answer.encode())


def ingest_ms(daemon: http.client.HTTPConnection, request: object) -> float:
    body = json.dumps(request).encode()
    time.sleep(PAUSE)
    started = time.perf_counter()
    post(daemon, "/v1/ingest", body).read()
    return (time.perf_counter() - started) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--messages", type=int, default=500)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/recalld")
    args = parser.parse_args()
    with lzma.open(args.cases) if args.cases.suffix == ".xz" else args.cases.open("rb") as lines:
        turns = [turn for line in lines for turn in json.loads(line)["messages"]][: args.messages]

    with ExitStack() as stack:
        llm = ["--llm-api", "openai", "--llm-model", "m", "--llm-url", f"http://{stack.enter_context(stand_in(Llm))}"]
        rows = {"No LLM": ([], False), "LLM": (llm, False), "LLM, background": (llm, True)}
        daemons = {label: stack.enter_context(serving(args.binary, flags)) for label, (flags, _) in rows.items()}
        times: dict[str, list[float]] = {label: [] for label in rows}
        for turn in turns:
            scope = {"user_id": "bench", "session_id": turn["session_id"]}
            request = {"scope": scope, "messages": [{"role": "user", "content": turn["content"]}]}
            for label, (_, background) in rows.items():
                times[label].append(ingest_ms(daemons[label], request | {"background": background}))

        print(f"{len(turns)} messages, {os.cpu_count()} cores; Ingest's latency in ms")
        for label, taken in times.items():
            daemons[label].request("GET", "/metrics")
            asked = re.findall(r"recalld_llm_requests_total\S+ (\d+)", daemons[label].getresponse().read().decode())
            p99 = quantiles(taken, n=100, method="inclusive")[98]
            print(f"{label:17}p50 {median(taken):.2f}, p99 {p99:.2f}; {sum(map(int, asked))} requests to the LLM")


if __name__ == "__main__":
    main()
