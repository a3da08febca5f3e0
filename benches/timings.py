"""The speed benchmark's stopwatch."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class Timings(defaultdict[str, list[float]]):
    """The milliseconds of each call, by operation."""

    def __init__(self) -> None:
        super().__init__(list)

    def measure(self, operation: str, call: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Times `call(*args, **kwargs)`, and returns its result."""
        start = time.perf_counter()
        result = call(*args, **kwargs)
        self[operation].append((time.perf_counter() - start) * 1e3)
        return result

    def measure_each(
        self, operation: str, call: Callable[[Any], T], arguments: Iterable[Any]
    ) -> list[T]:
        """Times one call for each argument, in a row."""
        return [self.measure(operation, call, argument) for argument in arguments]


def report(text: str) -> None:
    """Prints a result that has no place in the table of times."""
    print(f"  {text}", file=sys.stderr)
