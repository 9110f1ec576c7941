"""What a user could wire up in recalld's place, each in the caller's own process and on all-MiniLM-L6-v2.

All get ONNX Runtime as their encoder, which is faster than the PyTorch one that mem0 would load, and none calls an LLM.
"""

import os
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Protocol

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ |= {"MEM0_TELEMETRY": "False", "ANONYMIZED_TELEMETRY": "False"}
# With more, numpy's threads spin against ONNX Runtime's.
os.environ |= {"OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from rig import USER, Session
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = {"f32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
DIMENSIONS = 384
HITS = 5


class Memory(Protocol):
    def ingest(self, session: Session) -> object: ...

    def recall(self, query: str) -> Sequence[object]: ...


class Encoder:
    def __init__(self, precision: str, threads: int = 0) -> None:
        """With 0 threads it has one for each core."""
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, WEIGHTS[precision]), options)

    def embed(self, texts: Sequence[str], batch: int = 4) -> Any:
        """Texts go in small batches of like length, so that padding costs little."""
        order, vectors = np.argsort([len(text) for text in texts]), np.empty((len(texts), DIMENSIONS), np.float32)
        for start in range(0, len(texts), batch):
            encoded = [self.tokenizer.encode(texts[n]) for n in order[start : start + batch]]
            for encoding in encoded:
                encoding.pad(max(map(len, encoded)))
            ids, mask = np.array([it.ids for it in encoded]), np.array([it.attention_mask for it in encoded])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            pooled = (self.session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(1)
            vectors[order[start : start + batch]] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        return vectors


def contents(session: Session) -> list[str]:
    return [message["content"] for message in session[1]]


class Numpy:
    """Nothing is written to disk."""

    def __init__(self, precision: str) -> None:
        self.encoder, self.texts, self.vectors = Encoder(precision), list[str](), np.empty((0, DIMENSIONS), np.float32)

    def ingest(self, session: Session) -> None:
        self.texts += contents(session)
        self.vectors = np.concatenate([self.vectors, self.encoder.embed(contents(session))])

    def recall(self, query: str) -> list[str]:
        scores = self.vectors @ self.encoder.embed([query])[0]
        best = np.argpartition(-scores, HITS)[:HITS]
        return [self.texts[n] for n in best[np.argsort(-scores[best])]]


class Chroma:
    def __init__(self, folder: str) -> None:
        import chromadb

        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self.encoder, self.collection = Encoder("f32"), client.create_collection(USER, embedding_function=None)

    def ingest(self, session: Session) -> None:
        texts = contents(session)
        ids = [f"{session[0]}/{n}" for n in range(len(texts))]
        self.collection.add(ids, self.encoder.embed(texts), documents=texts)

    def recall(self, query: str) -> Any:
        return self.collection.query(self.encoder.embed([query]), n_results=HITS)["ids"][0]


class Mem0:
    """On its default store, a local Qdrant, and without the extras that add BM25 and entities."""

    def __init__(self, folder: str) -> None:
        os.environ["MEM0_DIR"] = folder
        import mem0

        unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:0"}}
        store = {"provider": "qdrant", "config": {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS}}
        self.memory, encoder = (
            mem0.Memory.from_config({"llm": unused, "embedder": unused, "vector_store": store}),
            Encoder("f32"),
        )
        self.memory.embedding_model = SimpleNamespace(embed=lambda text, _action: encoder.embed([text])[0].tolist())

    def ingest(self, session: Session) -> None:
        self.memory.add(session[1], user_id=USER, run_id=session[0], infer=False)

    def recall(self, query: str) -> Any:
        return self.memory.search(query, filters={"user_id": USER}, top_k=HITS)["results"]
