"""Times streaming recall, from sending the token that ends a phrase to receiving its push. Run nothing else meanwhile.

    pip install ./client-py
    python benches/stream.py [--binary target/release/recalld]

Each stream has a user of its own, with stored turns and a memory on each of several topics. It writes sentences that
never repeat, and now and then one that bears on a memory. A push says which step its search had seen. It is timed from
the start of the phrase's last token or from that step, whichever is earlier, so a search that fell behind counts in
full. One thread sends for all streams, on a fixed schedule, and its CPU time is printed.
"""

import argparse
import asyncio
import os
import random
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

from recalld import AsyncClient, AsyncRecallStream, LocalDaemon, Push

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
NAMES = ("Now", "Also", "Since", "Because", "Besides", "Well")


def sentence(chance: random.Random, parts: tuple[str, ...]) -> str:
    return " ".join(chance.choice(part.split("|")) for part in parts) + f" in {chance.randrange(1000, 9999)} cases."


@dataclass
class Writer:
    """One stream, and when each of its steps was due."""

    stream: AsyncRecallStream
    tokens: list[str]
    # For each memory, the number of the step that ends the phrase that bears on it.
    triggers: dict[str, int]
    sent_at: list[float] = field(default_factory=list)

    async def delays(self) -> list[float]:
        return [
            time.perf_counter() - self.sent_at[min(event.steps, self.triggers[event.hit.content]) - 1]
            async for event in self.stream
            if isinstance(event, Push) and event.hit.content in self.triggers
        ]


def script(chance: random.Random, length: int) -> tuple[list[str], dict[str, int]]:
    tokens, triggers = list[str](), dict[str, int]()
    topics = chance.sample(list(TOPICS), len(TOPICS))
    spacing = max(length // len(TOPICS), 30)
    due = chance.randrange(spacing)
    while len(tokens) < length:
        topic = topics.pop() if topics and len(tokens) >= due else None
        text = f"{chance.choice(NAMES)} {TOPICS[topic]}." if topic else sentence(chance, WRITTEN)
        tokens += re.findall(r" ?\w+|\.", f" {text}")
        if topic:
            triggers[topic], due = len(tokens), due + spacing
    return tokens, triggers


def histories(users: int, turns: int) -> Iterator[dict[str, object]]:
    for user in range(users):
        chance = random.Random(user)
        messages = [{"role": "assistant", "content": sentence(chance, STORED)} for _ in range(turns)]
        yield {"user_id": str(user), "session_id": "past", "messages": messages, "memories": list(TOPICS)}


async def run(memory: AsyncClient, streams: int, rate: float, seconds: float, seed: int) -> tuple[list[float], int]:
    """The delay of each push, and the number of phrases that should have brought one."""
    chance = random.Random(seed)
    writers = [
        Writer(memory.recall_stream(user_id=str(user)), *script(chance, round(rate * seconds)))
        for user in range(streams)
    ]
    readers = asyncio.gather(*(writer.delays() for writer in writers))
    await asyncio.sleep(0.2)
    started = time.perf_counter()
    for step in range(max(len(writer.tokens) for writer in writers)):
        for n, writer in enumerate(writers):
            due = started + (step + n / streams) / rate
            # The loop's timers are good to a millisecond, so all that is due within one is sent together.
            if (early := due - time.perf_counter()) > 0.001:
                await asyncio.sleep(early)
            if step < len(writer.tokens):
                # Under load, a late send counts against the daemon, as the wait would for a real caller.
                writer.sent_at.append(min(due, time.perf_counter()) if streams > 1 else time.perf_counter())
                writer.stream.send(writer.tokens[step])
        await asyncio.sleep(0)
    for writer in writers:
        writer.stream.finish()
    return [delay for delays in await readers for delay in delays], sum(len(writer.triggers) for writer in writers)


def report(label: str, delays: list[float], phrases: int) -> None:
    if len(delays) < 2:
        raise SystemExit(f"{label}: {phrases} phrases brought only {len(delays)} pushes")
    p50, p99 = median(delays) * 1e3, quantiles(delays, n=100, method="inclusive")[98] * 1e3
    print(f"{label}: p50 {p50:.2f} ms, p99 {p99:.2f} ms; {len(delays)} pushes for {phrases} phrases")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/recalld")
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--rate", type=float, default=50, help="each stream's tokens a second")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--turns", type=int, default=200, help="each user's stored turns")
    parser.add_argument("--rounds", type=int, default=4, help="how often the lone stream is run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, LocalDaemon(folder, binary=args.binary.resolve(True)) as daemon:
        async with AsyncClient(daemon.address) as memory:
            await memory.bulk_ingest(histories(args.streams, args.turns))
            print(f"{args.turns} turns and {len(TOPICS)} memories a user, {os.cpu_count()} cores")
            alone = [await run(memory, 1, args.rate, args.seconds / 2, seed) for seed in range(args.rounds)]
            report("1 stream", [it for delays, _ in alone for it in delays], sum(phrases for _, phrases in alone))
            cpu, wall = time.process_time(), time.perf_counter()
            loaded = await run(memory, args.streams, args.rate, args.seconds, args.rounds)
            report(f"{args.streams} streams at {args.rate:g} tokens/s", *loaded)
            print(f"the load generator used {(time.process_time() - cpu) / (time.perf_counter() - wall):.0%} of a core")


if __name__ == "__main__":
    asyncio.run(main())
