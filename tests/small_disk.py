"""A data directory on a disk that fills up, and then turns read-only.

`test_crashes.py` runs `small_disk.py HOME` in a mount namespace of its own.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from machine import MEMCORE, Machine


def mount(machine, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", machine.data], check=True)


def fill_disk(ballast, free_bytes):
    """Grows the file `ballast` until about `free_bytes` are left."""
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    with ballast.open("r+b") as file:
        file.truncate(max(0, ballast.stat().st_size - free_bytes))


def attempt(machine, *arguments, **options):
    """Whether a command worked. One that did not must name the disk."""
    result = machine.call(MEMCORE, *arguments, code=None, **options)
    if result.returncode != 0:
        assert "disk" in result.stderr, (arguments, result.stderr)
    return result.returncode == 0


def hook_notice(machine, event, **fields):
    """What the hook tells the user."""
    return machine.hook_reply(event, **fields).get("systemMessage", "")


def check_full_disk(machine):
    """Returns how many records the store has at the end."""
    ballast = machine.data / "ballast"
    expected = {f"note {index} " + "walrus " * 50 for index in range(300)}
    machine.import_records({"text": text} for text in expected)
    refused_erasures = 0

    # With more and more room, the disk runs out at a later step of a write or an erasure.
    for free_bytes in [0, 8_000, 30_000, 100_000, 200_000, 400_000]:
        narwhal_id = machine.json("remember", f"the narwhal {free_bytes}")["id"]
        fill_disk(ballast, free_bytes)

        long_text = f"{free_bytes} " + "otter " * 20_000
        if attempt(machine, "remember", "-", stdin=long_text):
            expected.add(long_text)
        if not attempt(machine, "forget", narwhal_id):
            refused_erasures += 1
        machine.send_prompt("ok")
        assert machine.json("recall", "walrus")
        machine.kill_services()
        attempt(machine, "list")

        ballast.unlink()
        machine.call(MEMCORE, "forget", narwhal_id, code=None)
        stored = {text.strip() for text in machine.texts("list")}
        assert stored == {text.strip() for text in expected}

    assert refused_erasures >= 2
    machine.run("forget", 1)
    assert machine.files_containing("narwhal") == []
    return len(expected) - 1


def check_read_only_disk(machine, record_count):
    machine.run("stop")
    mount(machine, "remount,ro")
    assert str(machine.data) in machine.run_failing("remember", "during")
    assert "Read-only" in hook_notice(machine, "SessionStart", source="startup")
    assert hook_notice(machine, "UserPromptSubmit", prompt="Is anybody there?") == ""

    mount(machine, "remount,rw")
    machine.run("remember", "after")
    assert len(machine.json("list")) == record_count + 1


def main():
    machine = Machine(Path(sys.argv[1]), model=False)
    mount(machine, "size=8m,mode=700")
    # The mount has hidden config.toml.
    machine.configure("")
    try:
        record_count = check_full_disk(machine)
        check_read_only_disk(machine, record_count)
    finally:
        machine.close()


if __name__ == "__main__":
    main()
