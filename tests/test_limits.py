"""Input past a limit is refused under a memory cap, and large input costs no more than its size."""

import os
import subprocess

import pytest
from inputs import FILES
from machine import MEMCORE, status

CAP_KIB = 400_000


def capped(machine, source, *arguments):
    """Runs the command on what the shell command `source` prints, with little room for data."""
    script = f'{source} | (ulimit -d {CAP_KIB}; exec timeout 60 "$@")'
    return machine.call("sh", "-c", script, "sh", MEMCORE, *arguments, code=None)


ENDLESS = "tr '\\0' x </dev/zero"


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (ENDLESS, ["remember", "-"], "limit"),
        (ENDLESS, ["import", "-"], "limit"),
        (f"""(printf '[{{"text":"'; {ENDLESS})""", ["import", "-"], "limit"),
        ("tr '\\0' '[' </dev/zero", ["import", "-"], "record"),
        (
            """(printf '{"text":"a","metadata":'; yes '{"a":' | head -100000 | tr -d '\\n')""",
            ["import", "-"],
            "limit",
        ),
    ],
)
def test_endless_input_is_refused(machine, source, arguments, cause):
    done = capped(machine, source, *arguments)
    assert done.returncode == 1 and cause in done.stderr, done.stderr[:300]
    assert machine.json("list") == []


def test_a_hook_ignores_endless_input(machine):
    done = capped(machine, ENDLESS, "hook", "claude-code")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "name", ["huge.md", "huge.jsonl", ".memcore/config.toml", ".claude/settings.json"]
)
def test_a_huge_file_is_refused_unread(machine, name):
    path = machine.home / name
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(3 << 30)
    done = capped(
        machine,
        "true",
        *(["install", "claude-code", "--yes"] if "claude" in name else ["import", path]),
    )
    path.unlink()
    assert done.returncode == 1 and "limit" in done.stderr and path.name in done.stderr, (
        done.stderr[:300]
    )


@pytest.mark.parametrize("capped_side", ["command", "service"])
def test_an_import_that_there_is_no_memory_for_is_refused(machine, capped_side):
    (machine.shop / "large.jsonl").write_text(
        "".join(f'{{"text": "note {at}"}}\n' for at in range(400_000))
    )
    assert capped(machine, "true", "remember", "kept").returncode == 0
    services = machine.services()
    if capped_side == "command":
        message = capped(machine, "true", "import", "large.jsonl").stderr
    else:
        message = machine.refused("import", "large.jsonl")
    assert "MB of memory" in message
    assert machine.texts("list") == ["kept"] and machine.services() == services


def peak_kib(machine, file):
    """The most memory that importing and searching a file takes, in the command and the service together."""
    machine.run("status")
    [service] = machine.services()
    command = subprocess.Popen(
        [MEMCORE, "import", file], cwd=machine.shop, env=machine.env, stdout=subprocess.DEVNULL
    )
    _, command.returncode, usage = os.wait4(command.pid, 0)
    assert command.returncode == 0 and machine.json("recall", "--all", "w0")
    return status(service, "VmHWM") + usage.ru_maxrss


@pytest.mark.parametrize("name", FILES)
def test_ten_times_the_input_takes_memory_in_proportion(machines, name):
    """What the larger file adds must be within a fixed multiple of the bytes that it adds."""
    measured = []
    for size in [400, 4000]:
        machine = machines(str(size))
        (machine.shop / name).write_text(FILES[name](size))
        measured.append(((machine.shop / name).stat().st_size, peak_kib(machine, name) << 10))
    (small, small_peak), (large, large_peak) = measured
    assert large_peak - small_peak < 100 * (large - small), measured
