"""Times memcore through every interface, and its peers beside it.
Prints milliseconds: median / p99.

speed.py --rust PROGRAM [--sizes 1000,100000] [--only python,hooks,chromadb]
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import numpy as np
import peers
from interfaces.cli import time_cli
from interfaces.history import time_history
from interfaces.hooks import time_hooks
from interfaces.libraries import time_node, time_program, time_python
from interfaces.mcp_server import time_mcp
from interfaces.team_server import time_http
from markdown_table import print_header, print_row
from timings import Timings
from workload import Workload

# Past these sizes a column takes too long to load on a small machine.
MAX_SIZES = {"mem0": 10_000, "chromadb": 100_000, "history": 100_000}
MIN_SAMPLES_FOR_P99 = 20


def columns(
    workload: Workload, command: harness.Command, rust_program: str
) -> dict[str, Callable[[], Timings]]:
    """What measures each column, in the order in which they run."""
    home = command.home
    return {
        "python": partial(time_python, workload, command),
        "rust": partial(time_program, workload, command, rust_program),
        "node": partial(time_node, workload, command),
        "cli": partial(time_cli, workload, command),
        "mcp": partial(time_mcp, workload, command),
        "hooks": partial(time_hooks, workload, command),
        "history": partial(time_history, workload, command),
        "http": partial(time_http, workload, command),
        "chromadb": partial(peers.time_chromadb, workload, home / "chromadb"),
        "lancedb": partial(peers.time_lancedb, workload, home / "lancedb"),
        "lancedb_hybrid": partial(peers.time_lancedb_hybrid, workload, home / "lancedb_hybrid"),
        "mem0": partial(peers.time_mem0, workload, home / "mem0"),
    }


def measure(size: int, rust_program: str, only: str | None) -> dict[str, Timings]:
    workload = Workload(size)
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.override_home(Path(scratch)),
        harness.memcore(Path(scratch)) as command,
    ):
        available = columns(workload, command, rust_program)
        if only:
            names = only.split(",")
        else:
            names = [name for name in available if size <= MAX_SIZES.get(name, size)]
        return {name: available[name]() for name in names}


def format_milliseconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_cell(samples: list[float] | None) -> str:
    if not samples:
        return ""
    percentiles = [50, 99] if len(samples) >= MIN_SAMPLES_FOR_P99 else [50]
    return " / ".join(format_milliseconds(value) for value in np.percentile(samples, percentiles))


def print_table(size: int, results: dict[str, Timings]) -> None:
    print()
    print_header(f"{size:,} records", *results)
    operations = dict.fromkeys(operation for timings in results.values() for operation in timings)
    for operation in operations:
        cells = [format_cell(timings.get(operation)) for timings in results.values()]
        print_row(operation, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rust", required=True, help="the built example `speed`")
    parser.add_argument("--sizes", default="1000,10000,100000,1000000")
    parser.add_argument("--only", help="the columns to measure")
    arguments = parser.parse_args()
    for size in map(int, arguments.sizes.split(",")):
        print_table(size, measure(size, arguments.rust, arguments.only))


if __name__ == "__main__":
    main()
