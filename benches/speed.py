"""Times recalld beside its peers, in one run and on the same texts.

    cargo build --release
    pip install ./client-py -r benches/requirements.txt
    python benches/speed.py CASES.jsonl [--chart docs/speed.svg]

The first 1,000 messages become one user's history, a session a call, and the distinct questions are the queries. Each
system runs alone in a new process. They take turns for several rounds, and the figures are the medians of those.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import peers
from recalld import Client
from rig import USER, Latency, Session, Texts, arguments, resident_mib, seconds_each, serving

OURS = "recalld"
PEERS: dict[str, Callable[[str], peers.Memory]] = {
    "numpy + ONNX Runtime int8": lambda _: peers.Numpy("int8"),
    "numpy + ONNX Runtime f32": lambda _: peers.Numpy("f32"),
    "Chroma": peers.Chroma,
    "mem0": peers.Mem0,
}


class Figures(NamedTuple):
    p50: float
    p99: float
    messages_per_second: float
    mib: float


class Recalld:
    """With its default model and settings, through the Python client."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def ingest(self, session: Session) -> object:
        return self.client.ingest(session[1], user_id=USER, session_id=session[0])

    def recall(self, query: str) -> Sequence[object]:
        return self.client.recall(query, user_id=USER).hits


@contextmanager
def started(name: str, binary: Path) -> Iterator[tuple[peers.Memory, int]]:
    """A system, and the process that holds its data."""
    if name == OURS:
        with serving(binary) as daemon, Client(daemon.address) as client:
            yield Recalld(client), daemon.pid
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield PEERS[name](folder), os.getpid()


def measure(name: str, binary: Path, texts: Texts) -> Figures:
    with started(name, binary) as (memory, pid):
        rate = len(texts.contents) / sum(seconds_each(memory.ingest, texts.sessions))
        if not memory.recall(texts.contents[2]):
            raise RuntimeError(f"{name} does not find what it stored")
        latency = Latency.of(seconds_each(memory.recall, texts.questions))
        return Figures(latency.p50, latency.p99, rate, resident_mib(pid))


def draw(results: dict[str, Figures], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": OURS, "font.family": "sans-serif"}
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 2.4), sharey=True, layout="constrained")
    panels = [
        ("Recall, p50 in ms (less is better)", [it.p50 for it in results.values()], "{:.1f}"),
        ("Ingest, messages a second (more is better)", [it.messages_per_second for it in results.values()], "{:.0f}"),
    ]
    for axis, (title, values, label) in zip(axes, panels, strict=True):
        bars = axis.barh(list(results), values, color=["#2563eb" if name == OURS else "#b4bcc8" for name in results])
        axis.bar_label(bars, fmt=label, padding=4)
        axis.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axis.set(xticks=[], xlim=(0, max(values) * 1.15), frame_on=False)
        axis.tick_params(length=0)
    axes[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    texts, runs = Texts(args.cases, args.messages), {name: list[Figures]() for name in [OURS, *args.peers]}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as alone:
        for name in list(runs) * args.rounds:
            runs[name].append(alone.submit(measure, name, args.binary, texts).result())

    results = {name: Figures(*map(median, zip(*rounds, strict=True))) for name, rounds in runs.items()}
    print(f"{len(texts.contents)} messages, {len(texts.questions)} queries, {os.cpu_count()} cores")
    for name, it in results.items():
        print(
            f"{name:27}Recall {Latency(it.p50, it.p99)} ({it.p50 / results[OURS].p50:.2f}x); "
            f"ingest {it.messages_per_second:.0f}/s ({results[OURS].messages_per_second / it.messages_per_second:.2f}x)"
            f"; {it.mib:.0f} MiB"
        )
    if args.chart:
        draw(results, args.chart)


if __name__ == "__main__":
    main()
