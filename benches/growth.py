"""Checks that the daemon's cost grows no faster than its input, and that input past a limit is refused cheaply.

    python benches/growth.py [--binary target/release/recalld] [--scale 1] [--only PATTERN]

Each shape of request is sent at one size and at ten times that. CPU time and peak memory are the daemon's own, from
/proc, so it needs Linux and not a quiet machine. The daemon runs under a cap on its data. It exits 1 on any failure.
"""

import argparse
import http.client
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20
# RLIMIT_DATA counts threads' stacks and untouched pages too.
MEMORY_CAP = 1024 * MIB
# Ten times the input may cost this many times as much. The square would be a hundred.
MOST_GROWTH = 20
# Less than this is noise, and counts as this much.
LEAST_SECONDS, LEAST_BYTES = 0.01, 4 * MIB
REFUSAL_SECONDS, REFUSAL_BYTES = 1.0, 256 * MIB

Fields = dict[str, object]
Request = tuple[str, Fields | str]

THINGS = ["bees", "cellos", "kayaks", "orchids", "maps", "stamps", "lentils", "trams", "sonnets", "kites", "clocks"]
FRAMES = ["I collect {} from {}.", "My friend {1} sells {0}.", "Last week I saw {} in {}.", "I never buy {} in {}."]


def name(number: int) -> str:
    return "".join(random.Random(number).choices("bdfgklmnprstvzaeiouaeiou", k=8)).title()


def sentence(number: int) -> str:
    return FRAMES[number % len(FRAMES)].format(THINGS[number % len(THINGS)], name(number))


def prose(size: int) -> str:
    return " ".join(sentence(number) for number in range(size // 30))


def repeated(piece: str) -> Callable[[int], str]:
    return lambda size: piece * (size // len(piece.encode()))


TEXTS: dict[str, Callable[[int], str]] = {
    "prose": prose,
    "no punctuation": lambda size: prose(size).replace(".", ""),
    "no spaces": lambda size: prose(size).replace(" ", ""),
    "one word": repeated("a"),
    "Chinese, no punctuation": repeated("我昨天在杭州买了咖啡但是不喜欢喝茶"),
    "clauses": repeated("I like tea and I live in Graz but "),
    "dates": repeated("last May to next Friday, "),
    "digits": repeated("4111 "),
    "labels of secrets": repeated("password: token="),
    "initials": repeated("A. "),
    "brackets and quotes": repeated("(\"'["),
    "white space": lambda size: "I like tea." + " " * size + "Yes.",
    "combining marks": lambda size: "I like te" + "\u0301\u0323" * (size // 4),
}


def said(content: object, role: str = "user") -> Fields:
    return {"role": role, "content": content}


def nested(depth: int) -> str:
    return '{"a":' * depth + "1" + "}" * depth


def tool_call(arguments: str) -> Request:
    block = f'{{"type": "tool_use", "id": "1", "name": "f", "input": {arguments}}}'
    return "ingest", f'"messages": [{{"role": "assistant", "content": [{block}]}}]'


def shapes(scale: float) -> Iterator[tuple[str, Request, Request]]:
    """Each shape's name, with its request at the usual size and at ten times that."""

    def pair(label: str, usual: int, make: Callable[[int], Request]) -> tuple[str, Request, Request]:
        size = max(1, int(usual * scale))
        return f"{label}: {size:,}", make(size), make(10 * size)

    def of_text(kind: str, text: Callable[[int], str]) -> Iterator[tuple[str, Request, Request]]:
        yield pair(f"message, {kind}", 10_000, lambda n: ("ingest", {"messages": [said(text(n))]}))
        yield pair(f"query, {kind}", 100_000, lambda n: ("recall", {"query": text(n)}))
        yield pair(f"reply, {kind}", 10_000, lambda n: ("check_reply", {"reply": text(n)}))

    for kind, text in TEXTS.items():
        yield from of_text(kind, text)
    yield pair("messages", 100, lambda n: ("ingest", {"messages": [said(sentence(i)) for i in range(n)]}))
    yield pair("equal messages", 100, lambda n: ("ingest", {"messages": [said("I live in Graz.")] * n}))
    yield pair("moves", 100, lambda n: ("ingest", {"messages": [said(f"I live in {name(i)}.") for i in range(n)]}))
    yield pair("memories", 100, lambda n: ("ingest", {"memories": [{"content": sentence(i)} for i in range(n)]}))
    yield pair("turns of a query", 100, lambda n: ("recall", {"messages": [said(sentence(i)) for i in range(n)]}))
    yield pair("blocks", 300, lambda n: ("ingest", {"messages": [said([{"type": "text", "text": "Hi."}] * n, "tool")]}))
    yield pair("JSON, depth", 10, lambda n: tool_call(nested(min(n, 100))))
    yield pair("JSON, deep values", 10, lambda n: tool_call(f"[{','.join([nested(100)] * n)}]"))


def excesses() -> Iterator[tuple[str, Request]]:
    """A request just past each limit in docs/api.md, and some that are as far past one as a request can be."""
    memory: Fields = {"content": "a"}
    yield "request", ("ingest", {"messages": [said("a" * 3_900_000)] * 9})
    yield "message", ("ingest", {"messages": [said("a " * 2_000_001)]})
    yield "message, far", ("ingest", {"messages": [said("password: a. " * 2_400_000)]})
    yield "message, as blocks", ("ingest", {"messages": [said([{"type": "text", "text": "abcde"}] * 900_000)]})
    yield "query", ("recall", {"query": "a " * 2_000_001})
    yield "memory", ("ingest", {"memories": [{"content": "a" * (16 * 1024 + 1)}]})
    yield "messages", ("ingest", {"messages": [said("a")] * 10_001})
    yield "messages, far", ("ingest", f'"messages": [{",".join(["{}"] * 10_000_000)}]')
    yield "memories", ("ingest", {"memories": [memory] * 10_001})
    yield "memories, far", ("ingest", f'"memories": [{",".join(["{}"] * 10_000_000)}]')
    yield "ids", ("forget", {"ids": ["a"] * 10_001})
    yield "ids, far", ("forget", {"ids": [""] * 8_000_000})
    yield "id", ("ingest", {"messages": [said("a") | {"id": "a" * 513}]})
    yield "metadata entries", ("ingest", {"memories": [memory | {"metadata": {str(n): "" for n in range(65)}}]})
    yield "metadata, far", ("ingest", {"memories": [memory | {"metadata": {str(n): "" for n in range(2_000_000)}}]})
    yield "metadata bytes", ("ingest", {"memories": [memory | {"metadata": {"a": "a" * 16 * 1024}}]})
    yield "hits", ("recall", {"query": "a", "limit": 201})
    yield "page", ("list", {"page_size": 1001})
    yield "JSON depth", tool_call(nested(1_000_000))


@dataclass
class Cost:
    status: int
    seconds: float
    bytes: int


@dataclass
class Daemon:
    address: str
    pid: int
    users: int = 0

    def memory(self, line: str) -> int:
        return int(re.findall(rf"{line}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) * 1024

    def post(self, call: str, fields: Fields | str) -> int:
        rest = fields if isinstance(fields, str) else json.dumps(fields, ensure_ascii=False)[1:-1]
        connection = http.client.HTTPConnection(self.address)
        connection.request("POST", f"/v1/{call}", f'{{"scope": {{"user_id": "{self.users}"}}, {rest}}}'.encode())
        response = connection.getresponse()
        response.read()
        connection.close()
        return response.status

    def cost(self, request: Request) -> Cost:
        """Of one request by a new user who has a little history."""
        self.users += 1
        self.post("ingest", {"messages": [said(sentence(number)) for number in range(4)]})
        # Linux's id for another process's CPU clock.
        clock = (~self.pid << 3) | 2
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        held, started = self.memory("VmRSS"), time.clock_gettime(clock)
        status = self.post(*request)
        return Cost(status, time.clock_gettime(clock) - started, self.memory("VmHWM") - held)


@contextmanager
def serving(binary: Path) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        command = [str(binary), "serve", "--listen", "127.0.0.1:0", "--data-dir", f"{folder}/data"]
        # glibc then returns large blocks at once, so that one request's peak does not hide the next's.
        process = subprocess.Popen(["env", "MALLOC_MMAP_THRESHOLD_=65536", *command], stderr=output)
        try:
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
            while not (ready := re.search(r"ready address=(\S+) ", log.read_text())):
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            daemon = Daemon(ready[1], process.pid)
            # Word lists and patterns are built on first use.
            daemon.post("ingest", {"messages": [said("我昨天去了杭州。My password is x.")]})
            daemon.post("recall", {"query": "我昨天去了哪里？"})
            daemon.post("check_reply", {"reply": "You told me that you keep bees."})
            yield daemon
        finally:
            process.kill()
            process.wait()


def check_growth(daemon: Daemon, label: str, usual: Request, tenfold: Request) -> bool:
    small, large = daemon.cost(usual), daemon.cost(tenfold)
    cpu, memory = large.seconds / max(small.seconds, LEAST_SECONDS), large.bytes / max(small.bytes, LEAST_BYTES)
    passed = small.status == large.status == 200 and max(cpu, memory) <= MOST_GROWTH
    print(
        f"{label:<44}{small.seconds:7.3f} s {large.seconds:7.3f} s {cpu:5.1f}x"
        f"{small.bytes / MIB:7.1f} MiB {large.bytes / MIB:6.1f} MiB {memory:5.1f}x",
        "" if passed else f"FAILED (HTTP {small.status}, {large.status})",
        flush=True,
    )
    return passed


def check_refusal(binary: Path, label: str, request: Request) -> bool:
    with serving(binary) as daemon:
        try:
            cost = daemon.cost(request)
        except OSError as error:
            print(f"past the limit: {label:<28}FAILED ({error})", flush=True)
            return False
    passed = cost.status == 400 and cost.seconds <= REFUSAL_SECONDS and cost.bytes <= REFUSAL_BYTES
    verdict = "" if passed else f"FAILED (HTTP {cost.status})"
    print(f"past the limit: {label:<28}{cost.seconds:7.3f} s {cost.bytes / MIB:6.1f} MiB", verdict, flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/recalld")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    parser.add_argument("--only", default="", metavar="PATTERN", help="runs the lines whose names match")
    flags = parser.parse_args()
    with serving(flags.binary) as daemon:
        passed = [check_growth(daemon, *shape) for shape in shapes(flags.scale) if re.search(flags.only, shape[0])]
    chosen = (excess for excess in excesses() if re.search(flags.only, f"past the limit: {excess[0]}"))
    passed += [check_refusal(flags.binary, *excess) for excess in chosen]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
