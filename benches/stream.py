"""Times streaming recall, from sending the token that ends a phrase to receiving its push. Run nothing else meanwhile.

    pip install ./client-py
    python benches/stream.py [--binary target/release/recalld]

Each stream has a user of its own, with stored turns and a memory on each of several topics. It writes sentences that
seldom repeat, and now and then one that bears on a memory. A push says which step its search had seen. It is timed from
the start of the phrase's last token or from that step, whichever is earlier, so a search that fell behind counts in
full.

grpcio spends about a tenth of a millisecond on each token, which at this rate would take much of a core from the daemon. So
each stream is a socket that is sent HTTP/2 frames made beforehand, all by one thread, whose CPU time is printed.
"""

import argparse
import os
import random
import re
import selectors
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from recalld import Client, LocalDaemon, v1

TOPICS = {
    "I am allergic to peanuts.": "you might be allergic to peanuts",
    "My sister lives in Lisbon.": "your sister lives in Lisbon",
    "I play the oboe in an orchestra.": "you play the oboe in an orchestra",
    "My dog is a beagle called Biscuit.": "your dog is a beagle called Biscuit",
    "I work night shifts as a nurse.": "you work night shifts as a nurse",
    "I drive an electric Volvo.": "you drive an electric Volvo",
    "I keep bees on my roof.": "you keep bees on your roof",
    "I am learning Japanese.": "you are learning Japanese",
}
STORED = (
    "The invoice|The contract|The agenda|The budget|The survey|The manual|The roadmap|The audit",
    "was approved|was delayed|was rewritten|was printed|was archived|was discussed",
    "by the board|in the spring|after the merger|for the supplier|at the retreat|without comment",
)
WRITTEN = (
    "A glacier|A volcano|A comet|A river|A desert|A reef|A storm|A canyon|A forest|A tide",
    "slowly changes|often shapes|rarely reaches|can erode|may cover|sometimes warms",
    "the coast|the valley|the plain|the island|the plateau|the delta",
)

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, SETTINGS = 0, 1, 4
END, ACK, END_HEADERS = 1, 1, 4
CALL = {
    ":method": "POST",
    ":scheme": "http",
    ":authority": "localhost",
    ":path": "/recalld.v1.MemoryService/RecallStream",
    "content-type": "application/grpc",
    "te": "trailers",
}


def sentence(chance: random.Random, parts: tuple[str, ...]) -> str:
    return " ".join(chance.choice(part.split("|")) for part in parts) + f" in {chance.randrange(1000, 9999)} cases."


def frame(kind: int, payload: bytes = b"", flags: int = 0) -> bytes:
    stream = 0 if kind == SETTINGS else 1
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def step(request: v1.RecallStreamRequest) -> bytes:
    return frame(DATA, request.ByteSize().to_bytes(5) + request.SerializeToString())


class Writer:
    """One RecallStream call, alone on its connection. Neither side sends enough to need flow control."""

    def __init__(self, address: str, user: int, tokens: list[str], triggers: dict[str, int]) -> None:
        """`triggers` has, for each memory, the number of the step that ends the phrase that bears on it."""
        self.steps, self.triggers = [step(v1.RecallStreamRequest(text=token)) for token in tokens], triggers
        self.sent_at, self.delays, self.unread, self.data = list[float](), list[float](), b"", b""
        host, _, port = address.rpartition(":")
        self.socket = socket.create_connection((host, int(port)))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        headers = "".join(f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in CALL.items())
        opening = step(v1.RecallStreamRequest(open=v1.StreamOptions(scope=v1.Scope(user_id=str(user)))))
        self.socket.sendall(PREFACE + frame(SETTINGS) + frame(HEADERS, headers.encode(), END_HEADERS) + opening)

    def send(self, at: float) -> None:
        """Sends the next token, and after the last closes this side."""
        n = len(self.sent_at)
        self.sent_at.append(at)
        self.socket.sendall(self.steps[n] + (frame(DATA, flags=END) if n + 1 == len(self.steps) else b""))

    def receive(self) -> bool:
        """Times the pushes that have come, and says whether the call has ended."""
        received, now, has_ended = self.socket.recv(1 << 16), time.perf_counter(), False
        self.unread += received
        while len(self.unread) >= (end := 9 + int.from_bytes(self.unread[:3])):
            kind, flags = self.unread[3:5]
            if kind == DATA:
                self.data += self.unread[9:end]
            elif kind == SETTINGS and not flags:
                self.socket.sendall(frame(SETTINGS, flags=ACK))
            has_ended |= kind == HEADERS and bool(flags & END)
            self.unread = self.unread[end:]
        while len(self.data) >= (end := 5 + int.from_bytes(self.data[1:5])):
            push, self.data = v1.RecallStreamResponse.FromString(self.data[5:end]).push, self.data[end:]
            if trigger := self.triggers.get(push.hit.content):
                self.delays.append(now - self.sent_at[min(push.steps, trigger) - 1])
        if not received or (has_ended and len(self.sent_at) < len(self.steps)):
            raise SystemExit("the daemon ended a stream early")
        return has_ended


def script(chance: random.Random, length: int) -> tuple[list[str], dict[str, int]]:
    tokens, triggers = list[str](), dict[str, int]()
    topics = chance.sample(list(TOPICS), len(TOPICS))
    spacing = max(length // len(TOPICS), 30)
    due = chance.randrange(spacing)
    while len(tokens) < length:
        topic = topics.pop() if topics and len(tokens) >= due else None
        text = f"As of note {chance.randrange(9999)} {TOPICS[topic]}." if topic else sentence(chance, WRITTEN)
        tokens += re.findall(r" ?\w+|\.", f" {text}")
        if topic:
            triggers[topic], due = len(tokens), due + spacing
    return tokens, triggers


def histories(users: int, turns: int) -> Iterator[dict[str, object]]:
    for user in range(users):
        chance = random.Random(user)
        messages = [{"role": "assistant", "content": sentence(chance, STORED)} for _ in range(turns)]
        yield {"user_id": str(user), "session_id": "past", "messages": messages, "memories": list(TOPICS)}


def run(address: str, streams: int, rate: float, seconds: float, seed: int) -> tuple[list[float], int]:
    """The delay of each push, and the number of phrases that should have brought one."""
    chance = random.Random(seed)
    writers = [Writer(address, user, *script(chance, round(rate * seconds))) for user in range(streams)]
    turns = sorted((at + n / streams, n) for n, writer in enumerate(writers) for at in range(len(writer.steps)))
    with selectors.DefaultSelector() as sockets:

        def listen(timeout: float | None) -> None:
            for ready, _ in sockets.select(timeout):
                if ready.data.receive():
                    sockets.unregister(ready.fileobj).data.socket.close()

        for writer in writers:
            sockets.register(writer.socket, selectors.EVENT_READ, writer)
        started = time.perf_counter() + 0.2
        for turn, n in turns:
            due = started + turn / rate
            while (early := due - time.perf_counter()) > 0:
                listen(early)
            # Under load, a late send counts against the daemon, as the wait would for a real caller.
            writers[n].send(due if streams > 1 else time.perf_counter())
        while sockets.get_map():
            listen(None)
    return [delay for writer in writers for delay in writer.delays], sum(len(writer.triggers) for writer in writers)


def report(label: str, delays: list[float], phrases: int) -> None:
    if len(delays) < 2:
        raise SystemExit(f"{label}: {phrases} phrases brought only {len(delays)} pushes")
    p50, p99 = median(delays) * 1e3, quantiles(delays, n=100, method="inclusive")[98] * 1e3
    print(f"{label}: p50 {p50:.2f} ms, p99 {p99:.2f} ms; {len(delays)} pushes for {phrases} phrases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/recalld")
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--rate", type=float, default=50, help="each stream's tokens a second")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--turns", type=int, default=200, help="each user's stored turns")
    parser.add_argument("--rounds", type=int, default=4, help="how often the lone stream is run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, LocalDaemon(folder, binary=args.binary.resolve(True)) as daemon:
        with Client(daemon.address) as memory:
            memory.bulk_ingest(histories(args.streams, args.turns))
        print(f"{args.turns} turns and {len(TOPICS)} memories a user, {os.cpu_count()} cores")
        alone = [run(daemon.address, 1, args.rate, args.seconds / 2, seed) for seed in range(args.rounds)]
        report("1 stream", [it for delays, _ in alone for it in delays], sum(phrases for _, phrases in alone))
        cpu, wall = time.process_time(), time.perf_counter()
        loaded = run(daemon.address, args.streams, args.rate, args.seconds, args.rounds)
        report(f"{args.streams} streams at {args.rate:g} tokens/s", *loaded)
        print(f"the load generator used {(time.process_time() - cpu) / (time.perf_counter() - wall):.0%} of a core")


if __name__ == "__main__":
    main()
