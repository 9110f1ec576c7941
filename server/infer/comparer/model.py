"""The default embedder's layers as a pair classifier. As in the daemon, a batch is packed, with a row for each token."""

import random
from collections.abc import Sequence
from functools import cache

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

BASE = "ibm-granite/granite-embedding-107m-multilingual"
LAYERS, HEADS, WIDTH = 6, 12, 384
OPEN, CLOSE, FIRST_POSITION = 0, 2, 2
DROPOUT = 0.1
# A batch has a multiple of so many rows, since torch compiles its matrix products anew for each shape.
ROWS = 32

Tokens = tuple[list[int], list[int]]
"""Ids and segments."""


def quick_arithmetic() -> torch.autocast:
    """bfloat16, on a CPU that has instructions for it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


class Model:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(BASE, "tokenizer.json"))
        self.words = cache(lambda text: tokenizer.encode(text.lower(), add_special_tokens=False).ids)
        stored = load_file(hf_hub_download(BASE, "model.safetensors"))
        self.table, self.positions, segments = (
            stored.pop(f"embeddings.{name}_embeddings.weight").float() for name in ("word", "position", "token_type")
        )
        self.base = {name: value.float() for name, value in stored.items() if name.startswith(("enc", "embeddings.L"))}
        side, shared = torch.randn(2, 2, WIDTH) * self.table.std() * 0.2
        self.added = {
            "segments": segments[0] + side.repeat(2, 1) + shared.repeat_interleave(2, 0),
            "hidden.weight": torch.randn(WIDTH, WIDTH) * 0.03,
            "hidden.bias": torch.zeros(WIDTH),
            "verdict.weight": torch.randn(4, WIDTH) * 0.03,
            "verdict.bias": torch.zeros(4),
        }
        self.weights = {name: value.clone().requires_grad_() for name, value in (self.base | self.added).items()}
        # Drawing a fresh mask at each step would be a good part of a CPU's time.
        self.noise = (torch.rand(1 << 22) > DROPOUT) / (1 - DROPOUT)

    def single(self, text: str) -> Tokens:
        ids = [OPEN, *self.words(text), CLOSE]
        return ids, [0] * len(ids)

    def pair(self, earlier: str, later: str) -> Tokens:
        """The same as `TunedComparer::tokens`."""
        a, b = self.words(earlier), self.words(later)
        first, second = [OPEN, *a, CLOSE], [CLOSE, *b, CLOSE]
        return first + second, [2 * (token in b) for token in first] + [1 + 2 * (token in a) for token in second]

    def logits(self, batch: Sequence[Tokens]) -> Tensor:
        return self.linear("verdict", self.linear("hidden", self.encode(batch)).tanh())

    def encode(self, batch: Sequence[Tokens]) -> Tensor:
        """The first token's row, for each input."""
        lengths = torch.tensor([len(ids) for ids, _ in batch])
        starts, columns = lengths.cumsum(0) - lengths, torch.arange(int(lengths.max()))
        present = columns < lengths[:, None]
        absent = ~present[:, None, None]
        padded, packed = ((starts[:, None] + columns) * present).flatten(), present.flatten().nonzero()[:, 0]

        def by_head(rows: Tensor) -> Tensor:
            return rows.view(len(batch), -1, HEADS, WIDTH // HEADS).transpose(1, 2)

        spare = -len(packed) % ROWS
        packed = functional.pad(packed, (0, spare))
        ids, segments = ([number for tokens in batch for number in tokens[part]] + [0] * spare for part in (0, 1))
        rows = self.table[ids] + self.positions[packed % len(columns) + FIRST_POSITION]
        rows = rows + functional.embedding(torch.tensor(segments), self.weights["segments"])
        rows = self.drop(self.normalise("embeddings", rows))
        for index in range(LAYERS):
            layer, is_last = f"encoder.layer.{index}", index == LAYERS - 1
            keys, values = (
                by_head(self.linear(f"{layer}.attention.self.{name}", rows).index_select(0, padded))
                for name in ("key", "value")
            )
            rows = rows[starts] if is_last else rows
            queries = self.linear(f"{layer}.attention.self.query", rows)
            queries = by_head(queries if is_last else queries.index_select(0, padded))
            # On inputs this short, torch's own attention takes as long in bfloat16 as all the rest.
            scores = (queries @ keys.transpose(2, 3) * (WIDTH // HEADS) ** -0.5).masked_fill(absent, -torch.inf)
            contexts = (scores.softmax(3) @ values).transpose(1, 2).reshape(-1, WIDTH)
            contexts = contexts if is_last else contexts.index_select(0, packed)
            rows = self.update(f"{layer}.attention.output", rows, contexts)
            inner = functional.gelu(self.linear(f"{layer}.intermediate.dense", rows))
            rows = self.update(f"{layer}.output", rows, inner)
        return rows

    def update(self, part: str, rows: Tensor, inputs: Tensor) -> Tensor:
        return self.normalise(part, rows + self.drop(self.linear(f"{part}.dense", inputs)))

    def linear(self, name: str, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def normalise(self, part: str, rows: Tensor) -> Tensor:
        gain, bias = (self.weights[f"{part}.LayerNorm.{name}"] for name in ("weight", "bias"))
        return functional.layer_norm(rows, (WIDTH,), gain, bias, 1e-12)

    def drop(self, rows: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return rows
        start = random.randrange(len(self.noise) - rows.numel())
        return rows * self.noise[start : start + rows.numel()].view_as(rows)

    def tuning(self) -> dict[str, Tensor]:
        """What `encoder/tuning.rs` reads."""
        tensors = {name: self.weights[name].detach() for name in self.added}
        for name, base in self.base.items():
            change = self.weights[name].detach() - base
            if change.dim() == 1:
                tensors[name] = change
                continue
            # Sixteen even steps round a normal distribution best when each is a third of its deviation.
            scale = (change.square().mean(1).sqrt() / 3).clamp(min=1e-12)
            steps = (change / scale[:, None] + 7.5).round().clamp(0, 15).to(torch.uint8)
            tensors[name], tensors[f"{name}.scale"] = steps[:, ::2] | steps[:, 1::2] << 4, scale
        return tensors
