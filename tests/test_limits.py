"""Input past a limit is refused under a memory cap, and large input costs no more than its size."""

import os
import subprocess
from dataclasses import dataclass

import pytest
from inputs import FILES
from machine import MEMCORE, json_lines, process_status

MEMORY_CAP_KIB = 400_000
HUGE_FILE_BYTES = 3 * 2**30
# How many bytes of memory each further byte of an imported file may take.
MAX_MEMORY_PER_BYTE = 100

# Shell commands that print input.
ENDLESS_TEXT = r"tr '\0' x </dev/zero"
ENDLESS_RECORD = f"""(printf '[{{"text":"'; {ENDLESS_TEXT})"""
ENDLESS_BRACKETS = r"tr '\0' '[' </dev/zero"
DEEP_METADATA = r"""(printf '{"text":"a","metadata":'; yes '{"a":' | head -100000 | tr -d '\n')"""


def run_capped(machine, *arguments, source="true"):
    """Runs the command on what the shell command `source` prints, with little room for data."""
    script = f'{source} | (ulimit -d {MEMORY_CAP_KIB}; exec timeout 60 "$@")'
    return machine.call("sh", "-c", script, "sh", MEMCORE, *arguments, code=None)


@pytest.mark.parametrize(
    ("source", "command", "cause"),
    [
        (ENDLESS_TEXT, "remember", "limit"),
        (ENDLESS_TEXT, "import", "limit"),
        (ENDLESS_RECORD, "import", "limit"),
        (ENDLESS_BRACKETS, "import", "record"),
        (DEEP_METADATA, "import", "limit"),
    ],
)
def test_endless_input_is_refused(machine, source, command, cause):
    result = run_capped(machine, command, "-", source=source)
    assert result.returncode == 1, result.stderr[:300]
    assert cause in result.stderr, result.stderr[:300]
    assert machine.json("list") == []


def test_a_hook_ignores_endless_input(machine):
    result = run_capped(machine, "hook", "claude-code", source=ENDLESS_TEXT)
    assert result.returncode == 0
    assert result.stdout == ""
    assert result.stderr == ""


@pytest.mark.parametrize(
    "name", ["huge.md", "huge.jsonl", ".memcore/config.toml", ".claude/settings.json"]
)
def test_a_huge_file_is_refused_unread(machine, name):
    path = machine.write_file(name, "")
    os.truncate(path, HUGE_FILE_BYTES)
    if name == ".claude/settings.json":
        result = run_capped(machine, "install", "claude-code", "--yes")
    else:
        result = run_capped(machine, "import", path)
    path.unlink()

    assert result.returncode == 1, result.stderr[:300]
    assert "limit" in result.stderr, result.stderr[:300]
    assert path.name in result.stderr, result.stderr[:300]


@pytest.mark.parametrize("capped_side", ["command", "service"])
def test_an_import_that_there_is_no_memory_for_is_refused(machine, capped_side):
    records = ({"text": f"note {index}"} for index in range(400_000))
    (machine.shop / "large.jsonl").write_text(json_lines(records))
    # The service that this starts inherits the cap.
    assert run_capped(machine, "remember", "kept").returncode == 0
    services = machine.services()

    if capped_side == "command":
        message = run_capped(machine, "import", "large.jsonl").stderr
    else:
        message = machine.run_failing("import", "large.jsonl")
    assert "MB of memory" in message
    assert machine.texts("list") == ["kept"]
    assert machine.services() == services


@dataclass
class ImportCost:
    file_bytes: int
    # The peaks of the command and of the service, added up.
    memory_bytes: int


def measure_import(machine, name, size):
    """Imports one of the generated files, and searches it."""
    file = machine.shop / name
    file.write_text(FILES[name](size))
    machine.run("status")
    [service] = machine.services()

    command = subprocess.Popen(
        [MEMCORE, "import", name], cwd=machine.shop, env=machine.env, stdout=subprocess.DEVNULL
    )
    # Unlike `Popen.wait`, this gives the child's use of resources.
    _, command.returncode, usage = os.wait4(command.pid, 0)
    assert command.returncode == 0
    assert machine.json("recall", "--all", "w0")

    peak_kib = process_status(service, "VmHWM") + usage.ru_maxrss
    return ImportCost(file_bytes=file.stat().st_size, memory_bytes=peak_kib * 1024)


@pytest.mark.parametrize("name", FILES)
def test_ten_times_the_input_takes_memory_in_proportion(new_machine, name):
    small = measure_import(new_machine("400"), name, 400)
    large = measure_import(new_machine("4000"), name, 4000)
    added_memory = large.memory_bytes - small.memory_bytes
    added_input = large.file_bytes - small.file_bytes
    assert added_memory < MAX_MEMORY_PER_BYTE * added_input, (small, large)
