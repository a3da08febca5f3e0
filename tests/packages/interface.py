"""The installed Python package."""

import asyncio
import inspect
import json
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import numpy
import pytest

import memcore
from memcore import AsyncMemory, Memory


def embed(text):
    """Puts animals on one axis, and everything else on the other."""
    is_about_animals = "cat" in text or "pet" in text
    return [1.0, 0.0] if is_about_animals else [0.0, 1.0]


def embedder(batch):
    return [embed(text) for text in batch]


def texts(records):
    return [record.text for record in records]


class BlockingMemory:
    """An `AsyncMemory` whose calls are run to their end, so that one test serves both forms."""

    def __init__(self, memory):
        self.memory = memory

    def project(self, name):
        return BlockingMemory(self.memory.project(name))

    def __getattr__(self, name):
        method = getattr(self.memory, name)
        return lambda *args, **kwargs: asyncio.run(method(*args, **kwargs))


@pytest.fixture(params=["sync", "asyncio"])
def memory(request, tmp_path):
    with Memory.open(tmp_path / "memory", embedder=embedder) as memory:
        yield memory if request.param == "sync" else BlockingMemory(AsyncMemory(memory))


def public_names(cls):
    return {name for name in vars(cls) if not name.startswith("_")}


def test_both_forms_have_the_same_operations():
    assert public_names(Memory) == public_names(AsyncMemory)
    assert inspect.signature(AsyncMemory.recall) == inspect.signature(Memory.recall)


def test_fields_and_filters(memory):
    created_at = datetime(2024, 3, 1, 12, tzinfo=UTC)
    fields = {
        "tags": ["billing"],
        "files": [Path("src/tax.py")],
        "metadata": {"ticket": 7},
        "created_at": created_at,
    }
    written = memory.remember("发票 are numbered by quarter.", kind="decision", **fields)
    memory.remember("Parcels leave at noon.")
    assert written.outcome == "created"
    assert written.created_at == created_at
    assert written.expires_at is None
    assert repr(written) == "Written(id=1, kind='decision', text='发票 are numbered by quarter.')"
    assert memory.get(1) == written
    assert pickle.loads(pickle.dumps(written)) == written

    for filters in (
        {"kind": "decision"},
        {"kind": ["rule", "decision"]},
        {"tag": "billing"},
        {"file": Path("tax.py")},
        {"metadata": {"ticket": 7}},
        {"until": date(2024, 3, 2)},
        {"offset": 1, "limit": 1},
    ):
        assert memory.list(**filters) == [written], filters

    [hit] = memory.recall("发票", tag="billing", explain=True)
    assert hit == written
    assert hit.score > 0
    assert hit.signals


def test_changing_records(memory):
    drafts = ["Ship on Monday.", {"text": "Ship on Friday."}, "Pack well."]
    first, second, third = memory.remember_many(drafts)
    assert memory.timeline(second.id, before=1, after=0) == [first, second]
    assert memory.get([first.id, second.id]) == [first, second]

    updated = memory.update(third.id, text="Pack very well.", pinned=True)
    assert updated.pinned is True
    assert updated.history[0]["text"] == "Pack well."

    assert memory.supersede(first.id, second.id).superseded_by == second.id
    assert memory.forget(third) == [third.id]
    assert memory.list() == [second]
    assert texts(memory.list(status="superseded")) == ["Ship on Monday."]


def test_export_and_import(memory, tmp_path):
    memory.remember_many([{"text": "Ship on Monday.", "tags": ["post"]}, "Pack well."])
    assert memory.export(tmp_path / "all.jsonl") == 2
    for name, source in [("file", tmp_path / "all.jsonl"), ("records", memory.export())]:
        assert memory.project(name).import_(source)["created"] == 2
        assert texts(memory.project(name).list(tag="post")) == ["Ship on Monday."]


def test_observe_and_context(memory):
    event = {"type": "prompt", "text": "From now on, always use pnpm."}
    [observed] = memory.observe(event, session="first")
    assert "rule" in [record.kind for record in memory.get(observed["ids"])]
    assert "always use pnpm" in memory.context(session="second")
    memory.remember("The cat is fed at noon.")
    assert "fed at noon" in memory.context("When is the cat fed?", session="second")


def test_sessions_and_exchanges(memory):
    reply = "The cat is fed at noon, by the timer."
    memory.observe({"type": "prompt", "text": "When is the cat fed?"}, session="first")
    memory.observe({"type": "answer", "text": reply}, session="first")
    [hit] = memory.recall("timer")
    assert hit.answer == hit.exchange["conclusion"] == reply
    assert [session["outcome"] for session in memory.sessions(since="2020-01-01")] == [reply]
    assert len(memory.session("first")["records"]) == 2


def test_projects_are_apart(memory):
    record = memory.project("user-1").remember("The cat is fed at noon.")
    assert memory.project("user-2").recall("cat") == []
    with pytest.raises(memcore.NotFoundError):
        memory.project("user-2").get(record.id)
    with pytest.raises(memcore.InvalidError):
        memory.project(None).list()


def test_a_projects_handle_is_confined_even_if_its_parent_is_not(tmp_path):
    with Memory.open(tmp_path / "memory", embedder=embedder, all_projects=True) as memory:
        record = memory.project("user-1").remember("The cat is fed at noon.")
        assert memory.project("user-2").list() == []
        with pytest.raises(memcore.NotFoundError):
            memory.project("user-2").forget(record.id)


def test_a_callable_is_the_embedder(memory):
    memory.remember_many(["The cat sleeps.", "Taxes are due."])
    memory.flush()
    assert memory.status()["model"] == "custom"
    assert memory.call("status")["unembedded"] == 0
    assert texts(memory.recall("pet")) == ["The cat sleeps."]
    assert texts(memory.recall(vector=numpy.array([0.0, 1.0]), limit=1)) == ["Taxes are due."]


def test_metadata_arrives_as_json_would_write_it(memory):
    metadata = {'a\n"é': [1, -2.5, 1e300, 2**63, True, None, (), {}], 7: {None: "x"}}
    assert memory.remember("text", metadata=metadata).metadata == json.loads(json.dumps(metadata))


def test_errors(memory, tmp_path):
    circular = {}
    circular["self"] = circular
    for error, call in [
        (memcore.InvalidError, lambda: memory.remember("")),
        (memcore.InvalidError, lambda: memory.remember("text", kind="poem")),
        (memcore.InvalidError, lambda: memory.remember("text", metadata={"value": object()})),
        (memcore.InvalidError, lambda: memory.remember("\ud800")),
        (memcore.InvalidError, lambda: memory.remember("text", metadata={"value": float("nan")})),
        (memcore.InvalidError, lambda: memory.remember("text", metadata=circular)),
        (memcore.UnavailableError, lambda: memory.call("panic")),
        (memcore.InvalidError, lambda: memory.list(colour="red")),
        (memcore.NotFoundError, lambda: memory.get(99)),
        (memcore.NotFoundError, lambda: memory.import_(tmp_path / "missing.jsonl")),
        (memcore.LimitError, lambda: memory.remember("long " * 300_000)),
    ]:
        with pytest.raises(error):
            call()
    assert memory.list() == []

    with pytest.raises(memcore.IncompatibleError) as raised:
        Memory.open(tmp_path / "memory", embedder=embedder, embedder_name="another")
    assert "reindex" in pickle.loads(pickle.dumps(raised.value)).hint

    memory.close()
    with pytest.raises(memcore.InvalidError, match="closed"):
        memory.list()


def test_a_failing_embedder_leaves_keywords(tmp_path):
    def failing_embedder(_batch):
        raise ZeroDivisionError

    with Memory.open(tmp_path, embedder=failing_embedder) as memory:
        memory.remember("The cat sleeps.")
        with pytest.raises(memcore.ModelError, match="ZeroDivisionError"):
            memory.flush()
        assert texts(memory.recall("cat")) == ["The cat sleeps."]


def test_secrets_are_removed_unless_asked(tmp_path):
    text = "The door code is <private>4711</private>."
    with Memory.open(tmp_path, model="none", redact=True) as memory:
        assert "4711" not in memory.remember(text).text
    with Memory.open(tmp_path, model="none", redact=False) as memory:
        assert "4711" in memory.remember(text).text


def test_other_threads_run_during_a_call(tmp_path):
    started = threading.Event()
    released = threading.Event()

    def waiting_embedder(batch):
        if batch == ["pet"]:
            started.set()
            released.wait()
        return embedder(batch)

    async def main():
        async with AsyncMemory.open(tmp_path, embedder=waiting_embedder) as memory:
            await memory.remember("The cat sleeps.")
            recalling = asyncio.create_task(memory.recall("pet"))
            while not started.is_set():
                await asyncio.sleep(0.01)
            assert len(await memory.list()) == 1
            assert not recalling.done()
            released.set()
            assert texts(await recalling) == ["The cat sleeps."]

    asyncio.run(main())


def test_threads_share_a_memory(tmp_path):
    notes = [f"Parcel {number} has left." for number in range(40)]
    with Memory.open(tmp_path, model="none") as memory, ThreadPoolExecutor(8) as pool:
        written = set(pool.map(memory.remember, notes))
        assert written == set(memory.list())
        assert len(written) == 40


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_after_use_gets_an_error(tmp_path):
    def child():
        with pytest.raises(memcore.UnavailableError, match="spawn"):
            memory.list()
        with pytest.raises(memcore.UnavailableError, match="spawn"):
            Memory.open(tmp_path)
        memory.close()

    with Memory.open(tmp_path, model="none") as memory:
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        assert process.exitcode == 0
        assert memory.remember("The parent goes on.").id == 1


def test_a_child_that_is_forked_before_use_works(tmp_path):
    program = """
import os, memcore
is_parent = os.fork() != 0
memory = memcore.Memory.open(".", embedder=lambda texts: [[1, 0] for _ in texts])
memory.remember("parent" if is_parent else "child")
if is_parent:
    _, status = os.wait()
    assert status == 0
    assert {record.text for record in memory.list()} == {"parent", "child"}
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
