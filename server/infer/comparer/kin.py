"""Finds, by the embedder's vectors, the statements of different families that are near each other."""

import re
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
# So many of the nearest families that name their attribute are asked about one that does not. A stranger shares no
# guess, and a rival has all of them agree.
STRANGER_VOTERS, RIVAL_VOTERS = 4, 12
# Two statements that give one of these for the same person either agree or conflict.
CONTESTED = ("residence", "employer", "occupation", "age", "vehicle", "salary", "weight", "rent", "timezone", "bedtime")
OTHERS = re.compile(
    r"\b(sister|brother|mum|mom|mother|dad|father|wife|husband|son|daughter|\w*friend|parent|partner|user|kid|baby"
    r"|boss|grand\w+|uncle|aunt|cousin|niece|nephew|he|she|his|her|dog|cat|puppy|office|shop|team)s?\b"
    r"|[妈爸父母哥姐弟妹儿女娃他她孩婆爷奶舅姨友妻夫猫狗店]|老公|用户|对象|爱人",
    re.IGNORECASE,
)


def directions(model: Model, texts: Sequence[str]) -> Tensor:
    inputs, starts = [model.single(text) for text in texts], range(0, len(texts), READ_AT_ONCE)
    with torch.no_grad(), quick_arithmetic():
        vectors = torch.cat([model.encode(inputs[start : start + READ_AT_ONCE]) for start in starts]).float()
    return functional.normalize(vectors - vectors.mean(0))


def nearest(queries: Tensor, among: Tensor, count: int) -> list[list[int]]:
    return [ranked for part in queries.split(1024) for ranked in (part @ among.T).topk(count).indices.tolist()]


def guess_attributes(families: Sequence[Family], firsts: Tensor, voters: int) -> list[set[str]]:
    named = [index for index, family in enumerate(families) if family.attribute != "-"]
    return [{families[named[other]].attribute for other in near} for near in nearest(firsts, firsts[named], voters)]


def find_rivals(families: Sequence[Family], firsts: Tensor) -> list[list[Family]]:
    """For a family that gives an attribute of the user's own, all that give the same one."""
    groups: dict[str, list[Family]] = {attribute: [] for attribute in CONTESTED}
    rivals = []
    for family, guess in zip(families, guess_attributes(families, firsts, RIVAL_VOTERS), strict=True):
        given = guess if family.attribute == "-" else {family.attribute}
        is_plain = len(given) == 1 and not OTHERS.search(family.members[0][1])
        group = groups.get(min(given)) if is_plain else None
        if group is not None:
            group.append(family)
        rivals.append(group or [])
    return rivals


def find_kin(model: Model, families: Sequence[Family]) -> list[Kin]:
    """No stranger seems to give the same one-valued attribute, since the two may truly conflict."""
    asked = requests()
    firsts = directions(model, [family.members[0][1] for family in families])
    near, asks = nearest(firsts, firsts, NEIGHBOURS.stop), nearest(firsts, directions(model, asked), NEAREST_REQUESTS)
    one, _, one_per_thing, *_ = (set(row[0].split()) for row in rows(DATA / "reconcile" / "attributes.txt"))
    single = [guess & (one | one_per_thing) for guess in guess_attributes(families, firsts, STRANGER_VOTERS)]
    return [
        Kin(
            [families[other] for other in ranked[NEIGHBOURS] if not own & single[other]] or [*families],
            rivals,
            [asked[index] for index in ask],
        )
        for own, ranked, rivals, ask in zip(single, near, find_rivals(families, firsts), asks, strict=True)
    ]
