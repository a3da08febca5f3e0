"""Reads the retrieval data sets, and scores rankings against their evidence.

docs/benchmarks.md gives the format and the measures.
"""

import json
import lzma
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from harness import Json


@dataclass(frozen=True)
class Unit:
    """What the evidence of a history's questions refers to."""

    # The field of a record that the evidence names.
    field: str
    # How many distinct values of that field count, from the top of a ranking.
    cutoff: int
    # How many records to ask a system for.
    depth: int


RECORDS = Unit(field="key", cutoff=10, depth=10)
SESSIONS = Unit(field="session", cutoff=5, depth=100)


def unit_of(history: Json) -> Unit:
    return RECORDS if history["unit"] == "memory" else SESSIONS


def data_sets(folder: Path) -> dict[str, Path]:
    """The file of each data set, by name."""
    return {path.name.split(".")[0]: path for path in sorted(folder.glob("*.jsonl*"))}


def read_lines(path: Path) -> Iterator[Json]:
    """The values in a `.jsonl` or `.jsonl.xz` file."""
    open_file = lzma.open if path.suffix == ".xz" else open
    with open_file(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def share_found(ranking: Sequence[str], evidence: Sequence[str], cutoff: int) -> float:
    """The share of the evidence among the first `cutoff` distinct entries of the ranking."""
    top = list(dict.fromkeys(ranking))[:cutoff]
    return len(set(top) & set(evidence)) / len(evidence)


def measures(shares: Sequence[float]) -> dict[str, float]:
    """Sums up the shares of evidence that were found, one for each question."""
    exact = {
        "any": mean(share > 0 for share in shares),
        "recall": mean(shares),
        "all": mean(share == 1 for share in shares),
    }
    return {name: round(value, 3) for name, value in exact.items()}
