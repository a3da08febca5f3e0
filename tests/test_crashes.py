"""Nothing that was acknowledged is lost, and nothing that was forgotten returns."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from machine import MEMCORE, ROOT, SERVER, SOAK, kill, until

ROUNDS = 1000 if SOAK else 15


def test_kill_9_over_writers_checkpoints_and_erasure(machine):
    """Eight services, each with a data directory of its own, share one store."""
    machine.run("status")
    machine.run("stop")
    homes = [machine.home / f"data{at}" for at in range(8)]
    for home in homes:
        home.mkdir(mode=0o700)
        (home / "store").symlink_to(machine.data / "store")
        (home / "config.toml").symlink_to(machine.data / "config.toml")
    kept, forgotten, done = set(), set(), threading.Event()

    def write(home):
        chance, env = random.Random(home.name), {"MEMCORE_HOME": str(home)}
        while not done.is_set():
            texts = [
                f"{home.name} {chance.getrandbits(64)}" for _ in range(chance.choice([1, 1, 1, 30]))
            ]
            lines = "".join(
                json.dumps({"id": 1 + at, "text": text}) + "\n" for at, text in enumerate(texts)
            )
            written = machine.call(
                MEMCORE, "--json", "import", "-", given=lines, env=env, code=None
            )
            if written.returncode:
                continue
            kept.update(texts)
            if chance.random() < 0.3:
                kept.remove(texts[0])
                erased = machine.call(
                    MEMCORE, "forget", json.loads(written.stdout)["ids"]["1"], env=env, code=None
                )
                forgotten.update([] if erased.returncode else texts[:1])

    chance = random.Random(1)
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, home) for home in homes]
        try:
            until(lambda: forgotten)
            for _ in range(ROUNDS):
                time.sleep(chance.random() * 0.2)
                kill(chance.choice(until(machine.services)))
        finally:
            done.set()
        [writer.result() for writer in writers]
    machine.signal()
    stored = Counter(machine.texts("list"))
    print(f"{ROUNDS} kills, {len(kept)} writes and {len(forgotten)} erasures acknowledged")
    assert kept <= stored.keys() and not forgotten & stored.keys() and set(stored.values()) == {1}


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_recovers(machine):
    machine.run("remember", "before")
    machine.run("stop")
    # Past 400 blocks of 512 bytes, a write to any file fails.
    with subprocess.Popen(
        ["sh", "-c", 'trap "" XFSZ; ulimit -f 400; exec "$0" serve', SERVER], env=machine.env
    ):
        try:
            until((machine.data / "service.sock").exists)
            assert "disk" in machine.refused("remember", "-", given="walrus " * 100_000)
            machine.run("remember", "small")
        finally:
            machine.run("stop")
    machine.run("remember", "after")
    assert machine.texts("list") == ["after", "small", "before"]


def test_a_full_disk_and_a_read_only_one(machine):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if refusal := machine.call(*namespace, "true", code=None).stderr:
        pytest.skip(f"this system gives no mount namespace: {refusal}")
    machine.call(
        *namespace, sys.executable, "-B", ROOT / "tests/small_disk.py", machine.home / "inner"
    )


def test_another_programs_read_of_the_journal_holds_no_write_up(machine):
    machine.run("remember", "the narwhal")
    with (
        closing(sqlite3.connect(machine.data / "store/journal.db", isolation_level=None)) as reader,
        ThreadPoolExecutor() as pool,
    ):
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM rows").fetchone()
        erasure = pool.submit(machine.run, "forget", 1)
        until((machine.data / "store/manifest.spare").exists)
        for at in range(5):
            machine.run("remember", f"walrus {at}")
        assert not erasure.done()
        reader.execute("COMMIT")
        assert "Erased" in erasure.result()


def test_a_journal_that_is_lost_before_the_first_checkpoint_is_damage(machine):
    machine.run("remember", "the walrus")
    machine.run("stop")
    for path in machine.data.glob("store/journal.db*"):
        path.unlink()
    assert "damaged" in machine.refused("list")


@pytest.mark.parametrize(
    "pattern", ["journal.db", "records.lance/data/*", "records.lance/_versions/*"]
)
def test_doctor_reports_damage_and_what_can_be_saved(machine, pattern):
    machine.load({"text": f"walrus {at}"} for at in range(50))
    machine.run("forget", 1)
    machine.run("remember", "the newest")
    machine.run("stop")
    for path in (machine.data / "store").glob(pattern):
        path.write_bytes(bytes(path.stat().st_size))
    assert "damaged" in machine.refused("list")
    assert "salvage" in machine.run("doctor", code=1)
    saved = machine.call(SERVER, "salvage", "--export", code=None).stdout
    assert ("walrus 7" if "data" not in pattern else "the newest") in saved


def test_a_directory_that_cannot_be_written_is_named(machine):
    """A folder in the lock's place refuses writes even to root."""
    (machine.data / "service.lock").mkdir()
    assert str(machine.data) in machine.refused("remember", "during")
    (machine.data / "service.lock").rmdir()
    machine.run("remember", "after")
    assert machine.texts("list") == ["after"]
