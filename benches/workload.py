"""What the speed benchmark stores and asks, and its stopwatch."""

import itertools
import random
import re
import sys
import sysconfig
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
PROJECT = "bench"
DIMENSIONS = 384
BATCH = 5000
CALLS = 100
ERASURES = 3


class Times(defaultdict[str, list[float]]):
    """Milliseconds, by operation."""

    def __init__(self) -> None:
        super().__init__(list)

    def of(self, name: str, call: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
        start = time.perf_counter()
        result = call(*arguments, **options)
        self[name].append((time.perf_counter() - start) * 1e3)
        return result

    def each(self, name: str, call: Callable[[Any], T], arguments: Iterable[Any]) -> list[T]:
        """Times one call for each argument, in a row."""
        return [self.of(name, call, argument) for argument in arguments]


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr)


@cache
def sentences() -> list[str]:
    """Programmers' prose: the sentences in the comments and docstrings of Python's own library."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [
        file
        for file in sorted(library.rglob("*.py"))
        if not {"site-packages", "test"} & set(file.parts)
    ]
    prose = " ".join(
        " ".join(file.read_text(errors="ignore").replace("#", " ").split()) for file in files
    )
    return sorted(set(re.findall(r"\b[A-Z][a-z]+(?: [\w'(),-]+){5,25}\.(?= )", prose)))


class Workload:
    """`size` records of two sentences each. Their vectors are synthetic: clusters in 48 dimensions, with noise."""

    def __init__(self, size: int) -> None:
        self.size, self.chance, self.numbers = (
            size,
            random.Random(size),
            np.random.default_rng(size),
        )
        self.centres = self.numbers.standard_normal((200, 48), np.float32)
        self.basis = self.numbers.standard_normal((48, DIMENSIONS), np.float32) / 10
        self.texts = self.prose(size)
        self.vectors = np.concatenate(
            [self.directions(min(BATCH, size - at)) for at in range(0, size, BATCH)]
        )
        self.query_vectors = self.directions(CALLS)
        self.queries = [" ".join(text.split()[:10]) for text in self.prose(CALLS)]
        self.both = [*zip(self.queries, self.query_vectors, strict=True)]

    def prose(self, count: int) -> list[str]:
        return [" ".join(self.chance.choices(sentences(), k=2)) for _ in range(count)]

    def directions(self, count: int) -> Any:
        latent = self.numbers.choice(self.centres, count) + self.numbers.standard_normal(
            (count, 48), np.float32
        )
        vectors = (
            latent @ self.basis
            + self.numbers.standard_normal((count, DIMENSIONS), np.float32) * 0.3
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def batches(self) -> Iterator[tuple[range, list[str], Any]]:
        for start, end in itertools.pairwise([*range(0, self.size, BATCH), self.size]):
            yield range(start, end), self.texts[start:end], self.vectors[start:end]

    def exactness(self, found: list[list[int]]) -> float:
        """The share of each query's exact top 10 among the positions that were found for it."""
        exact = [np.argpartition(-(self.vectors @ query), 10)[:10] for query in self.query_vectors]
        return sum(
            len(set(own) & set(true.tolist())) for own, true in zip(found, exact, strict=True)
        ) / (10 * CALLS)
