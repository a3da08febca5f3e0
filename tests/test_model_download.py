"""The first use of a model, from a mirror that the test controls."""

from pathlib import Path

import pytest
from machine import CACHE
from mock_server import LoopbackServer, QuietHandler

CUT_AFTER_BYTES = 1_000_000


class Mirror(LoopbackServer):
    """Serves the model's files from the real cache."""

    def __init__(self):
        # What goes wrong with each download: "altered", "cut" or nothing.
        self.fault = None
        # The byte from which each download was asked for.
        self.offsets = []
        super().__init__(MirrorHandler)


class MirrorHandler(QuietHandler):
    def do_GET(self):
        byte_range = self.headers.get("range", "bytes=0-")
        offset = int(byte_range.removeprefix("bytes=").removesuffix("-"))
        self.server.offsets.append(offset)

        name = self.path.split("/")[-1]
        file = next(Path(CACHE).glob(f"models/*granite*/{name}"))
        data = file.read_bytes()[offset:]
        if self.server.fault == "cut":
            self.reply(data[:CUT_AFTER_BYTES], headers={"content-length": len(data)})
            return
        if self.server.fault == "altered":
            data = data[:-1] + b"?"
        self.reply(data, 206 if offset else 200)


@pytest.fixture
def mirror(machine_with_model):
    """Also gives the machine a cache that has everything but the models."""
    machine = machine_with_model
    machine.run("stop")
    cache = machine.home / "cache"
    cache.mkdir()
    for folder in Path(CACHE).iterdir():
        if folder.name != "models":
            (cache / folder.name).symlink_to(folder)
    with Mirror() as server:
        machine.env |= {"MEMCORE_CACHE": str(cache), "HF_ENDPOINT": server.url}
        yield server


def test_a_bad_download_leaves_keywords_working_and_a_cut_one_is_resumed(
    machine_with_model, mirror
):
    machine = machine_with_model
    for fault, reason in [("altered", "SHA-256"), ("cut", "fetching")]:
        mirror.fault = fault
        machine.run("remember", "--key", "k", "退款必须原路返回 walrus")
        assert len(machine.json("recall", "walrus")) == 1
        assert reason in machine.run("status")
        assert "keywords alone" in machine.run("status")
        machine.run("stop")

    mirror.fault = None
    machine.flush()
    assert max(mirror.offsets) >= CUT_AFTER_BYTES
    assert len(machine.json("recall", "how are refunds paid back")) == 1
