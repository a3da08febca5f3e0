"""The first use of a model, from a mirror that the test controls."""

from pathlib import Path

import pytest
from machine import CACHE
from mock_api import Loopback, Quiet


class Mirror(Quiet):
    def do_GET(self):
        start = int(self.headers.get("range", "bytes=0-")[6:-1])
        self.server.requests.append((self.path.split("/")[-1], start))
        data = next(Path(CACHE).glob(f"models/*granite*/{self.path.split('/')[-1]}")).read_bytes()[
            start:
        ]
        if self.server.fault == "cut":
            self.send(data[:1_000_000], headers={"content-length": len(data)})
        else:
            self.send(
                data[:-1] + b"?" if self.server.fault == "altered" else data, 206 if start else 200
            )


@pytest.fixture
def mirror(with_model):
    with_model.run("stop")
    cache = with_model.home / "cache"
    cache.mkdir()
    for folder in Path(CACHE).iterdir():
        if folder.name != "models":
            (cache / folder.name).symlink_to(folder)
    with Loopback(Mirror) as server:
        with_model.env |= {"MEMCORE_CACHE": str(cache), "HF_ENDPOINT": server.url}
        yield server


def test_a_bad_download_leaves_keywords_working_and_a_cut_one_is_resumed(with_model, mirror):
    for mirror.fault, why in [("altered", "SHA-256"), ("cut", "fetching")]:
        with_model.run("remember", "--key", "k", "退款必须原路返回 walrus")
        assert len(with_model.json("recall", "walrus")) == 1
        assert why in with_model.run("status") and "keywords alone" in with_model.run("status")
        with_model.run("stop")
    mirror.fault = None
    with_model.flush()
    assert any(start >= 1_000_000 for _, start in mirror.requests)
    assert len(with_model.json("recall", "how are refunds paid back")) == 1
