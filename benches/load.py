"""Times the daemon under load, and measures its memory, its idle CPU and its restart. It needs Linux.

    python benches/load.py CASES.jsonl

No query repeats. The callers are sockets that are sent JSON made beforehand, all by one thread, whose share of a core is
printed. Memory is measured after CASES' messages, as many users' if need be, have made 6,000.
"""

import json
import os
import re
import selectors
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import median

from rig import USER, Daemon, Latency, Texts, arguments, resident_mib, seconds_each, serving

STORED = 6000


def cpu_seconds(pid: int) -> float:
    return sum(int(it.read_text().split()[0]) for it in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def request(query: str) -> bytes:
    body = json.dumps({"scope": {"user_id": USER}, "query": query}).encode()
    head = (
        b"POST /v1/recall HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
    )
    return head % len(body) + body


def read_answer(caller: socket.socket) -> None:
    answer = caller.recv(1 << 16)
    head = re.match(rb"HTTP/1.1 200 .*?content-length: (\d+).*?\r\n\r\n", answer, re.DOTALL)
    if not head:
        raise RuntimeError(answer)
    if missing := head.end() + int(head[1]) - len(answer):
        caller.recv(missing, socket.MSG_WAITALL)


def crowd(daemon: Daemon, callers: int, queries: list[str]) -> str:
    """Each caller asks again as soon as it is answered."""
    host, _, port = daemon.address.rpartition(":")
    unsent, sent_at, times = [request(query) for query in queries], dict[socket.socket, float](), list[float]()

    def ask(caller: socket.socket) -> None:
        sent_at[caller] = time.perf_counter()
        caller.sendall(unsent.pop())

    with selectors.DefaultSelector() as sockets:
        cpu, started = time.process_time(), time.perf_counter()
        for _ in range(callers):
            caller = socket.create_connection((host, int(port)))
            sockets.register(caller, selectors.EVENT_READ, caller)
            ask(caller)
        while len(times) < len(queries):
            for ready, _ in sockets.select():
                read_answer(ready.data)
                times.append(time.perf_counter() - sent_at[ready.data])
                if unsent:
                    ask(ready.data)
        wall = time.perf_counter() - started
    return f"{len(times) / wall:.0f} a second, {Latency.of(times)} (callers: {(time.process_time() - cpu) / wall:.0%})"


def during_import(daemon: Daemon, binary: Path, texts: Texts, user: str, queries: Iterator[str]) -> Latency:
    """One caller's Recalls, back to back, while `recalld import` stores more messages for `user`."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for session, messages in texts.sessions:
            print(json.dumps({"id": f"{session} again", "messages": messages}), file=file, flush=True)
        command = [str(binary), "import", "--server", daemon.address, "--user", user, file.name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as importing:
            asked = takewhile(lambda _: importing.poll() is None, queries)
            times = seconds_each(lambda query: daemon.call("recall", query=query), asked)
    if importing.returncode:
        raise RuntimeError("the import failed")
    return Latency.of(times)


def restart_seconds(binary: Path, folder: str, query: str) -> float:
    started = time.perf_counter()
    with serving(binary, data_dir=folder) as daemon:
        daemon.call("recall", query=query)
        return time.perf_counter() - started


def main() -> None:
    args = arguments(__doc__).parse_args()
    texts = Texts(args.cases, args.messages)
    queries = texts.endless_questions()
    print(f"{len(texts.contents)} messages, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        with serving(args.binary, data_dir=folder) as daemon:
            daemon.load(texts)
            alone = seconds_each(lambda query: daemon.call("recall", query=query), islice(queries, 1000))
            print(f"Recall, one caller: {Latency.of(alone)}")
            print(f"Recall, 32 callers: {crowd(daemon, 32, list(islice(queries, 6000)))}")
        restarts = [restart_seconds(args.binary, folder, query) for query in islice(queries, 3)]
        print(f"Restart to the first answer: {median(restarts):.2f} s")

        with serving(args.binary, data_dir=folder) as daemon:
            for whose, user in (("another", "importer"), ("the same", USER)):
                latency = during_import(daemon, args.binary, texts, user, queries)
                print(f"Recall during an import for {whose} user: {latency}")
            others = [f"other-{n}" for n in range(STORED // len(texts.contents) - 3)]
            for user in others:
                daemon.load(texts, user)
            for user, query in zip(cycle([USER, "importer", *others]), islice(queries, 600)):
                daemon.call("recall", user, query=query)
            print(f"Resident after storing and serving {STORED} messages: {resident_mib(daemon.pid):.0f} MiB")
            before = cpu_seconds(daemon.pid)
            time.sleep(5)
            print(f"CPU in five idle seconds: {(cpu_seconds(daemon.pid) - before) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
