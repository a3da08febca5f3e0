"""Use does not make the data directory or the service grow, and an unused service exits."""

import json
import shutil
import socket
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from inputs import words
from machine import SOAK, files_under, process_status, wait_for

WRITES = 100_000 if SOAK else 6000
RESTARTS = 20 if SOAK else 3
ROUNDS = 20 if SOAK else 3
SESSIONS_PER_ROUND = 200 if SOAK else 40
# By how many handles, threads or MiB the service may grow after the first round.
MAX_GROWTH = 8
MAX_LOG_BYTES = 5 * 2**20


def total_size(files):
    return sum(path.stat().st_size for path in files)


def remember_each(machine, texts):
    """Writes over the service's socket, which is much faster than a command for each text."""
    # This starts the service.
    machine.run("status")
    with closing(HTTPConnection("localhost")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(machine.data / "service.sock"))
        for text in texts:
            body = json.dumps({"request": {"text": text}}).encode()
            connection.request("POST", "/v1/remember", body)
            reply = connection.getresponse()
            assert reply.read()
            assert reply.status == 200


def test_single_writes_and_restarts_leave_a_small_directory(machine, new_machine):
    texts = [f"Note {index}: {words(index, count=39)}" for index in range(WRITES)]
    for restart in range(RESTARTS):
        remember_each(machine, texts[restart::RESTARTS])
        machine.run("stop")

    fresh = new_machine("fresh")
    assert fresh.json("import", "-", stdin=machine.run("export", "--all"))["created"] == WRITES
    fresh.run("stop")

    used_size = total_size(files_under(machine.data))
    fresh_size = total_size(files_under(fresh.data))
    print(f"{WRITES} writes: {used_size} bytes, and {fresh_size} after a fresh import")
    assert used_size <= 2 * fresh_size


def resource_use(pid):
    return {
        "handles": len(list(Path(f"/proc/{pid}/fd").iterdir())),
        "threads": process_status(pid, "Threads"),
        "MiB": process_status(pid, "RssAnon") // 1024,
    }


def test_handles_threads_memory_and_logs_stay_flat(machine):
    machine.import_records({"text": f"walrus {index}"} for index in range(100))
    [service] = machine.services()
    measurements = []
    for _ in range(ROUNDS):
        for index in range(SESSIONS_PER_ROUND):
            machine.start_session(session=str(index))
            machine.run("recall", f"walrus {index}")
        measurements.append(resource_use(service))

    first = measurements[0]
    last = measurements[-1]
    print(first, "then", last)
    for resource in first:
        assert last[resource] <= first[resource] + MAX_GROWTH, resource
    assert total_size(machine.data.glob("*.log*")) < MAX_LOG_BYTES


def test_an_idle_service_exits(machine):
    machine.configure("[service]\nidle_seconds = 1\n")
    machine.run("remember", "it stays")
    wait_for(lambda: not machine.services())
    assert machine.texts("list") == ["it stays"]


def test_a_service_whose_directory_is_deleted_exits_and_does_not_remake_it(machine):
    machine.run("remember", "it goes")
    shutil.rmtree(machine.data)
    wait_for(lambda: not machine.services())
    assert not machine.data.exists()
