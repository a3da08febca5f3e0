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


def embedder(texts):
    """Puts animals on one axis, and everything else on the other."""
    return [[1.0, 0.0] if "cat" in text or "pet" in text else [0.0, 1.0] for text in texts]


def texts(records):
    return [record.text for record in records]


class Awaited:
    """An `AsyncMemory` whose calls are run to their end, so that one test serves both forms."""

    def __init__(self, memory):
        self.memory = memory

    def project(self, name):
        return Awaited(self.memory.project(name))

    def __getattr__(self, name):
        return lambda *args, **kwargs: asyncio.run(getattr(self.memory, name)(*args, **kwargs))


@pytest.fixture(params=["sync", "asyncio"])
def memory(request, tmp_path):
    with Memory.open(tmp_path / "memory", embedder=embedder) as memory:
        yield memory if request.param == "sync" else Awaited(AsyncMemory(memory))


def test_both_forms_have_the_same_operations():
    names = {name for name in vars(Memory) if not name.startswith("_")}
    assert names == {name for name in vars(AsyncMemory) if not name.startswith("_")}
    assert inspect.signature(AsyncMemory.recall) == inspect.signature(Memory.recall)


def test_fields_and_filters(memory):
    then = datetime(2024, 3, 1, 12, tzinfo=UTC)
    fields = {
        "tags": ["billing"],
        "files": [Path("src/tax.py")],
        "metadata": {"ticket": 7},
        "created_at": then,
    }
    written = memory.remember("发票 are numbered by quarter.", kind="decision", **fields)
    memory.remember("Parcels leave at noon.")
    assert (written.outcome, written.created_at, written.expires_at) == ("created", then, None)
    assert repr(written) == "Written(id=1, kind='decision', text='发票 are numbered by quarter.')"
    assert memory.get(1) == written == pickle.loads(pickle.dumps(written))
    for wanted in (
        {"kind": "decision"},
        {"kind": ["rule", "decision"]},
        {"tag": "billing"},
        {"file": Path("tax.py")},
        {"metadata": {"ticket": 7}},
        {"until": date(2024, 3, 2)},
        {"offset": 1, "limit": 1},
    ):
        assert memory.list(**wanted) == [written], wanted
    (hit,) = memory.recall("发票", tag="billing", explain=True)
    assert hit == written and hit.score > 0 and hit.signals


def test_changing_records(memory):
    first, second, third = memory.remember_many(
        ["Ship on Monday.", {"text": "Ship on Friday."}, "Pack well."]
    )
    assert (
        memory.timeline(second.id, before=1, after=0)
        == memory.get([first.id, second.id])
        == [first, second]
    )
    updated = memory.update(third.id, text="Pack very well.", pinned=True)
    assert (updated.pinned, updated.history[0]["text"]) == (True, "Pack well.")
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
    (observed,) = memory.observe(
        {"type": "prompt", "text": "From now on, always use pnpm."}, session="first"
    )
    assert "rule" in [record.kind for record in memory.get(observed["ids"])]
    assert "always use pnpm" in memory.context(session="second")
    memory.remember("The cat is fed at noon.")
    assert "fed at noon" in memory.context("When is the cat fed?", session="second")


def test_projects_are_apart(memory):
    own = memory.project("user-1").remember("The cat is fed at noon.")
    assert memory.project("user-2").recall("cat") == []
    with pytest.raises(memcore.NotFoundError):
        memory.project("user-2").get(own.id)
    with pytest.raises(memcore.InvalidError):
        memory.project(None).list()


def test_a_projects_handle_is_confined_even_if_its_parent_is_not(tmp_path):
    with Memory.open(tmp_path / "memory", embedder=embedder, all_projects=True) as memory:
        own = memory.project("user-1").remember("The cat is fed at noon.")
        assert memory.project("user-2").list() == []
        with pytest.raises(memcore.NotFoundError):
            memory.project("user-2").forget(own.id)


def test_a_callable_is_the_embedder(memory):
    memory.remember_many(["The cat sleeps.", "Taxes are due."])
    memory.flush()
    assert (memory.status()["model"], memory.call("status")["unembedded"]) == ("custom", 0)
    assert texts(memory.recall("pet")) == ["The cat sleeps."]
    assert texts(memory.recall(vector=numpy.array([0.0, 1.0]), limit=1)) == ["Taxes are due."]


def test_metadata_arrives_as_json_would_write_it(memory):
    metadata = {'a\n"é': [1, -2.5, 1e300, 2**63, True, None, (), {}], 7: {None: "x"}}
    assert memory.remember("text", metadata=metadata).metadata == json.loads(json.dumps(metadata))


def test_errors(memory, tmp_path):
    circle = {}
    circle["self"] = circle
    for kind, call in [
        (memcore.InvalidError, lambda: memory.remember("")),
        (memcore.InvalidError, lambda: memory.remember("text", kind="poem")),
        (memcore.InvalidError, lambda: memory.remember("text", metadata={"value": object()})),
        (memcore.InvalidError, lambda: memory.remember("\ud800")),
        (memcore.InvalidError, lambda: memory.remember("text", metadata={"value": float("nan")})),
        (memcore.InvalidError, lambda: memory.remember("text", metadata=circle)),
        (memcore.UnavailableError, lambda: memory.call("panic")),
        (memcore.InvalidError, lambda: memory.list(colour="red")),
        (memcore.NotFoundError, lambda: memory.get(99)),
        (memcore.NotFoundError, lambda: memory.import_(tmp_path / "missing.jsonl")),
        (memcore.LimitError, lambda: memory.remember("long " * 300_000)),
    ]:
        with pytest.raises(kind):
            call()
    assert memory.list() == []
    with pytest.raises(memcore.IncompatibleError) as raised:
        Memory.open(tmp_path / "memory", embedder=embedder, embedder_name="another")
    assert "reindex" in pickle.loads(pickle.dumps(raised.value)).hint
    memory.close()
    with pytest.raises(memcore.InvalidError, match="closed"):
        memory.list()


def test_a_failing_embedder_leaves_keywords(tmp_path):
    with Memory.open(tmp_path, embedder=lambda _: 1 / 0) as memory:
        memory.remember("The cat sleeps.")
        with pytest.raises(memcore.ModelError, match="ZeroDivisionError"):
            memory.flush()
        assert texts(memory.recall("cat")) == ["The cat sleeps."]


def test_secrets_are_removed_unless_asked(tmp_path):
    for redact in (True, False):
        with Memory.open(tmp_path, model="none", redact=redact) as memory:
            assert (
                "4711" in memory.remember("The door code is <private>4711</private>.").text
            ) is not redact


def test_other_threads_run_during_a_call(tmp_path):
    inside, released = threading.Event(), threading.Event()

    def gated(given):
        if given == ["pet"]:
            inside.set()
            released.wait()
        return embedder(given)

    async def main():
        async with AsyncMemory.open(tmp_path, embedder=gated) as memory:
            await memory.remember("The cat sleeps.")
            recalling = asyncio.create_task(memory.recall("pet"))
            while not inside.is_set():
                await asyncio.sleep(0.01)
            assert len(await memory.list()) == 1 and not recalling.done()
            released.set()
            assert texts(await recalling) == ["The cat sleeps."]

    asyncio.run(main())


def test_threads_share_a_memory(tmp_path):
    with Memory.open(tmp_path, model="none") as memory, ThreadPoolExecutor(8) as pool:
        written = list(
            pool.map(memory.remember, [f"Parcel {number} has left." for number in range(40)])
        )
        assert set(written) == set(memory.list()) and len(set(written)) == 40


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_after_use_gets_an_error(tmp_path):
    def child():
        for call in (memory.list, lambda: Memory.open(tmp_path)):
            with pytest.raises(memcore.UnavailableError, match="spawn"):
                call()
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
child = os.fork()
memory = memcore.Memory.open(".", embedder=lambda texts: [[1, 0] for _ in texts])
memory.remember("parent" if child else "child")
if child:
    assert os.wait()[1] == 0
    assert {record.text for record in memory.list()} == {"parent", "child"}
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
