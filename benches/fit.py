"""Fits the ranking and relevance weights, and reports each set's figures, plain and with each
history left out.

    fit.py DATA --home DIR [--cases FILE...] [--write]

DATA has the retrieval sets. A file of cases has memories, and prompts with what each should bring
back. The signals come from `memcore recall --explain`, so they are those that the product computes.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
from evaluation import data_sets, measures, read_lines, share_found, unit_of
from harness import Json
from softmax import Array, Example, Problem

Weights = dict[str, float]

WEIGHTS_FILE = harness.ROOT / "memcore/src/retrieve/weights.json"
# The data has no rules or pins, no history that should fade, and no store of another size, so
# these weights are not fitted.
FIXED_WEIGHTS = {"saved", "fresh", "crowd"}
# A weight of exactly zero would hide its signal from the next fit, so it is written as this.
ZERO_SUBSTITUTE = 0.01

CANDIDATES_PER_QUESTION = 120
CANDIDATES_PER_CASE = 24
CASE_CUTOFF = 3
# Up to this many pieces of evidence, each should beat the wrong candidates by itself.
MAX_SEPARATE_EVIDENCE = 3

# What `--explain` puts before the names of the signals of relevance.
RELEVANCE_PREFIX = "bearing."
# Relevance scores are multiplied by this before the softmax.
RELEVANCE_SHARPNESS = 5
# The share of the prompts that need no memory which should get none.
SILENCE_RATE = 0.94
# Stands for the best relevance score of a prompt that has no candidates.
MIN_RELEVANCE = -9


@dataclass
class Question:
    data_set: str
    history: str
    hits: list[Json]
    # For each hit, the key or session by which evidence would name it.
    labels: list[str]
    evidence: list[str]
    # How many distinct labels count, from the top of a ranking.
    cutoff: int

    def signals(self, weights: Weights, prefix: str = "") -> Array:
        """One row for each hit. `--explain` gives weighted signals, so the weights are undone."""
        signals = np.zeros((len(self.hits), len(weights)))
        for row, hit in enumerate(self.hits):
            for column, (name, weight) in enumerate(weights.items()):
                signals[row, column] = hit["signals"].get(prefix + name, 0) / weight
        return signals

    def right(self) -> list[bool]:
        return [label in self.evidence for label in self.labels]

    def positions_of(self, labels: list[str]) -> list[int]:
        return [position for position, label in enumerate(self.labels) if label in labels]

    def score(self, signals: Array, weights: Array) -> float:
        """The share of the evidence that is found when these weights rank the hits."""
        order = np.argsort(-(signals @ weights), kind="stable")
        ranking = [self.labels[position] for position in order]
        return share_found(ranking, self.evidence, self.cutoff)


def data_set_questions(data: Path, home: Path) -> Iterator[Question]:
    for name, path in data_sets(data).items():
        with harness.memcore(home / name) as memcore:
            for history in read_lines(path):
                yield from history_questions(memcore, name, history)


def history_questions(memcore: harness.Command, data_set: str, history: Json) -> Iterator[Question]:
    memcore.load(history["name"], history["memories"])
    unit = unit_of(history)
    options = ["--explain", "--limit", CANDIDATES_PER_QUESTION]
    for question in history["questions"]:
        hits = memcore.recall(history["name"], question, *options)[:CANDIDATES_PER_QUESTION]
        yield Question(
            data_set=data_set,
            history=history["name"],
            hits=hits,
            labels=[hit[unit.field] for hit in hits],
            evidence=question["evidence"],
            cutoff=unit.cutoff,
        )


def case_questions(files: list[Path], home: Path) -> Iterator[Question]:
    options = ["--explain", "--limit", CANDIDATES_PER_CASE]
    with harness.memcore(home / "cases") as memcore:
        for path in files:
            lines = list(read_lines(path))
            memories = [line for line in lines if "memory" in line]
            prompts = [line for line in lines if "prompt" in line]
            records = [{"key": line["id"], "text": line["memory"]} for line in memories]
            memcore.load(path.stem, records)
            for line in prompts:
                hits = memcore.recall(path.stem, {"text": line["prompt"]}, *options)
                yield Question(
                    data_set="cases",
                    history=path.stem,
                    hits=hits,
                    labels=[hit["key"] for hit in hits],
                    evidence=line["expect"],
                    cutoff=CASE_CUTOFF,
                )


def ranking_example(question: Question, weights: Weights) -> Example:
    if len(question.evidence) <= MAX_SEPARATE_EVIDENCE:
        groups = [question.positions_of([piece]) for piece in set(question.evidence)]
    else:
        groups = [question.positions_of(question.evidence)]
    targets = [group for group in groups if group]
    return Example(question.data_set, question.signals(weights), question.right(), targets)


def relevance_example(question: Question, weights: Weights) -> Example:
    """Relevance has one more candidate, with no signals: saying nothing."""
    signals = question.signals(weights, RELEVANCE_PREFIX) * RELEVANCE_SHARPNESS
    signals = np.vstack([signals, np.zeros(len(weights))])
    right = [*question.right(), not question.evidence]
    positions = [position for position, is_right in enumerate(right) if is_right]
    targets = [positions] if positions else []
    return Example(question.data_set, signals, right, targets)


def make_problem(examples: list[Example], weights: Weights) -> Problem:
    return Problem(examples, is_free=[name not in FIXED_WEIGHTS for name in weights])


def fit_ranking(questions: list[Question], weights: Weights) -> Array:
    """Also prints each data set's figures."""
    questions = [question for question in questions if question.evidence]
    examples = [ranking_example(question, weights) for question in questions]
    problem = make_problem(examples, weights)
    fitted = problem.fit(np.array(list(weights.values())))

    histories = np.array([f"{question.data_set}/{question.history}" for question in questions])
    fitted_without = {
        history: problem.fit(fitted, included=histories != history) for history in set(histories)
    }
    for name in dict.fromkeys(question.data_set for question in questions):
        plain = []
        left_out = []
        for question, example, history in zip(questions, examples, histories, strict=True):
            if question.data_set == name:
                plain.append(question.score(example.signals, fitted))
                left_out.append(question.score(example.signals, fitted_without[history]))
        print(f"{name:14} plain {measures(plain)}  history left out {measures(left_out)}")
    return fitted


def fit_relevance(questions: list[Question], weights: Weights) -> Array:
    """After the fit, the base weight is moved to give the `SILENCE_RATE`."""
    examples = [relevance_example(question, weights) for question in questions]
    fitted = make_problem(examples, weights).fit(np.array(list(weights.values())))

    best_needless_scores = []
    for question in questions:
        if not question.evidence:
            scores = question.signals(weights, RELEVANCE_PREFIX) @ fitted
            best_needless_scores.append(scores.max(initial=MIN_RELEVANCE))
    fitted[list(weights).index("base")] -= np.quantile(best_needless_scores, SILENCE_RATE)
    return fitted


def rounded(old: Weights, fitted: Array) -> Weights:
    """The fitted values under the names of the `old` weights."""
    pairs = zip(old, fitted.tolist(), strict=True)
    return {name: round(value, 2) or ZERO_SUBSTITUTE for name, value in pairs}


def parse_arguments() -> argparse.Namespace:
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
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    old = json.loads(WEIGHTS_FILE.read_text())
    cases = list(case_questions(arguments.cases, arguments.home))
    questions = list(data_set_questions(arguments.data, arguments.home))

    ranking = fit_ranking(questions + cases, old["rank"])
    relevance = fit_relevance(cases, old["bearing"])
    new = {"rank": rounded(old["rank"], ranking), "bearing": rounded(old["bearing"], relevance)}
    print(json.dumps(new))
    if arguments.write:
        WEIGHTS_FILE.write_text(json.dumps(old | new, indent=2) + "\n")


if __name__ == "__main__":
    main()
