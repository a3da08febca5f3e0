"""Times memcore through every interface, and its peers beside it. Prints milliseconds: median / p99.

speed.py --rust PROGRAM [--sizes 1000,100000] [--only python,hooks,chromadb]
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import doors
import harness
import numpy as np
import rivals
from hooks import hooks
from workload import Times, Workload

# Past these sizes a peer takes hours to load on a small machine.
LARGEST = {"mem0": 10_000, "chromadb": 100_000}


def cell(times: list[float] | None) -> str:
    if not times:
        return ""
    figures = np.percentile(times, [50, 99] if len(times) >= 20 else [50])
    return " / ".join(f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rust", required=True, help="the built example `speed`")
    parser.add_argument("--sizes", default="1000,10000,100000,1000000")
    parser.add_argument("--only", help="the columns to measure")
    arguments = parser.parse_args()
    for size in map(int, arguments.sizes.split(",")):
        work = Workload(size)
        with (
            tempfile.TemporaryDirectory() as scratch,
            harness.away_from_home(Path(scratch)),
            harness.memcore(Path(scratch)) as command,
        ):
            columns: dict[str, Callable[[], Times]] = {
                "python": partial(doors.python, work, command),
                "rust": partial(doors.planned, work, command, arguments.rust),
                **{
                    door.__name__: partial(door, work, command)
                    for door in [doors.node, doors.cli, doors.mcp, hooks]
                },
                "http": partial(doors.over_http, work, command),
                **{
                    peer.__name__: partial(peer, work, Path(scratch, peer.__name__))
                    for peer in [
                        rivals.chromadb,
                        rivals.lancedb,
                        rivals.lancedb_hybrid,
                        rivals.mem0,
                    ]
                },
            }
            wanted = (
                arguments.only.split(",")
                if arguments.only
                else [name for name in columns if size <= LARGEST.get(name, size)]
            )
            results = {name: columns[name]() for name in wanted}
        print(f"\n| {size:,} records | {' | '.join(results)} |\n|---{'|---' * len(results)}|")
        for operation in dict.fromkeys(
            operation for times in results.values() for operation in times
        ):
            print(
                f"| {operation} | {' | '.join(cell(times.get(operation)) for times in results.values())} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
