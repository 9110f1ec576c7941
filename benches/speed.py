"""Times recalld beside ONNX Runtime, in one run and on the same texts. Run nothing else meanwhile.

    pip install -r benches/requirements.txt
    python benches/speed.py CASES.jsonl

CASES is in the format of docs/eval.md. Its first 1,000 messages become one user's history, and its distinct questions
are the queries, so that none repeats. The encoders are compared on all-MiniLM-L6-v2, which both can run and whose
layers are the size of the default model's.
"""

import argparse
import http.client
import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import median, quantiles
from typing import Any

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

import grpc
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parent.parent
SHARED_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
ONNX_BATCH = 16

Message = tuple[str, str | None, str]


def read_texts(path: Path, count: int) -> tuple[list[Message], list[str]]:
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        cases = [json.loads(line) for line in lines]
    messages = [
        (f"{c['user_id']}/{m['session_id']}", m.get("name"), m["content"]) for c in cases for m in c["messages"]
    ]
    queries = dict.fromkeys(question["query"] for case in cases for question in case["questions"])
    return messages[:count], list(queries)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_onnx(file: str, texts: Sequence[str], queries: Sequence[str]) -> tuple[float, float]:
    """One query's median in ms, and texts a second, with ONNX Runtime's best thread count for each."""
    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX_MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    def embed(session: onnxruntime.InferenceSession, batch: Sequence[str]) -> object:
        encoded = tokenizer.encode_batch(batch)
        ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        pooled = (states * mask[..., None].astype(np.float32)).sum(1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)

    # Sorted by length, so that padding costs it next to nothing.
    ordered = sorted(texts, key=lambda text: len(tokenizer.encode(text)))
    batches = [ordered[n : n + ONNX_BATCH] for n in range(0, len(ordered), ONNX_BATCH)]
    runs = []
    for threads in {1, os.cpu_count() or 1}:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, file), options)
        embed(session, batches[-1])
        query_ms = median(seconds(partial(embed, session, [query])) for query in queries) * 1e3
        runs.append((query_ms, len(texts) / sum(seconds(partial(embed, session, batch)) for batch in batches)))
    return min(run[0] for run in runs), max(run[1] for run in runs)


def build() -> dict[str, str]:
    """The paths of the daemon and of the in-process benchmark."""
    command = ["cargo", "build", "--release", "--bin", "recalld", "--bench", "engine", "--message-format", "json"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {built["target"]["name"]: built["executable"] for built in map(json.loads, lines) if built.get("executable")}


@contextmanager
def daemon(binary: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "serve", "--data-dir", folder, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield next(found[1] for line in process.stderr or [] if (found := re.search(r"address=(\S+)", line)))
            finally:
                process.terminate()


def time_daemon(address: str, messages: Sequence[Message], queries: Sequence[str]) -> dict[str, str]:
    sys.path.insert(0, str(ROOT / "proto"))
    ingest, recall = (grpc.protos(f"recalld/v1/{name}.proto") for name in ("ingest", "recall"))
    stub = grpc.services("recalld/v1/service.proto").MemoryServiceStub(grpc.insecure_channel(address))
    connection = http.client.HTTPConnection(address)
    scope = {"user_id": "bench"}

    def load() -> None:
        for session, turns in groupby(messages, key=lambda message: message[0]):
            new = [{"role": "user", "name": name, "content": text} for _, name, text in turns]
            stub.Ingest(ingest.IngestRequest(scope=scope | {"session_id": session}, messages=new))

    def by_grpc(query: str, **options: Any) -> object:
        return stub.Recall(recall.RecallRequest(scope=scope, query=query, **options))

    def by_json(call: str, query: str) -> object:
        connection.request("POST", f"/v1/{call}", json.dumps({"scope": scope, "query": query}).encode())
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(response.read().decode())
        return json.load(response)

    def latency(call: Callable[[str], object], asked: Sequence[str]) -> str:
        call("warm up")
        times = [seconds(partial(call, query)) * 1e3 for query in asked]
        return f"p50 {median(times):.2f} ms, p99 {quantiles(times, n=100, method='inclusive')[98]:.2f} ms"

    return {
        "Ingest over gRPC, a session a call": f"{len(messages) / seconds(load):.0f} messages/s",
        "Recall over gRPC": latency(by_grpc, queries),
        "Recall over JSON": latency(partial(by_json, "recall"), queries),
        "GetContext over JSON": latency(partial(by_json, "get_context"), queries),
        "Recall with rerank over gRPC": latency(partial(by_grpc, rerank=True), queries[:50]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--messages", type=int, default=1000)
    args = parser.parse_args()
    messages, queries = read_texts(args.cases, args.messages)
    built = build()
    print(f"{len(messages)} messages, {len(queries)} queries, {os.cpu_count()} cores")

    rows = {}
    for name, file in (("f32", "onnx/model.onnx"), ("int8", "onnx/model_quantized.onnx")):
        query_ms, rate = time_onnx(file, [text for _, _, text in messages], queries)
        rows[f"ONNX Runtime {onnxruntime.__version__} {name}, MiniLM"] = (
            f"a query {query_ms:.2f} ms, {rate:.0f} texts/s"
        )
    for name, model in (("MiniLM", SHARED_MODEL), ("default model", DEFAULT_MODEL)):
        given = json.dumps({"model": model, "messages": messages, "queries": queries})
        ours = json.loads(
            subprocess.run([built["engine"]], input=given, check=True, stdout=subprocess.PIPE, text=True).stdout
        )
        rows[f"recalld's encoder, {name}"] = f"a query {ours['query_ms']:.2f} ms, {ours['texts_per_s']:.0f} texts/s"
    rows["Recall in process, less the encoder"] = f"p50 {ours['beyond_encoder_ms']:.3f} ms"
    rows["Of that, ranking"] = f"p50 {ours['ranking_ms']:.3f} ms"
    rows["Judgement's share of Ingest"] = f"{ours['judgement_share']:.0%}"
    with daemon(built["recalld"]) as address:
        rows |= time_daemon(address, messages, queries)
    for label, figure in rows.items():
        print(f"{label:42}{figure}")


if __name__ == "__main__":
    main()
