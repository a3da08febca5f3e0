"""Nothing that was acknowledged is lost, and nothing that was forgotten returns."""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest
from machine import MEMCORE, ROOT, SERVER, SOAK, json_lines, kill, wait_for

KILLS = 1000 if SOAK else 15
SERVICES = 8


class Writers:
    """Threads write and erase through this, and it keeps what the store acknowledged."""

    def __init__(self, machine):
        self.machine = machine
        self.kept = set()
        self.forgotten = set()
        self.stop = threading.Event()

    def run(self, data_directory):
        random = Random(data_directory.name)
        env = {"MEMCORE_HOME": str(data_directory)}
        while not self.stop.is_set():
            count = random.choice([1, 1, 1, 30])
            texts = [f"{data_directory.name} {random.getrandbits(64)}" for _ in range(count)]
            first_id = self.write(texts, env)
            if first_id is not None and random.random() < 0.3:
                self.erase(first_id, texts[0], env)

    def write(self, texts, env):
        """Returns the id of the first text, or None if the write failed."""
        lines = json_lines({"id": number, "text": text} for number, text in enumerate(texts, 1))
        result = self.machine.call(
            MEMCORE, "--json", "import", "-", stdin=lines, env=env, code=None
        )
        if result.returncode != 0:
            return None
        self.kept.update(texts)
        return json.loads(result.stdout)["ids"]["1"]

    def erase(self, record_id, text, env):
        # An erasure that fails may still have happened, so its text ends up in neither set.
        self.kept.remove(text)
        result = self.machine.call(MEMCORE, "forget", record_id, env=env, code=None)
        if result.returncode == 0:
            self.forgotten.add(text)


def create_data_directory_on_same_store(machine, name):
    folder = machine.home / name
    folder.mkdir(mode=0o700)
    (folder / "store").symlink_to(machine.data / "store")
    (folder / "config.toml").symlink_to(machine.config)
    return folder


def test_kill_9_over_writers_checkpoints_and_erasure(machine):
    """Eight services, each with a data directory of its own, share one store."""
    # This creates the store.
    machine.run("status")
    machine.run("stop")
    folders = [
        create_data_directory_on_same_store(machine, f"data{index}") for index in range(SERVICES)
    ]

    writers = Writers(machine)
    random = Random(1)
    with ThreadPoolExecutor(SERVICES) as pool:
        futures = [pool.submit(writers.run, folder) for folder in folders]
        try:
            wait_for(lambda: writers.forgotten)
            for _ in range(KILLS):
                time.sleep(random.random() * 0.2)
                services = wait_for(machine.services)
                kill(random.choice(services))
        finally:
            writers.stop.set()
        for future in futures:
            future.result()
    machine.kill_services()

    copies = Counter(machine.texts("list"))
    acknowledged = f"{len(writers.kept)} writes and {len(writers.forgotten)} erasures acknowledged"
    print(f"{KILLS} kills, {acknowledged}")
    assert writers.kept <= copies.keys()
    assert not writers.forgotten & copies.keys()
    assert set(copies.values()) == {1}


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_recovers(machine):
    machine.run("remember", "before")
    machine.run("stop")

    # Past 400 blocks of 512 bytes, a write to any file fails.
    limited_service = ["sh", "-c", 'trap "" XFSZ; ulimit -f 400; exec "$0" serve', SERVER]
    with subprocess.Popen(limited_service, env=machine.env):
        try:
            wait_for((machine.data / "service.sock").exists)
            assert "disk" in machine.run_failing("remember", "-", stdin="walrus " * 100_000)
            machine.run("remember", "small")
        finally:
            machine.run("stop")

    machine.run("remember", "after")
    assert machine.texts("list") == ["after", "small", "before"]


def test_a_full_disk_and_a_read_only_one(machine):
    in_namespace = ["unshare", "--map-root-user", "--mount"]
    if refusal := machine.call(*in_namespace, "true", code=None).stderr:
        pytest.skip(f"this system gives no mount namespace: {refusal}")
    script = ROOT / "tests/small_disk.py"
    machine.call(*in_namespace, sys.executable, "-B", script, machine.home / "inner")


def test_another_programs_read_of_the_journal_holds_no_write_up(machine):
    machine.run("remember", "the narwhal")
    journal = sqlite3.connect(machine.data / "store/journal.db", isolation_level=None)
    with closing(journal), ThreadPoolExecutor() as pool:
        journal.execute("BEGIN")
        journal.execute("SELECT * FROM rows").fetchone()
        erasure = pool.submit(machine.run, "forget", 1)
        wait_for((machine.data / "store/manifest.spare").exists)

        for index in range(5):
            machine.run("remember", f"walrus {index}")
        assert not erasure.done()

        journal.execute("COMMIT")
        assert "Erased" in erasure.result()


def test_a_journal_that_is_lost_before_the_first_checkpoint_is_damage(machine):
    machine.run("remember", "the walrus")
    machine.run("stop")
    for path in machine.data.glob("store/journal.db*"):
        path.unlink()
    assert "damaged" in machine.run_failing("list")


@pytest.mark.parametrize(
    ("zeroed", "survivor"),
    [
        ("journal.db", "walrus 7"),
        ("records.lance/data/*", "the newest"),
        ("records.lance/_versions/*", "walrus 7"),
    ],
)
def test_doctor_reports_damage_and_what_can_be_saved(machine, zeroed, survivor):
    # The erasure moves the walruses to the table, and the newest stays in the journal.
    machine.import_records({"text": f"walrus {index}"} for index in range(50))
    machine.run("forget", 1)
    machine.run("remember", "the newest")
    machine.run("stop")
    for path in (machine.data / "store").glob(zeroed):
        path.write_bytes(bytes(path.stat().st_size))

    assert "damaged" in machine.run_failing("list")
    assert "salvage" in machine.run("doctor", code=1)
    assert survivor in machine.call(SERVER, "salvage", "--export", code=None).stdout


def test_a_directory_that_cannot_be_written_is_named(machine):
    """A folder in the lock's place refuses writes even to root."""
    (machine.data / "service.lock").mkdir()
    assert str(machine.data) in machine.run_failing("remember", "during")

    (machine.data / "service.lock").rmdir()
    machine.run("remember", "after")
    assert machine.texts("list") == ["after"]
