"""Finds, by the embedder's vectors, the statements of different families that are near each other."""

from collections.abc import Sequence

import torch
from model import Model, quick_arithmetic
from pairs import DATA, Family, Kin, requests, rows
from torch import Tensor
from torch.nn import functional

# The ranks, by similarity, of the families that give strangers. The very nearest may state the same fact.
NEIGHBOURS = slice(12, 200)
NEAREST_REQUESTS = 12
READ_AT_ONCE = 96


def directions(model: Model, texts: Sequence[str]) -> Tensor:
    inputs, starts = [model.single(text) for text in texts], range(0, len(texts), READ_AT_ONCE)
    with torch.no_grad(), quick_arithmetic():
        vectors = torch.cat([model.encode(inputs[start : start + READ_AT_ONCE]) for start in starts]).float()
    return functional.normalize(vectors - vectors.mean(0))


def nearest(queries: Tensor, among: Tensor, count: int) -> list[list[int]]:
    return [ranked for part in queries.split(1024) for ranked in (part @ among.T).topk(count).indices.tolist()]


def find_kin(model: Model, families: Sequence[Family]) -> list[Kin]:
    """Leaves out the families that seem to give the same one-valued attribute, since those may truly conflict."""
    asked = requests()
    firsts = directions(model, [family.members[0][1] for family in families])
    near, asks = nearest(firsts, firsts, NEIGHBOURS.stop), nearest(firsts, directions(model, asked), NEAREST_REQUESTS)
    one, _, one_per_thing, *_ = (set(row[0].split()) for row in rows(DATA / "reconcile" / "attributes.txt"))
    attributes = [{families[other].attribute for other in ranked[:6]} & (one | one_per_thing) for ranked in near]
    return [
        Kin(
            [families[other] for other in ranked[NEIGHBOURS] if not own & attributes[other]] or [*families],
            [asked[index] for index in ask],
        )
        for own, ranked, ask in zip(attributes, near, asks, strict=True)
    ]
