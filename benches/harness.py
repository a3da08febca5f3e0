"""Runs the `memcore` command for a benchmark, in a home of its own.

Importing this module turns the peers' telemetry off, so it must be imported before they are.
"""

import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
from inputs import json_lines

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
MEMCORE = str(ROOT / "bin" / "memcore")
SERVER = str(ROOT / "bin" / "memcore-mcp")

# The command inherits only the environment variables whose names start with one of these.
INHERITED_PREFIXES = ("PATH", "HF_", "SSL_", "PIP_", "ORT_", "MEMCORE_CACHE")
TELEMETRY_OFF = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
os.environ.update(TELEMETRY_OFF)
os.environ.setdefault("MEMCORE_CACHE", str(Path.home() / ".cache" / "memcore"))


class Command:
    """`bin/memcore`, away from any real settings."""

    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.data = home / "data"
        inherited = {
            name: value for name, value in os.environ.items() if name.startswith(INHERITED_PREFIXES)
        }
        self.environment = {
            **inherited,
            "HOME": str(home),
            "MEMCORE_HOME": str(self.data),
            "TZ": "UTC",
        }

    def run(self, *arguments: object, stdin: str = "", folder: Path | None = None) -> str:
        result = subprocess.run(
            [MEMCORE, *map(str, arguments)],
            input=stdin,
            cwd=folder or self.home,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        )
        return result.stdout

    def service(self) -> psutil.Process:
        """The running service of this home."""
        for process in psutil.process_iter(["cmdline", "cwd"]):
            is_service = process.info["cmdline"] == [SERVER, "serve"]
            if is_service and process.info["cwd"] == str(self.data):
                return process
        raise LookupError(f"no service is running in {self.data}")

    def import_records(self, project: str, records: Iterable[Json]) -> None:
        self.run("import", "--project", project, "-", stdin=json_lines(records))

    def load(self, project: str, records: Iterable[Json]) -> None:
        """Imports the records, and waits until they have their vectors."""
        self.import_records(project, records)
        self.run("flush")

    def recall(self, project: str, question: Json, *options: object) -> list[Json]:
        arguments = ["recall", "--json", "--project", project]
        if "asked_at" in question:
            arguments += ["--now", question["asked_at"]]
        hits: list[Json] = json.loads(self.run(*arguments, *options, "--", question["text"]))
        return hits


@contextmanager
def memcore(home: Path) -> Iterator[Command]:
    """The command, with its service stopped at the end."""
    command = Command(home.resolve())
    try:
        yield command
    finally:
        command.run("stop")


def override_home(folder: Path) -> AbstractContextManager[object]:
    """Gives the peers, which write to the home folder, another one."""
    return patch.dict(os.environ, HOME=str(folder))


def peak_mib(process: psutil.Process) -> int:
    """The most memory that a process has had resident."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    kib = int(status.split("VmHWM:")[1].split()[0])
    return kib // 1024


def describe_memory(process: psutil.Process) -> str:
    usage = process.memory_info()
    resident_mib = usage.rss // 2**20
    private_mib = (usage.rss - usage.shared) // 2**20
    return f"{resident_mib} MiB, {private_mib} of them its own"
