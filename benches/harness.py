"""What the benchmarks share: the data files, their measures, and the `memcore` command in a home of its own."""

import json
import lzma
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import psutil

ROOT = Path(__file__).resolve().parent.parent
SERVER = str(ROOT / "bin" / "memcore-mcp")
Json = dict[str, Any]

TELEMETRY_OFF = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
os.environ.update(TELEMETRY_OFF)
os.environ.setdefault("MEMCORE_CACHE", str(Path.home() / ".cache" / "memcore"))


def read(path: Path) -> Iterator[Json]:
    with (
        lzma.open(path, "rt", encoding="utf-8")
        if path.suffix == ".xz"
        else path.open(encoding="utf-8") as file
    ):
        yield from map(json.loads, file)


def data_sets(folder: Path) -> dict[str, Path]:
    return {path.name.split(".")[0]: path for path in sorted(folder.glob("*.jsonl*"))}


def unit(history: Json) -> tuple[str, int]:
    """The field that evidence names, and how many of them count."""
    return ("key", 10) if history["unit"] == "memory" else ("session", 5)


def share_found(ranked: Sequence[str], evidence: Sequence[str], count: int) -> float:
    return len(set(list(dict.fromkeys(ranked))[:count]) & set(evidence)) / len(evidence)


def measures(shares: Sequence[float]) -> dict[str, float]:
    found = {
        "any": mean(share > 0 for share in shares),
        "recall": mean(shares),
        "all": mean(share == 1 for share in shares),
    }
    return {name: round(value, 3) for name, value in found.items()}


class Command:
    """`bin/memcore`, away from any real settings."""

    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        passed = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(("PATH", "HF_", "SSL_", "PIP_", "ORT_", "MEMCORE_CACHE"))
        }
        self.home, self.program = home, str(ROOT / "bin" / "memcore")
        self.environment = {
            **passed,
            "HOME": str(home),
            "MEMCORE_HOME": str(home / "data"),
            "TZ": "UTC",
        }

    def run(self, *arguments: object, given: str = "") -> str:
        command = [self.program, *map(str, arguments)]
        return subprocess.run(
            command,
            input=given,
            cwd=self.home,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        ).stdout

    def service(self) -> psutil.Process:
        servers = (
            one
            for one in psutil.process_iter(["cmdline", "cwd"])
            if one.info["cmdline"] == [SERVER, "serve"]
        )
        return next(one for one in servers if one.info["cwd"] == str(self.home / "data"))

    def load(self, project: str, records: Sequence[Json]) -> None:
        self.run(
            "import",
            "--project",
            project,
            "-",
            given="".join(json.dumps(record) + "\n" for record in records),
        )
        self.run("flush")

    def recall(self, project: str, question: Json, *options: object) -> list[Json]:
        moment = ("--now", question["asked_at"]) if "asked_at" in question else ()
        return list(
            json.loads(
                self.run(
                    "recall",
                    "--json",
                    "--project",
                    project,
                    *moment,
                    *options,
                    "--",
                    question["text"],
                )
            )
        )


def peak(process: psutil.Process) -> int:
    """The most MiB that a process has had resident."""
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10


@contextmanager
def memcore(home: Path) -> Iterator[Command]:
    command = Command(home.resolve())
    try:
        yield command
    finally:
        command.run("stop")


def away_from_home(folder: Path) -> AbstractContextManager[object]:
    """Gives the peers, which write to the home folder, another one."""
    return patch.dict(os.environ, HOME=str(folder))
