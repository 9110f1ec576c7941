"""Times Ingest with an LLM and without, and in the background.

    python benches/llm.py CASES.jsonl

Messages are sent one at a time, each to every daemon in turn, so that all meet the same noise. The LLM is a stand-in on
loopback that takes its time and finds nothing.
"""

import json
import os
import re
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

from gateway import stand_in
from rig import USER, Latency, Texts, arguments, serving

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


def main() -> None:
    args = arguments(__doc__, messages=500).parse_args()
    turns = [(session, it) for session, messages in Texts(args.cases, args.messages).sessions for it in messages]

    with ExitStack() as stack:
        llm = ["--llm-api", "openai", "--llm-model", "m", "--llm-url", f"http://{stack.enter_context(stand_in(Llm))}"]
        rows = {"No LLM": ([], False), "LLM": (llm, False), "LLM, background": (llm, True)}
        daemons = {label: stack.enter_context(serving(args.binary, flags)) for label, (flags, _) in rows.items()}
        times: dict[str, list[float]] = {label: [] for label in rows}
        for session, turn in turns:
            for label, (_, background) in rows.items():
                time.sleep(PAUSE)
                started = time.perf_counter()
                daemons[label].call("ingest", USER, session, messages=[turn], background=background)
                times[label].append(time.perf_counter() - started)

        print(f"{len(turns)} messages, {os.cpu_count()} cores; Ingest's latency")
        for label, taken in times.items():
            asked = re.findall(r"recalld_llm_requests_total\S+ (\d+)", daemons[label].metrics())
            print(f"{label:17}{Latency.of(taken)}; {sum(map(int, asked))} requests to the LLM")


if __name__ == "__main__":
    main()
