"""Fits weights.json, from the signals that the dump_signals example writes. Needs numpy and scipy.

    fit.py DEV.jsonl...                        fits the score and the relevance
    fit.py DEV.jsonl... --reranker             fits the reranker's weight alone, on dumps made with --rerank
    fit.py DEV.jsonl... --ablate TEST.jsonl... refits without each group of signals, and scores the test dumps

Each dump counts about equally, whatever its number of questions.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]

WEIGHTS = Path(__file__).with_name("weights.json")
# Chosen, not fitted: the benchmarks have no repeated use, and age must never outweigh a better match.
FIXED = {
    "memory_importance": 0.2,
    "tie_recency": 0.1,
    "tie_recency_asked_for": 0.5,
    "tie_use": 0.1,
    "near_duplicate": -0.5,
}
GROUPS = ["meaning", "words", "turns", "session", "hop", "speaker", "time", "text", "topic", "memory", "person"]
# A better match must never lower a score. Left free, these would learn how a benchmark was assembled.
NEVER_NEGATIVE = ("meaning", "turns", "session", "hop", "time", "topic", "words_coverage", "memory_given")
# The signals that count towards a hit's relevance as well as its score.
OWN = ["meaning", "turns_window_words", "topic_for_advice"]
PENALTY = 0.002
TOP = 10
ABSENT = -1e4


@dataclass
class Dump:
    """Questions by candidates. A memory and its message are two candidates for one hit."""

    name: str
    signals: list[str]
    terms: list[str]
    values: NDArray[np.float32]
    """Question, candidate, signal."""
    hit: NDArray[np.int64]
    """Question, candidate: the number of its hit, or -1 for padding."""
    gain: Floats
    """Question, hit: its share of the question's evidence."""
    answerable: NDArray[np.bool_]
    general: NDArray[np.bool_]
    backdrop: Floats

    @classmethod
    def read(cls, path: Path) -> "Dump":
        header, *rows = (json.loads(line) for line in path.read_text(encoding="utf-8").splitlines())
        width = max(len(row["candidates"]) for row in rows)
        values = np.zeros((len(rows), width, len(header["signals"])), np.float32)
        hit, gain = np.full((len(rows), width), -1), np.zeros((len(rows), width))
        for q, row in enumerate(rows):
            evidence = set(row["question"]["evidence"])
            unclaimed = set(evidence)
            numbers: dict[str, int] = {}
            for c, candidate in enumerate(row["candidates"]):
                values[q, c] = candidate["values"]
                hit[q, c] = numbers.setdefault(candidate["hit"], len(numbers))
                gain[q, hit[q, c]] += len(unclaimed & set(candidate["ids"])) / max(len(evidence), 1)
                unclaimed -= set(candidate["ids"])
        answerable = np.array([bool(row["question"]["evidence"]) for row in rows])
        general = np.array([row["question"]["kind"] == "general" for row in rows])
        backdrop = np.array([row["backdrop"] for row in rows])
        return cls(
            path.name.split(".")[0],
            header["signals"],
            header["backdrop"],
            values,
            hit,
            gain,
            answerable,
            general,
            backdrop,
        )

    def scores(self, weights: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Each hit's score, which is that of its best candidate, and which candidates those are."""
        own = np.where(self.hit >= 0, self.values @ weights.astype(np.float32), ABSENT).astype(np.float64)
        best = np.full(own.shape, ABSENT)
        question = np.arange(len(own))[:, None]
        np.maximum.at(best, (question, self.hit.clip(0)), own)
        return best, (own == best[question, self.hit.clip(0)]) & (self.hit >= 0)

    def top_hits(self, weights: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Of each question's first hits: the terms of their relevance, their gain, and whether they exist."""
        best, decides = self.scores(weights)
        top = np.argsort(-best, axis=1)[:, : TOP // 2]
        scores = np.take_along_axis(best, top, 1)
        candidate = ((self.hit[:, None] == top[..., None]) & decides[:, None]).argmax(2)
        own = np.take_along_axis(self.values, candidate[..., None], 1)[..., [self.signals.index(name) for name in OWN]]
        backdrop = np.repeat(self.backdrop[:, None], top.shape[1], 1)
        terms = np.concatenate([backdrop, own, (scores[:, :1] - scores)[..., None]], 2)
        return terms, np.take_along_axis(self.gain, top, 1), scores > ABSENT

    def recall(self, weights: Floats) -> float:
        top = np.argsort(-self.scores(weights)[0], axis=1)[:, :TOP]
        return float(np.take_along_axis(self.gain, top, 1).sum(1)[self.answerable].mean())

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Each piece of evidence against all the hits that are none, and the gradient."""
        best, decides = self.scores(weights)
        odds = np.exp(best - best.max(1, keepdims=True)) + 1e-30
        wrong = odds * (self.gain == 0)
        total = odds + wrong.sum(1, keepdims=True)
        share = self.gain / self.answerable.sum()
        slope = share * (odds / total - 1) + wrong * (share / total).sum(1, keepdims=True)
        by_candidate = (np.take_along_axis(slope, self.hit.clip(0), 1) * decides).astype(np.float32)
        gradient = by_candidate.ravel() @ self.values.reshape(-1, len(weights))
        return float(-(share * np.log(odds / total)).sum()), gradient.astype(np.float64)


def fit_score(dumps: Sequence[Dump], start: Floats, free: NDArray[np.bool_]) -> Floats:
    # A small dump is noisier, so it counts for somewhat less.
    shares = np.array([dump.answerable.sum() ** 0.4 for dump in dumps])
    shares /= shares.sum()
    spread = np.mean([dump.values[dump.hit >= 0].std(0) for dump in dumps], axis=0).clip(0.2)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        parts = [dump.loss(np.where(free, scaled / spread, start)) for dump in dumps]
        loss = sum(share * part[0] for share, part in zip(shares, parts, strict=True))
        gradient = sum(share * part[1] for share, part in zip(shares, parts, strict=True))
        return loss + PENALTY * float(scaled**2 @ free), (gradient / spread + 2 * PENALTY * scaled) * free

    bounds = [(0 if name.startswith(NEVER_NEGATIVE) else None, None) for name in dumps[0].signals]
    found = minimize(objective, start * spread, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 80})
    return np.where(free, found.x / spread, start)


def fit_relevance(dumps: Sequence[Dump], weights: Floats) -> Floats:
    """Logistic regression on each question's top hits. Evidence weighs as much as all the rest together."""
    rows, truths, counts = [], [], []
    for dump in dumps:
        terms, gain, present = dump.top_hits(weights)
        answerable, general = dump.answerable[:, None], dump.general[:, None]
        # For a query with no answer, silence hangs on its first hit alone.
        first = np.arange(gain.shape[1]) == 0
        others = [answerable & (gain == 0), general & first, ~answerable & ~general & first]
        for part, count in zip([gain > 0, *others], [1.0, 0.4, 0.3, 0.3], strict=True):
            chosen = part & present
            rows.append(terms[chosen])
            truths.append(gain[chosen] > 0)
            counts.append(np.full(chosen.sum(), count / max(chosen.sum(), 50)))
    x, truth, weight = np.concatenate(rows), np.concatenate(truths), np.concatenate(counts)

    def objective(w: Floats) -> tuple[float, Floats]:
        logit = x @ w
        loss = weight @ (np.logaddexp(0, logit) - truth * logit) + 0.001 * w @ w
        return float(loss), (weight * (1 / (1 + np.exp(-logit)) - truth)) @ x + 0.002 * w

    return np.asarray(minimize(objective, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x)


def report(label: str, dumps: Sequence[Dump], weights: Floats) -> None:
    print(f"{label:18}", "  ".join(f"{dump.name} {dump.recall(weights):.3f}" for dump in dumps), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dumps", type=Path, nargs="+")
    parser.add_argument("--reranker", action="store_true")
    parser.add_argument("--ablate", type=Path, nargs="+")
    args = parser.parse_args()
    dumps = [Dump.read(path) for path in args.dumps]
    names, saved = dumps[0].signals, json.loads(WEIGHTS.read_text(encoding="utf-8"))
    start = np.array([(saved["score"] | FIXED).get(name, 0.0) for name in names])
    free = np.array([name not in FIXED and (name == "reranker") == args.reranker for name in names])

    if args.ablate:
        tests = [Dump.read(path) for path in args.ablate]
        report("all signals", tests, start)
        for group in GROUPS:
            kept = np.array([not name.startswith(group) for name in names])
            report(f"without {group}", tests, fit_score(dumps, start * kept, free & kept))
        return

    weights = fit_score(dumps, start, free)
    report("recall@10", dumps, weights)
    saved["score"] = dict(zip(names, weights.round(3).tolist(), strict=True))
    if not args.reranker:
        terms = [*dumps[0].terms, *OWN, "behind_best"]
        saved["relevance"] = dict(zip(terms, fit_relevance(dumps, weights).round(3).tolist(), strict=True))
    WEIGHTS.write_text(json.dumps(saved, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
