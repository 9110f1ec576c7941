"""Times recalld's encoder beside ONNX Runtime, and the engine's own share of a call.

    pip install -r benches/requirements.txt
    python benches/encoder.py CASES.jsonl

The encoders are compared on all-MiniLM-L6-v2, which both can run and whose layers are the size of the default model's.
Tokenising is included. ONNX Runtime gets the best of one thread and all, of batches of 4 and 16, and in bulk also of
a caller for each core. Cosines are to its own f32 vectors.
"""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import peers
from rig import ROOT, Latency, Texts, arguments, seconds_each

MODELS = {"MiniLM": "sentence-transformers/all-MiniLM-L6-v2", "default": ""}


def report(label: str, query_ms: float, rate: float, cosines: Any = None) -> None:
    closeness = "" if cosines is None else f"; cosine {cosines.mean():.4f}, at least {cosines.min():.4f}"
    print(f"{label:28}a query {query_ms:.2f} ms, {rate:.0f} texts/s{closeness}")


def time_onnx(precision: str, texts: Sequence[str], queries: Sequence[str]) -> tuple[float, float]:
    cores = os.cpu_count() or 1
    narrow, wide = peers.Encoder(precision, 1), peers.Encoder(precision, cores)
    query_ms = min(Latency.of(seconds_each(it.embed, [[query] for query in queries])).p50 for it in (narrow, wide))
    with ThreadPoolExecutor(cores) as pool:
        ways: list[Callable[[int], object]] = [
            lambda batch: wide.embed(texts, batch),
            lambda batch: list(pool.map(lambda n: narrow.embed(texts[n::cores], batch), range(cores))),
        ]
        return query_ms, len(texts) / min(min(seconds_each(way, (4, 16))) for way in ways)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--engine", help="benches/engine.rs, if it is built already")
    args = parser.parse_args()
    texts = Texts(args.cases, args.messages)
    engine = [args.engine] if args.engine else ["cargo", "bench", "--quiet", "--bench", "engine"]
    exact = peers.Encoder("f32").embed(texts.contents)
    for precision in peers.WEIGHTS:
        cosines = (peers.Encoder(precision).embed(texts.contents) * exact).sum(1)
        report(f"ONNX Runtime {precision}, MiniLM", *time_onnx(precision, texts.contents, texts.questions), cosines)

    messages = [(session, it["name"] or None, it["content"]) for session, turns in texts.sessions for it in turns]
    for name, model in MODELS.items():
        given = json.dumps({"model": model or None, "messages": messages, "queries": texts.questions})
        ours = json.loads(subprocess.check_output(engine, input=given, text=True, cwd=ROOT))
        cosines = (np.array(ours["vectors"]) * exact).sum(1) if model else None
        report(f"recalld, {name}", ours["query_ms"], ours["texts_per_s"], cosines)
    print(f"Recall in process, less the encoder: p50 {ours['beyond_encoder_ms']:.3f} ms")
    print(f"Of that, ranking: p50 {ours['ranking_ms']:.3f} ms")
    print(f"Judgement's share of Ingest: {ours['judgement_share']:.0%}")


if __name__ == "__main__":
    main()
