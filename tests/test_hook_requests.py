"""What a hook asks the service, and what it shows of the answer."""

import fcntl
import json
from socketserver import UnixStreamServer

import pytest
from mock_server import QuietHandler, serve_in_background

RECEIPT = "memcore: told 1 rule"


@pytest.fixture
def requests(machine):
    """The requests for context that reach a stand-in for the service."""
    received = []

    class Service(QuietHandler):
        def do_POST(self):
            body = self.read_body()
            if self.path.endswith("/context"):
                received.append(json.loads(body)["request"])
            block = {"text": "A rule", "ids": [], "reason": "", "receipt": RECEIPT}
            self.reply(json.dumps(block).encode())

    with (
        (machine.data / "service.lock").open("w") as lock,
        UnixStreamServer(str(machine.data / "service.sock"), Service) as server,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        serve_in_background(server)
        yield received
        server.shutdown()


def test_a_request_names_its_subagent_and_subfolder(machine, requests):
    (machine.shop / "web").mkdir()
    machine.start_session()
    machine.hook("SubagentStart", agent_id="a1", cwd=machine.shop / "web")

    at_root, below = requests
    assert not {"agent", "subfolder"} & at_root.keys()
    assert below["agent"] == "a1"
    assert below["subfolder"] == "web"


def test_a_cleared_session_is_continued_beside_a_parallel_one(machine, requests):
    machine.hook("SessionEnd", session="cleared", reason="clear")
    machine.hook("SessionEnd", session="parallel", reason="other")
    machine.start_session(session="fresh")
    machine.hook("SessionStart", session="next", source="clear")
    machine.hook("SessionStart", source="clear", cwd=machine.create_repository("docs"))

    assert [request.get("continues") for request in requests] == [None, "cleared", None]


@pytest.mark.usefixtures("requests")
def test_the_receipt_is_shown_unless_it_is_turned_off_or_there_is_a_fault(machine):
    def message():
        return machine.hook_reply("SessionStart", source="startup").get("systemMessage")

    assert message() == RECEIPT
    machine.configure("[context]\nreceipts = false\n")
    assert message() is None

    machine.configure("")
    fault = {"kind": "unavailable", "message": "the disk is full"}
    (machine.data / "service.fault").write_text(json.dumps(fault))
    assert "the disk is full" in message()
