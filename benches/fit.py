"""Fits the ranking and relevance weights, and reports each set's figures, plain and with each history left out.

    fit.py DATA --home DIR [--cases FILE...] [--write]

DATA has the retrieval sets. A file of cases has memories, and prompts with what each should bring back.
The signals come from `memcore recall --explain`, so they are those that the product computes.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
from harness import Json
from numpy.typing import NDArray
from scipy.optimize import minimize

WEIGHTS = harness.ROOT / "memcore/src/retrieve/weights.json"
CANDIDATES = 120
# The data has no rules or pins, no history that should fade, and no store of another size, so these are set by hand.
FIXED = {"saved", "fresh", "crowd"}
DECAY = 2e-3
Array = NDArray[np.float64]


@dataclass
class Question:
    data_set: str
    history: str
    hits: list[Json]
    names: list[str]
    evidence: list[str]
    count: int

    def signals(self, weights: dict[str, float], prefix: str = "") -> Array:
        rows = [
            [hit["signals"].get(prefix + name, 0) / weight for name, weight in weights.items()]
            for hit in self.hits
        ]
        return np.array(rows).reshape(len(rows), len(weights))


def questions(data: Path, home: Path) -> Iterator[Question]:
    for name, path in harness.data_sets(data).items():
        with harness.memcore(home / name) as memcore:
            for history in harness.read(path):
                memcore.load(history["name"], history["memories"])
                field, count = harness.unit(history)
                for question in history["questions"]:
                    hits = memcore.recall(
                        history["name"], question, "--explain", "--limit", CANDIDATES
                    )[:CANDIDATES]
                    yield Question(
                        name,
                        history["name"],
                        hits,
                        [hit[field] for hit in hits],
                        question["evidence"],
                        count,
                    )


def cases(files: list[Path], home: Path) -> Iterator[Question]:
    with harness.memcore(home / "cases") as memcore:
        for path in files:
            lines = list(harness.read(path))
            memcore.load(
                path.stem,
                [{"key": line["id"], "text": line["memory"]} for line in lines if "memory" in line],
            )
            for line in (line for line in lines if "prompt" in line):
                hits = memcore.recall(
                    path.stem, {"text": line["prompt"]}, "--explain", "--limit", 24
                )
                yield Question(
                    "cases", path.stem, hits, [hit["key"] for hit in hits], line["expect"], 3
                )


class Problem:
    """Softmax over each question's candidates. A data set counts by the square root of its size."""

    def __init__(
        self, given: list[Question], weights: dict[str, float], prefix: str, sharpness: float
    ) -> None:
        self.given, self.start = given, np.array([*weights.values()])
        self.free = np.array([name not in FIXED for name in weights])
        width = max(len(question.hits) for question in given) + 1
        self.signals = np.zeros((len(given), width, len(weights)), np.float32)
        self.present, self.right = np.zeros((2, len(given), width), bool)
        # Relevance has one more candidate, with no signals: saying nothing.
        self.present[:, -1] = bool(prefix)
        for at, question in enumerate(given):
            size = len(question.hits)
            self.signals[at, :size], self.present[at, :size] = (
                question.signals(weights, prefix) * sharpness,
                True,
            )
            self.right[at, :size] = [name in question.evidence for name in question.names]
            self.right[at, -1] = bool(prefix) and not question.evidence
        sizes = Counter(question.data_set for question in given)
        self.shares = np.array(
            [(sizes[question.data_set] * 400) ** -0.5 for question in given]
        ) * self.right.any(axis=1)
        # Each piece of evidence should beat the wrong candidates by itself, when there are few pieces.
        self.targets = [
            (at, self.right[at] & (np.array([*q.names, *[""] * (width - len(q.names))]) == name))
            for at, q in enumerate(given)
            if len(q.evidence) <= 3 and not prefix
            for name in set(q.evidence) & set(q.names)
        ]
        self.targets += [
            (at, self.right[at])
            for at, q in enumerate(given)
            if (prefix or len(q.evidence) > 3) and self.right[at].any()
        ]

    def fit(self, used: NDArray[np.bool_], start: Array) -> Array:
        rows, wanted = (np.array(part) for part in zip(*self.targets, strict=True))
        rivals = wanted | (self.present & ~self.right)[rows]
        shares = (self.shares * used)[rows] / np.bincount(rows)[rows]

        def loss(weights: Array) -> tuple[float, Array]:
            scores = (self.signals @ weights.astype(np.float32)).astype(np.float64)
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))[rows]
            every, right = odds * rivals, odds * wanted
            slope = np.zeros(scores.shape, np.float32)
            np.add.at(
                slope,
                rows,
                (every / every.sum(1, keepdims=True) - right / right.sum(1, keepdims=True))
                * shares[:, None],
            )
            value = shares @ np.log(every.sum(1) / right.sum(1)) + DECAY * weights @ weights
            return float(value), (
                np.tensordot(slope, self.signals, 2) + 2 * DECAY * weights
            ) * self.free

        return np.asarray(
            minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
        )

    def found(self, at: int, weights: Array) -> float:
        question = self.given[at]
        order = np.argsort(-(self.signals[at, : len(question.names)] @ weights), kind="stable")
        return harness.share_found(
            [question.names[place] for place in order], question.evidence, question.count
        )


def rank(given: list[Question], weights: dict[str, float]) -> Array:
    problem = Problem([question for question in given if question.evidence], weights, "", 1)
    histories = np.array([f"{question.data_set}/{question.history}" for question in problem.given])
    fitted = problem.fit(histories != "", problem.start)
    without = {history: problem.fit(histories != history, fitted) for history in set(histories)}
    for name in dict.fromkeys(question.data_set for question in problem.given):
        own = [at for at, question in enumerate(problem.given) if question.data_set == name]
        plain = [problem.found(at, fitted) for at in own]
        left_out = [problem.found(at, without[histories[at]]) for at in own]
        print(
            f"{name:14} plain {harness.measures(plain)}  history left out {harness.measures(left_out)}"
        )
    return fitted


def bearing(given: list[Question], weights: dict[str, float]) -> Array:
    """The base is then moved, so that a memory is shown from where 94% of the prompts that need none get none."""
    problem = Problem(given, weights, "bearing.", 5)
    fitted = problem.fit(np.ones(len(given), bool), problem.start)
    best = np.where(problem.present[:, :-1], problem.signals[:, :-1] @ fitted / 5, -9).max(axis=1)
    fitted[list(weights).index("base")] -= np.quantile(best[problem.right[:, -1]], 0.94)
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--home",
        type=Path,
        required=True,
        help="keeps the stores, so that a second run embeds nothing",
    )
    parser.add_argument(
        "--cases", type=Path, nargs="+", default=sorted(harness.ROOT.glob("tests/cases/recall-*"))
    )
    parser.add_argument(
        "--write", action="store_true", help="update the weights in the source; then build again"
    )
    arguments = parser.parse_args()
    weights = json.loads(WEIGHTS.read_text())
    prompts = list(cases(arguments.cases, arguments.home))
    fitted = {
        "rank": rank([*questions(arguments.data, arguments.home), *prompts], weights["rank"]),
        "bearing": bearing(prompts, weights["bearing"]),
    }
    # A weight of exactly zero would hide its signal from the next fit.
    weights = {
        part: {
            name: round(value, 2) or 0.01
            for name, value in zip(weights[part], fitted[part].tolist(), strict=True)
        }
        for part in fitted
    }
    print(json.dumps(weights))
    if arguments.write:
        WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
