"""Times recalld's embedder beside sentence-transformers on one GPU, both in half precision.

    pip install sentence-transformers
    python benches/gpu.py CASES.jsonl

It builds with the cuda feature, so set up as in docs/cuda.md. Tokenising is included, and sentence-transformers gets its
best batch size. With --device cpu, each runs in its default precision there.
"""

import json
import os
import subprocess
from functools import partial

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
from rig import ROOT, Latency, Texts, arguments, seconds_each
from sentence_transformers import SentenceTransformer


def main() -> None:
    parser = arguments(__doc__, messages=5000)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--model", default="ibm-granite/granite-embedding-107m-multilingual")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--engine", help="benches/engine.rs, if it is built already")
    args = parser.parse_args()
    texts, on_gpu = Texts(args.cases, args.messages), args.device == "cuda"
    queries = texts.questions[: args.queries]

    bench = ["cargo", "bench", "--quiet", "--bench", "engine", *(["--features", "cuda"] if on_gpu else [])]
    messages = [("", None, text) for text in texts.contents]
    given = json.dumps({"model": args.model, "cuda": on_gpu, "messages": messages, "queries": queries})
    ours = json.loads(
        subprocess.check_output([args.engine] if args.engine else bench, input=given, text=True, cwd=ROOT)
    )

    peer = SentenceTransformer(args.model, device=args.device)
    peer = peer.half() if on_gpu else peer.float()
    # It returns numpy arrays, so each call waits for the GPU. The first also warms it up.
    vectors = peer.encode_document(texts.contents, normalize_embeddings=True)
    query_ms = Latency.of(seconds_each(peer.encode_query, queries)).p50
    bulk = [seconds_each(partial(peer.encode_document, batch_size=n), [texts.contents])[0] for n in (32, 128, 512)]
    rate = len(texts.contents) / min(bulk)

    print(f"sentence-transformers  a query {query_ms:.2f} ms, {rate:.0f} texts/s")
    print(f"recalld                a query {ours['query_ms']:.2f} ms, {ours['texts_per_s']:.0f} texts/s")
    print(f"recalld's speed-up     a query {query_ms / ours['query_ms']:.2f}x, bulk {ours['texts_per_s'] / rate:.2f}x")
    print(f"The least cosine between their vectors: {(np.array(ours['vectors']) * vectors).sum(1).min():.4f}")


if __name__ == "__main__":
    main()
