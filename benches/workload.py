"""What the speed benchmark stores and asks."""

import base64
import random
import re
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from harness import Json
from timings import report

PROJECT = "bench"
DIMENSIONS = 384
# How many records one import takes.
BATCH_SIZE = 5000
# How often a quick operation is timed, and how often memcore's `forget` is.
CALLS = 100
ERASURES = 3
# How many records a search asks for, and how many a list does.
TOP_K = 10
LIST_LIMIT = 50
# How many texts are imported without vectors, to time the embedding too.
EMBEDDED_IMPORT_SIZE = 1000

QUERY_WORDS = 10
CLUSTERS = 200
LATENT_DIMENSIONS = 48
NOISE = 0.3

# A capitalised word, 5 to 25 more words, and a full stop.
SENTENCE = r"\b[A-Z][a-z]+(?: [\w'(),-]+){5,25}\.(?= )"


@cache
def sentences() -> list[str]:
    """Programmers' prose: the sentences in the comments and docstrings of Python's own library."""
    sources = []
    for file in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" in file.parts or "test" in file.parts:
            continue
        words = file.read_text(errors="ignore").replace("#", " ").split()
        sources.append(" ".join(words))
    return sorted(set(re.findall(SENTENCE, " ".join(sources))))


def first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def to_base64(vector: Any) -> str:
    """A vector in the compact form that memcore's JSON takes."""
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


@dataclass
class Batch:
    """The records of one import."""

    positions: range
    texts: list[str]
    vectors: Any

    def records(self, encode_vector: Callable[[Any], Any] = lambda vector: vector) -> list[Json]:
        """The records as memcore takes them, each with its position as its key."""
        return [
            {"text": text, "vector": encode_vector(vector), "key": str(position)}
            for position, text, vector in zip(self.positions, self.texts, self.vectors, strict=True)
        ]


class Workload:
    """`size` records of two sentences each, and queries for them.

    The vectors are synthetic: clusters in a space of few dimensions, projected up, with noise.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.text_random = random.Random(size)
        self.vector_random = np.random.default_rng(size)
        self.centres = self.gaussian(CLUSTERS, LATENT_DIMENSIONS)
        self.projection = self.gaussian(LATENT_DIMENSIONS, DIMENSIONS) / 10

        self.texts = self.random_texts(size)
        self.vectors = np.concatenate(
            [self.random_vectors(len(positions)) for positions in self.batch_positions()]
        )
        self.query_vectors = self.random_vectors(CALLS)
        self.queries = [first_words(text, QUERY_WORDS) for text in self.random_texts(CALLS)]
        self.queries_with_vectors = list(zip(self.queries, self.query_vectors, strict=True))

    def random_texts(self, count: int) -> list[str]:
        return [" ".join(self.text_random.choices(sentences(), k=2)) for _ in range(count)]

    def gaussian(self, rows: int, columns: int) -> Any:
        return self.vector_random.standard_normal((rows, columns), np.float32)

    def random_vectors(self, count: int) -> Any:
        centres = self.vector_random.choice(self.centres, count)
        latent = centres + self.gaussian(count, LATENT_DIMENSIONS)
        vectors = latent @ self.projection + self.gaussian(count, DIMENSIONS) * NOISE
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def batch_positions(self) -> Iterator[range]:
        for start in range(0, self.size, BATCH_SIZE):
            yield range(start, min(start + BATCH_SIZE, self.size))

    def batches(self) -> Iterator[Batch]:
        for positions in self.batch_positions():
            part = slice(positions.start, positions.stop)
            yield Batch(positions, self.texts[part], self.vectors[part])

    def report_accuracy(self, system: str, results: list[list[int]]) -> None:
        """Reports how many of the exact nearest records a system found.

        `results` has the positions that it gave for each of `query_vectors`.
        """
        correct = 0
        for positions, query in zip(results, self.query_vectors, strict=True):
            exact = np.argpartition(-(self.vectors @ query), TOP_K)[:TOP_K]
            correct += len(set(positions) & set(exact.tolist()))
        report(f"{system} finds {correct / (TOP_K * CALLS):.3f} of the exact top {TOP_K}")
