"""Fits weights.txt to the signals that `score_replies --signals` writes. Needs numpy and scipy.

    for flag in "" --joined; do score_replies $flag --signals tests/data/streams.dev.jsonl; done | python fit_trigger.py

A label says that a memory is relevant somewhere in a reply, so a memory's score is that of its best window.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

Floats = NDArray[np.float64]

WEIGHTS = Path(__file__).with_name("weights.txt")
PENALTY = 0.05
# How nearly the soft maximum over windows is the true one.
SHARPNESS = 4.0


@dataclass
class Pair:
    """A memory and a reply. `windows` has a row of signals for each window that shortlisted the memory."""

    user: str
    relevant: bool
    windows: Floats


def fit(pairs: list[Pair]) -> Floats:
    width = pairs[0].windows.shape[1]
    signals = np.zeros((len(pairs), max(len(pair.windows) for pair in pairs), width))
    absent = np.full(signals.shape[:2], -np.inf)
    for n, pair in enumerate(pairs):
        signals[n, : len(pair.windows)], absent[n, : len(pair.windows)] = pair.windows, 0
    truth = np.array([pair.relevant for pair in pairs])

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = SHARPNESS * (signals @ weights) + absent
        best = logsumexp(scores, axis=1)
        logits, shares = best / SHARPNESS, np.exp(scores - best[:, None])
        slope = np.einsum("p,pw,pws->s", expit(logits) - truth, shares, signals)
        value = np.logaddexp(0, np.where(truth, -logits, logits)).sum()
        return value + PENALTY * weights @ weights, slope + 2 * PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(width), jac=True, method="L-BFGS-B").x)


def main() -> None:
    replies = [json.loads(line) for line in sys.stdin]
    names = sorted({name for reply in replies for window in reply["windows"] for it in window.values() for name in it})
    pairs = []
    for reply in replies:
        for label in sorted({label for window in reply["windows"] for label in window} - set(reply["related"])):
            rows = [[window[label][name] for name in names] for window in reply["windows"] if label in window]
            pairs.append(Pair(reply["user"], label in reply["relevant"], np.array(rows)))

    left_out = {user: fit([it for it in pairs if it.user != user]) for user in {pair.user for pair in pairs}}
    chances = np.array([expit((pair.windows @ left_out[pair.user]).max()) for pair in pairs])
    truth, wanted = np.array([pair.relevant for pair in pairs]), sum(len(reply["relevant"]) for reply in replies)
    for cut in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7):
        found, false = (chances[truth] >= cut).sum() / wanted, (chances[~truth] >= cut).sum() / len(replies)
        print(f"each user left out in turn, at {cut}: {found:.2f} pushed, {false:.2f} false pushes a stream")
    lines = [f"{name} {weight:.3f}\n" for name, weight in zip(names, fit(pairs), strict=True)]
    WEIGHTS.write_text("# Written by fit_trigger.py.\n" + "".join(lines))


if __name__ == "__main__":
    main()
