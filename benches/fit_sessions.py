"""Fits the weights of the gate and of captured turns on projects' histories, and reports the
figures with each history left out of its own fit.

    fit_sessions.py DATA --home DIR [--write]

The signals come from `memcore context --explain` and `memcore recall --explain`, so they are those
that the product computes.
"""

import argparse
import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
from fit import WEIGHTS_FILE, Weights, rounded
from harness import Json
from histories import History, Place, Player, read_histories
from markdown_table import print_header, print_row
from replay import TOP_HITS, Tally, can_answer, print_figures, score, score_prompts, write_log
from scipy.optimize import minimize
from scipy.special import expit
from softmax import Array, Example, Problem

# These decide for very short sessions, for summaries, pull requests and dates, and against saved
# records. The data has too few of those, so they are not fitted.
FIXED_WEIGHTS = {
    "best_row",
    "summary",
    "reference",
    "in_period",
    "near_period",
    "fresh",
    "captured",
}
# A turn's weights are scaled until these add up to this, so that a note that matches as well wins.
WORD_SIGNALS = ("words_of_turn", "best_turn_in_session")
WORD_WEIGHT = 5.5
CANDIDATES_PER_QUESTION = 30

# How much more a session counts that the prompt needs, than one that only bears on it.
NEEDED_IMPORTANCE = 3
GATE_WEIGHT_DECAY = 0.01
MAX_SESSIONS_TOLD = 3
# After the fit, the gate's bias is moved until it speaks at as many prompts as it can while this
# share of those that need nothing get nothing.
SILENCE_RATE = 0.935
BIAS_SHIFTS = np.arange(2, -2, -0.05)


@dataclass
class Prompt:
    """The earlier sessions that were considered for one prompt."""

    place: Place
    sessions: list[int]
    has_conclusion: list[bool]
    # One row for each session.
    signals: Array


@dataclass
class Sample:
    """What was collected from one history."""

    history: History
    prompts: list[Prompt]
    questions: list[Example]


def unweighted(items: list[Json], weights: Weights) -> Array:
    """One row for each item. `--explain` gives weighted signals, so the weights are undone."""
    rows = [
        [item["signals"].get(name, 0) / weight for name, weight in weights.items()]
        for item in items
    ]
    return np.array(rows).reshape(len(items), len(weights))


def collect(history: History, home: Path, weights: dict[str, Weights]) -> Sample:
    """Plays a history, and prints the figures that the current weights give."""
    sample = Sample(history, [], [])
    with harness.memcore(home / history.name) as memcore:
        player = Player(memcore, history)

        def explain(place: Place, prompt: str) -> None:
            options = ["--json", "--explain", "--session", place[0], "--prompt", "-"]
            block = json.loads(player.run("context", *options, stdin=prompt))
            considered = block.get("considered", [])
            sessions = [int(item["session"]) for item in considered]
            has_conclusion = [item["has_conclusion"] for item in considered]
            signals = unweighted(considered, weights["gate"])
            sample.prompts.append(Prompt(place, sessions, has_conclusion, signals))

        player.play(explain)
        print_figures(history.name, score(player))
        write_log(player, home / f"{history.name}.txt")
        for question, evidence in history.questions:
            hits = player.recall(question, "--explain", "--limit", CANDIDATES_PER_QUESTION)
            hits = [hit for hit in hits if "captured" in hit["signals"]]
            right = [can_answer(hit) and player.turn_of(hit) in evidence for hit in hits]
            targets = [np.flatnonzero(right).tolist()] if any(right) else []
            signals = unweighted(hits, weights["turn"])
            sample.questions.append(Example("sessions", signals, right, targets))
    return sample


def load_or_collect(history: History, home: Path, weights: dict[str, Weights]) -> Sample:
    path = home / f"{history.name}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(collect(history, home, weights)))
    sample: Sample = pickle.loads(path.read_bytes())
    return sample


def simulate(sample: Sample, weights: Array, tally: Tally) -> None:
    """Scores what the gate would say with these weights."""
    told: dict[Place, list[int]] = {}
    brought_up: dict[int, set[int]] = {}
    for prompt in sample.prompts:
        known = brought_up.setdefault(prompt.place[0], set())
        scores = prompt.signals @ weights
        passing = [
            prompt.sessions[row]
            for row in np.argsort(-scores)
            if scores[row] >= 0 and prompt.has_conclusion[row]
        ]
        told[prompt.place] = [other for other in passing if other not in known][:MAX_SESSIONS_TOLD]
        known.update(told[prompt.place])
    score_prompts(sample.history, told, tally)


def fit_logistic(samples: list[Sample], start: Array, is_free: list[bool]) -> Array:
    signals = np.vstack([prompt.signals for sample in samples for prompt in sample.prompts])
    is_related = []
    importance = []
    for sample in samples:
        for prompt in sample.prompts:
            related = sample.history.related.get(prompt.place, set())
            needs = sample.history.needs.get(prompt.place, set())
            is_related += [session in related for session in prompt.sessions]
            importance += [NEEDED_IMPORTANCE if other in needs else 1 for other in prompt.sessions]
    targets = np.array(is_related)
    factors = np.array(importance)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        scores = signals @ weights
        loss = factors @ (np.logaddexp(0, scores) - targets * scores)
        gradient = signals.T @ (factors * (expit(scores) - targets))
        loss += GATE_WEIGHT_DECAY * weights @ weights
        gradient += 2 * GATE_WEIGHT_DECAY * weights
        return float(loss), gradient * is_free

    return np.asarray(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x)


def fit_gate(samples: list[Sample], old: Weights, left_out: str = "") -> Array:
    """`left_out` names a signal that is not used."""
    start = np.array([0 if name == left_out else weight for name, weight in old.items()])
    is_free = [name not in FIXED_WEIGHTS and name != left_out for name in old]
    fitted = fit_logistic(samples, start, is_free)
    is_bias = np.array([name == "base" for name in old])
    for shift in BIAS_SHIFTS:
        shifted: Array = fitted + shift * is_bias
        tally = Tally()
        for sample in samples:
            simulate(sample, shifted, tally)
        if tally.mean("silent") >= SILENCE_RATE:
            break
    return shifted


def fit_turns(samples: list[Sample], old: Weights) -> Array:
    questions = [question for sample in samples for question in sample.questions]
    is_free = np.array([name not in FIXED_WEIGHTS for name in old])
    start = np.array(list(old.values()))
    fitted = Problem(questions, is_free.tolist()).fit(start)
    word_weight = sum(fitted[list(old).index(name)] for name in WORD_SIGNALS)
    return np.where(is_free, fitted * WORD_WEIGHT / word_weight, start)


def print_left_out(samples: list[Sample], old: dict[str, Weights]) -> None:
    with_model = Tally()
    by_words = Tally()
    for sample in samples:
        others = [other for other in samples if other is not sample]
        simulate(sample, fit_gate(others, old["gate"]), with_model)
        simulate(sample, fit_gate(others, old["gate"], "meaning"), by_words)
        turn_weights = fit_turns(others, old["turn"])
        for question in sample.questions:
            top = np.argsort(-(question.signals @ turn_weights))[:TOP_HITS]
            with_model.add("answered", any(question.right[row] for row in top))
    figures = ("apt", "helped", "silent")
    print_header("Each history left out", *figures, "answered")
    shares = [f"{with_model.mean(figure):.3f}" for figure in (*figures, "answered")]
    print_row("With the model", *shares)
    print_row("By words", *(f"{by_words.mean(figure):.3f}" for figure in figures), "")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--home",
        type=Path,
        required=True,
        help="keeps the signals, so that a second run plays nothing",
    )
    parser.add_argument(
        "--write", action="store_true", help="update the weights in the source; then build again"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    old = json.loads(WEIGHTS_FILE.read_text())
    histories = read_histories(arguments.data)
    samples = [load_or_collect(history, arguments.home, old) for history in histories]

    print_left_out(samples, old)
    new = {
        "turn": rounded(old["turn"], fit_turns(samples, old["turn"])),
        "gate": rounded(old["gate"], fit_gate(samples, old["gate"])),
        "gate_by_words": rounded(old["gate"], fit_gate(samples, old["gate"], "meaning")),
    }
    print(json.dumps(new))
    if arguments.write:
        WEIGHTS_FILE.write_text(json.dumps(old | new, indent=2) + "\n")


if __name__ == "__main__":
    main()
