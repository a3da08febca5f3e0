"""A data directory on a disk that fills up, and then turns read-only. It runs in a mount namespace of its own."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from machine import MEMCORE, Machine


def mount(options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", machine.data], check=True)


def fill(room):
    """Leaves about `room` bytes free."""
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    with ballast.open("r+b") as file:
        file.truncate(max(0, ballast.stat().st_size - room))


def attempt(*arguments, **options):
    """Whether a command worked. One that did not must name the disk."""
    done = machine.call(MEMCORE, *arguments, code=None, **options)
    assert done.returncode == 0 or "disk" in done.stderr, (arguments, done.stderr)
    return done.returncode == 0


def told(event, **fields):
    payload = {"session_id": "s1", "cwd": str(machine.shop), "hook_event_name": event, **fields}
    return json.loads(machine.run("hook", "claude-code", given=json.dumps(payload)) or "{}").get(
        "systemMessage", ""
    )


machine = Machine(Path(sys.argv[1]), model=False)
ballast = machine.data / "ballast"
mount("size=8m,mode=700")
machine.configure("")
try:
    kept = {f"note {at} " + "walrus " * 50 for at in range(300)}
    machine.load({"text": text} for text in kept)
    refused = 0
    # With more and more room, the disk runs out at a later step of a write or an erasure.
    for room in [0, 8_000, 30_000, 100_000, 200_000, 400_000]:
        doomed = machine.json("remember", f"the narwhal {room}")["id"]
        fill(room)
        text = f"{room} " + "otter " * 20_000
        if attempt("remember", "-", given=text):
            kept.add(text)
        refused += not attempt("forget", doomed)
        told("UserPromptSubmit", prompt="ok")
        assert machine.json("recall", "walrus")
        machine.signal()
        attempt("list")
        ballast.unlink()
        machine.call(MEMCORE, "forget", doomed, code=None)
        assert {text.strip() for text in machine.texts("list")} == {text.strip() for text in kept}
    assert refused >= 2
    machine.run("forget", 1)
    assert not any(
        b"narwhal" in path.read_bytes() for path in machine.data.rglob("*") if path.is_file()
    )

    machine.run("stop")
    mount("remount,ro")
    assert str(machine.data) in machine.refused("remember", "during")
    assert "Read-only" in told("SessionStart", source="startup")
    assert told("UserPromptSubmit", prompt="Is anybody there?") == ""
    mount("remount,rw")
    machine.run("remember", "after")
    assert len(machine.json("list")) == len(kept)
finally:
    machine.close()
