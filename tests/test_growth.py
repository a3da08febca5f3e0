import http.client
import json
import shutil
import socket
from pathlib import Path

from machine import SOAK, status, until

WRITES, RESTARTS = (100_000, 20) if SOAK else (6000, 3)


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def remember_each(machine, texts):
    machine.run("status")
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(str(machine.data / "service.sock"))
    for text in texts:
        connection.request("POST", "/v1/remember", json.dumps({"request": {"text": text}}).encode())
        reply = connection.getresponse()
        assert reply.read() and reply.status == 200
    connection.close()


def test_single_writes_and_restarts_leave_a_small_directory(machines):
    machine, fresh = machines(), machines("fresh")
    texts = [
        f"Note {at}: " + " ".join(f"w{at * step % 9973}" for step in range(1, 40))
        for at in range(WRITES)
    ]
    for part in range(RESTARTS):
        remember_each(machine, texts[part::RESTARTS])
        machine.run("stop")
    assert fresh.json("import", "-", given=machine.run("export", "--all"))["created"] == WRITES
    fresh.run("stop")
    print(
        f"{WRITES} writes: {size(machine.data)} bytes, and {size(fresh.data)} after a fresh import"
    )
    assert size(machine.data) <= 2 * size(fresh.data)


def test_handles_threads_memory_and_logs_stay_flat(machine):
    machine.load({"text": f"walrus {at}"} for at in range(100))
    [service], rounds = machine.services(), []
    for _ in range(20 if SOAK else 3):
        for at in range(200 if SOAK else 40):
            machine.hook("SessionStart", session=str(at), source="startup")
            machine.run("recall", f"walrus {at}")
        handles = len(list(Path(f"/proc/{service}/fd").iterdir()))
        rounds.append((handles, status(service, "Threads"), status(service, "RssAnon") // 1024))
    print("handles, threads and MiB:", rounds[0], "then", rounds[-1])
    assert all(last <= first + 8 for first, last in zip(rounds[0], rounds[-1], strict=True))
    assert sum(path.stat().st_size for path in machine.data.glob("*.log*")) < 5 << 20


def test_an_idle_service_exits(machine):
    machine.configure("[service]\nidle_seconds = 1\n")
    machine.run("remember", "it stays")
    until(lambda: not machine.services())
    assert machine.texts("list") == ["it stays"]


def test_a_service_whose_directory_is_deleted_exits_and_does_not_remake_it(machine):
    machine.run("remember", "it goes")
    shutil.rmtree(machine.data)
    until(lambda: not machine.services())
    assert not machine.data.exists()
