"""Imports each file of `inputs.py` at one size and at ten times that, and searches it once.

scaling.py [SIZE]

It runs without a model.
"""

import sys
import tempfile
import time
from pathlib import Path

import harness
from inputs import FILES
from markdown_table import print_header, print_row

DEFAULT_SIZE = 10_000


def measure(name: str, size: int) -> str:
    """The time taken and the service's peak memory, as a cell of the table."""
    with tempfile.TemporaryDirectory() as scratch, harness.memcore(Path(scratch)) as command:
        file = command.home / name
        file.write_text(FILES[name](size))
        command.data.mkdir(mode=0o700)
        (command.data / "config.toml").write_text('[model]\nname = "none"\n')
        # This starts the service, so that its start is not timed.
        command.run("status")

        start = time.perf_counter()
        command.run("import", file)
        command.run("recall", "--all", "w7")
        seconds = time.perf_counter() - start
        return f"{seconds:.2f} s, {harness.peak_mib(command.service())} MiB"


def main() -> None:
    small = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_SIZE
    large = small * 10
    print_header("File", f"{small:,} records or tool calls", f"{large:,}")
    for name in FILES:
        print_row(f"`{name}`", measure(name, small), measure(name, large))


if __name__ == "__main__":
    main()
