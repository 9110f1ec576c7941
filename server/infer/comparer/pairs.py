"""The labelled pairs that follow from the model-labelled families, in families/ and server/core/data/reconcile.

A family is a line: an attribute or a dash, a first statement, and later ones. Each later one is marked by how it stands
to the first: D says the same or less, F says the same and more, R replaces it, and C coexists with it.
"""

import json
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from pathlib import Path

from edits import ENDING, HARMLESS, edited

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "core" / "data"
FAMILIES = HERE / "families"
VERDICTS = "DFRC"
RELATIONS = {"duplicate": "DF", "replaces": "R", "coexists": "C"}
FIRST = "-"
# From the marks of two members of a family: the verdicts that may be right, the share of such pairs that an epoch
# takes, and how doubtful the label is.
IMPLIED = {
    "-D": ("D", 1.0, 0.005),
    "-F": ("F", 1.0, 0.005),
    "-R": ("R", 1.0, 0.005),
    "-C": ("C", 1.0, 0.005),
    "F-": ("D", 0.7, 0.01),
    "D-": ("DF", 0.3, 0.01),
    "DD": ("DF", 0.15, 0.03),
    "DF": ("F", 0.4, 0.03),
    "DR": ("R", 0.2, 0.03),
    "FR": ("R", 0.2, 0.03),
    "R-": ("R", 0.2, 0.05),
    "RD": ("R", 0.05, 0.05),
    "DC": ("C", 0.08, 0.03),
    "C-": ("C", 0.12, 0.03),
    "CD": ("C", 0.05, 0.05),
    "CR": ("C", 0.06, 0.15),
}
# A stranger is a statement from a similar family. It nearly always coexists, as nearly all that a user says does.
STRANGERS = 1.2
STRANGER_DOUBT = 0.2
# A rival is from another family that gives the same attribute. Without these, the model takes any two statements that
# were written apart to coexist.
RIVALS, RIVAL_DOUBT = 8, 0.04
# The share of short later statements that are put beside a request, which changes no verdict.
BURIED, SHORT_BYTES = 0.25, 48
# The share of families with a statement that is put beside another fact, which makes a duplicate fuller.
COMPOUNDS = 0.35
# The share of families that are set against small talk, which the model would otherwise take for a change.
TALK = 0.5
# The share of families with a statement that is set against a slight edit of itself: a harmless one, and an ending.
EDITED = 0.7, 0.5


@dataclass(frozen=True)
class Family:
    attribute: str
    members: list[tuple[str, str]]
    """Marks and statements, from the first."""

    def draw(self, marks: str) -> str:
        return random.choice([text for mark, text in self.members if mark in marks])


@dataclass(frozen=True)
class Kin:
    """What is near a family in meaning. Only the rivals bear on it."""

    strangers: list[Family]
    rivals: list[Family]
    requests: list[str]


@dataclass(frozen=True)
class Pair:
    earlier: str
    later: str
    verdicts: str
    doubt: float


def rows(path: Path) -> Iterator[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if line and not line.startswith("#"))


def families() -> list[Family]:
    """Sentences that were written for the extractor make families of one, which serve only as strangers."""
    paths = sorted([*FAMILIES.glob("*.tsv"), *DATA.glob("reconcile/examples.*.tsv")])
    marked = (row for path in paths for row in rows(path))
    lone = (row for path in sorted(DATA.glob("extract/lasting.*.tsv")) for row in rows(path))
    return [
        *(Family(name, [(FIRST, first), *((text[0], text[2:]) for text in later)]) for name, first, *later in marked),
        *(Family("-", [(FIRST, row[-1])]) for row in lone),
    ]


def split(families: Sequence[Family]) -> tuple[list[Family], list[Family]]:
    """Those to learn from, and one in forty of the large ones that give no attribute, to set thresholds on."""
    parts: tuple[list[Family], list[Family]] = [], []
    for family in families:
        is_drawn = zlib.crc32(family.members[0][1].encode()) % 40 == 0
        parts[is_drawn and family.attribute == "-" and len(family.members) > 5].append(family)
    return parts


def write_cases(families: Sequence[Family], path: Path) -> None:
    relations = {mark: relation for relation, marks in RELATIONS.items() for mark in marks}
    with path.open("w", encoding="utf-8") as file:
        for (_, old), *later in (family.members for family in families):
            for mark, new in later:
                print(json.dumps({"old": old, "new": new, "relation": relations[mark]}, ensure_ascii=False), file=file)


def requests() -> list[str]:
    return [row[-1] for path in sorted(DATA.glob("topics/requests.*.tsv")) for row in rows(path)]


@cache
def talk() -> list[list[str]]:
    """Passing remarks, and the chatty statements that coexist with their own families."""
    passing = [row[-1] for path in sorted(DATA.glob("extract/passing.*.tsv")) for row in rows(path)]
    return [passing, [text[2:] for row in rows(FAMILIES / "talk.tsv") for text in row[2:] if text[0] == "C"]]


def talk_pair(statement: str) -> Pair:
    one, other = (random.choice(random.choice(talk())) for _ in range(2))
    return Pair(*random.choice([(statement, one), (statement, one), (one, statement), (one, other)]), "C", 0.005)


def joined(parts: Sequence[str], english: Sequence[str]) -> str:
    """Two texts in either order. `english` has the joints for when they are not Chinese."""
    first, second = random.sample(parts, 2)
    return first.rstrip(".。") + random.choice(english if first.isascii() else "， ") + second


def family_pairs(family: Family, kin: Kin) -> Iterator[Pair]:
    for (a, earlier), (b, later) in permutations(family.members, 2):
        verdicts, share, doubt = IMPLIED.get(a + b, ("", 0.0, 0.0))
        if random.random() < share:
            yield Pair(earlier, later, verdicts, doubt)
    first = family.members[0][1]
    for _ in range(int(STRANGERS + random.random())):
        yield Pair(first, random.choice(kin.strangers).draw("-DFR"), "C", STRANGER_DOUBT)
    for rival in random.sample(kin.rivals, min(RIVALS, len(kin.rivals))):
        yield Pair(family.draw("-D"), rival.draw("-DFR"), "DFR", RIVAL_DOUBT)
    plain = family.draw("-D")
    if random.random() < EDITED[0] and (same := edited(plain, HARMLESS)):
        yield Pair(*random.choice([(plain, same), (plain, same), (same, plain)]), "D", 0.005)
    if random.random() < EDITED[1] and (ended := edited(first, ENDING)):
        yield Pair(first, ended, "R", 0.01)
    if random.random() < TALK:
        yield talk_pair(first)
    if len(family.members) > 1 and random.random() < COMPOUNDS:
        mark, said = random.choice([family.members[0], *family.members])
        both = joined([said, random.choice(kin.strangers).members[0][1]], [" and ", ", ", ", also "])
        if mark == FIRST and random.random() < 0.3:
            yield Pair(both, first, "D", 0.03)
        else:
            yield Pair(first, both, mark if mark in "RC" else "F", 0.03)


def epoch(families: Sequence[Family], kin: Sequence[Kin]) -> Iterator[Pair]:
    """A fresh draw of pairs. A family's pairs stay together, so that a batch sets its verdicts against each other."""
    for index in random.sample(range(len(families)), len(families)):
        for pair in family_pairs(families[index], kin[index]):
            if len(pair.later.encode()) < SHORT_BYTES and random.random() < BURIED:
                pair = replace(pair, later=joined([pair.later, random.choice(kin[index].requests)], [", ", ", ", " "]))
            yield pair
