"""The model that `fit.py` fits: a softmax over the candidates of each question."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

WEIGHT_DECAY = 2e-3
# A data set counts by the square root of its size. In one of this size, the questions' losses are
# simply averaged.
REFERENCE_SET_SIZE = 400


@dataclass
class Example:
    """One question, as the model sees it."""

    data_set: str
    # One row for each candidate, and one column for each signal.
    signals: Array
    # Which candidates are right.
    right: list[bool]
    # Groups of right candidates, as positions. Each group should beat the wrong candidates by
    # itself, with the other right ones left aside.
    targets: list[list[int]]


class Problem:
    """The examples, padded to one number of candidates."""

    def __init__(self, examples: list[Example], is_free: list[bool]) -> None:
        """`is_free` says which weights may change."""
        self.is_free = np.array(is_free)
        width = max(len(example.right) for example in examples)
        self.signals = np.zeros((len(examples), width, len(is_free)), np.float32)
        is_wrong = np.zeros((len(examples), width), bool)
        rows = []
        wanted = []
        for row, example in enumerate(examples):
            count = len(example.right)
            self.signals[row, :count] = example.signals
            is_wrong[row, :count] = np.logical_not(example.right)
            for positions in example.targets:
                rows.append(row)
                wanted.append(np.isin(np.arange(width), positions))

        # Each of these has one entry for each target: its example, its own candidates, and those
        # together with the wrong ones.
        self.target_rows = np.array(rows)
        self.wanted = np.array(wanted)
        self.competing = self.wanted | is_wrong[self.target_rows]

        set_sizes = Counter(example.data_set for example in examples)
        self.importance = np.array(
            [(set_sizes[example.data_set] * REFERENCE_SET_SIZE) ** -0.5 for example in examples]
        )

    def fit(self, start: Array, included: Mask | None = None) -> Array:
        """The best weights for the `included` examples, or for all of them."""
        importance = self.importance if included is None else self.importance * included
        # An example's targets share its importance equally.
        rows = self.target_rows
        target_importance = importance[rows] / np.bincount(rows)[rows]
        result = minimize(
            self.loss_and_gradient,
            start,
            args=(target_importance,),
            jac=True,
            method="L-BFGS-B",
            options={"ftol": 1e-7},
        )
        return np.asarray(result.x)

    def loss_and_gradient(self, weights: Array, target_importance: Array) -> tuple[float, Array]:
        """The loss is the targets' negative log-likelihood, plus weight decay."""
        scores = (self.signals @ weights.astype(np.float32)).astype(np.float64)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))[self.target_rows]
        competing = odds * self.competing
        wanted = odds * self.wanted

        losses = np.log(competing.sum(axis=1) / wanted.sum(axis=1))
        loss = target_importance @ losses + WEIGHT_DECAY * weights @ weights

        by_target = (normalised(competing) - normalised(wanted)) * target_importance[:, None]
        by_score = np.zeros(scores.shape, np.float32)
        np.add.at(by_score, self.target_rows, by_target)
        gradient = np.tensordot(by_score, self.signals, 2) + 2 * WEIGHT_DECAY * weights
        return float(loss), gradient * self.is_free


def normalised(odds: Array) -> Array:
    """Scales each row to a sum of one."""
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
