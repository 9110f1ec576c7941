"""Fine-tunes the comparer, and writes tuning.safetensors. Needs torch, tokenizers, safetensors and huggingface_hub.

It also writes held-out.jsonl, for `recalld eval`: the pairs of the families that it did not learn from.
"""

import random
from collections.abc import Sequence

import torch
from kin import find_kin
from model import LAYERS, Model, quick_arithmetic
from pairs import HERE, VERDICTS, Pair, epoch, families, split, write_cases
from safetensors.torch import save_file
from torch import Tensor

EPOCHS, BATCH = 3, 48
RATE, ADDED_RATE = 2.5e-4, 1e-3
# Each layer learns at this share of the rate of the one above it.
LAYER_DECAY = 0.88
# The share of the steps over which the rates rise to their full size. They then fall to nothing.
WARM_UP = 0.03


def loss(model: Model, batch: Sequence[Pair]) -> Tensor:
    def varied(text: str) -> str:
        return text.rstrip(".。") if random.random() < 0.3 else text

    with quick_arithmetic():
        logits = model.logits([model.pair(varied(pair.earlier), varied(pair.later)) for pair in batch])
    allowed = torch.tensor([[verdict in pair.verdicts for verdict in VERDICTS] for pair in batch])
    chances = (logits.float().softmax(1) * allowed).sum(1)
    # The doubt caps the pull of a label that the model finds very unlikely.
    return -(chances + torch.tensor([pair.doubt for pair in batch])).log().mean()


def rate(name: str) -> float:
    if name.startswith("encoder"):
        return RATE * LAYER_DECAY ** (LAYERS - 1 - int(name.split(".")[2]))
    return RATE * LAYER_DECAY**LAYERS if name.startswith("embeddings") else ADDED_RATE


def train(model: Model, pairs: Sequence[Pair]) -> None:
    batches = [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]
    steps, recent = len(batches), 0.0
    groups = [{"params": [weight], "lr": rate(name)} for name, weight in model.weights.items()]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / steps / WARM_UP, 1 - n / steps))
    for step, batch in enumerate(batches, 1):
        value = loss(model, batch)
        torch.autograd.backward(value)
        torch.nn.utils.clip_grad_norm_(model.weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent += value.item() / 100
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {recent:.3f}", flush=True)
            recent = 0.0


def main() -> None:
    random.seed(1)
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    model = Model()
    learnt, held_out = split(families())
    kin = find_kin(model, learnt)
    train(model, [pair for _ in range(EPOCHS) for pair in epoch(learnt, kin)])
    save_file(model.tuning(), HERE / "tuning.safetensors")
    write_cases(held_out, HERE / "held-out.jsonl")


if __name__ == "__main__":
    main()
