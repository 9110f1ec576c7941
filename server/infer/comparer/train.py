"""Fine-tunes the comparer, and writes tuning.safetensors. Needs torch, tokenizers, safetensors and huggingface_hub.

It also writes held-out.jsonl, for `recalld eval`: the pairs of the families that it did not learn from.
"""

import argparse
import random
from collections.abc import Sequence

import torch
from model import LAYERS, Model
from pairs import DATA, HERE, VERDICTS, Family, Kin, Pair, epoch, families, requests, rows, split, write_cases
from safetensors.torch import save_file
from torch.nn import functional

BATCH = 32
RATE, ADDED_RATE = 2.5e-4, 1e-3
# Each layer learns at this share of the rate of the one above it.
LAYER_DECAY = 0.88
WARM_UP = 0.04
# The ranks, by similarity, of the families that give strangers. The very nearest may state the same fact.
NEIGHBOURS = slice(12, 200)
NEAREST_REQUESTS = 12


def directions(model: Model, texts: Sequence[str]) -> torch.Tensor:
    inputs = [model.single(text) for text in texts]
    with torch.no_grad():
        vectors = torch.cat([model.encode(inputs[start : start + 64]) for start in range(0, len(inputs), 64)])
    return functional.normalize(vectors - vectors.mean(0))


def find_kin(model: Model, families: Sequence[Family]) -> list[Kin]:
    """Leaves out the families that seem to give the same one-valued attribute, since those may truly conflict."""
    asked = requests()
    firsts, asks = directions(model, [family.members[0][1] for family in families]), directions(model, asked)
    nearest = (firsts @ firsts.T).topk(NEIGHBOURS.stop).indices.tolist()
    one, _, one_per_thing, *_ = (set(row[0].split()) for row in rows(DATA / "reconcile" / "attributes.txt"))
    attributes = [{families[other].attribute for other in ranked[:6]} & (one | one_per_thing) for ranked in nearest]
    return [
        Kin(
            [families[other] for other in ranked[NEIGHBOURS] if not own & attributes[other]] or [*families],
            [asked[index] for index in (asks @ first).topk(NEAREST_REQUESTS).indices.tolist()],
        )
        for first, own, ranked in zip(firsts, attributes, nearest, strict=True)
    ]


def loss(model: Model, batch: Sequence[Pair]) -> torch.Tensor:
    def varied(text: str) -> str:
        return text.rstrip(".。") if random.random() < 0.3 else text

    logits = model.logits([model.pair(varied(pair.earlier), varied(pair.later)) for pair in batch])
    allowed = torch.tensor([[verdict in pair.verdicts for verdict in VERDICTS] for pair in batch])
    # The doubt caps the pull of a label that the model finds very unlikely.
    return -((logits.softmax(1) * allowed).sum(1) + torch.tensor([pair.doubt for pair in batch])).log().mean()


def rate(name: str) -> float:
    if name.startswith("encoder"):
        return RATE * LAYER_DECAY ** (LAYERS - 1 - int(name.split(".")[2]))
    return RATE * LAYER_DECAY**LAYERS if name.startswith("embeddings") else ADDED_RATE


def train(model: Model, pairs: Sequence[Pair]) -> None:
    steps = len(pairs) // BATCH
    groups = [{"params": [weight], "lr": rate(name)} for name, weight in model.weights.items()]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / steps / WARM_UP, 1 - n / steps))
    recent = 0.0
    for step in range(steps):
        value = loss(model, pairs[step * BATCH : (step + 1) * BATCH])
        torch.autograd.backward(value)
        torch.nn.utils.clip_grad_norm_(model.weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent += value.item() / 100
        if step % 100 == 99:
            print(f"step {step + 1} of {steps}: loss {recent:.3f}", flush=True)
            recent = 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    epochs = parser.parse_args().epochs
    random.seed(1)
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    model = Model()
    learnt, held_out = split(families())
    kin = find_kin(model, learnt)
    train(model, [pair for _ in range(epochs) for pair in epoch(learnt, kin)])
    save_file(model.tuning(), HERE / "tuning.safetensors")
    write_cases(held_out, HERE / "held-out.jsonl")


if __name__ == "__main__":
    main()
