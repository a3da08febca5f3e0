"""A hook never stands in the user's way, and keeps any valid event."""

import fcntl
import json
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from socketserver import UnixStreamServer

import pytest
from machine import MEMCORE, until
from mock_api import Quiet

HOSTS = ["claude-code", "codex", "gemini", "opencode", "cursor"]


def prompt(machine, text, session="s1"):
    return json.dumps(
        {
            "session_id": session,
            "cwd": str(machine.shop),
            "hook_event_name": "UserPromptSubmit",
            "prompt": text,
        }
    )


def notices(machine, program=MEMCORE):
    """What the user is told over five prompts."""
    replies = [
        machine.call(program, "hook", "claude-code", given=prompt(machine, f"walrus number {at}"))
        for at in range(5)
    ]
    return [json.loads(reply.stdout)["systemMessage"] for reply in replies if reply.stdout]


def test_garbage_and_unknown_arguments_give_silence_and_exit_0(machine):
    for given in [
        b"",
        b"\xff\xfe\x00",
        b"[1]",
        b'{"hook_event_name": 7}',
        b"[" * 100_000,
        b"x" * 50_000_000,
    ]:
        assert machine.run("hook", "claude-code", given=given) == ""
    for arguments in [[], ["nobody"], ["claude-code", "--what", "ever"]]:
        assert machine.run("hook", *arguments, given="{}") == ""


def test_payloads_of_any_shape_print_nothing_invalid(machine):
    chance = random.Random(1)
    values = [
        None,
        7,
        "",
        "é\u0000𝄞" * 99,
        [],
        {},
        [{"text": 1}],
        {"command": ["a"], "file_path": 3, "stdout": None},
    ]
    events = [
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "Stop",
        "BeforeAgent",
        "AfterTool",
        "postToolUse",
    ]
    fields = [
        "session_id",
        "prompt",
        "tool_input",
        "tool_response",
        "source",
        "error",
        "last_assistant_message",
    ]
    for _ in range(150):
        payload = {field: chance.choice(values) for field in fields}
        payload |= {
            "hook_event_name": chance.choice(events),
            "tool_name": chance.choice(["Bash", "Edit", "apply_patch"]),
        }
        done = machine.call(MEMCORE, "hook", chance.choice(HOSTS), given=json.dumps(payload))
        assert isinstance(json.loads(done.stdout or "{}"), dict) and done.stderr == ""
    assert machine.json("status")["unreadable"] == 0


def test_a_huge_prompt_is_kept_in_part(machine):
    machine.turn("The walrus log follows. " + "line of the log\n" * 3_000_000)
    assert machine.json("recall", "walrus")


def test_a_frozen_service_is_reported_once_and_loses_nothing(machine):
    machine.run("status")
    machine.signal(signal.SIGSTOP)
    assert len(notices(machine)) == 1
    machine.signal(signal.SIGCONT)
    assert len(machine.json("list")) == 5


def test_a_broken_config_is_reported_once_and_loses_nothing(machine):
    machine.configure("[context\n")
    [notice] = notices(machine)
    assert "config.toml" in notice
    machine.configure("")
    assert len(machine.json("list")) == 5


@pytest.mark.parametrize("server", [None, "#!/bin/sh\nexit 1\n"], ids=["absent", "crashing"])
def test_a_service_that_cannot_start_is_reported_once_and_loses_nothing(machine, server):
    shutil.copy(MEMCORE, machine.home)
    if server:
        (machine.home / "memcore-mcp").write_text(server)
        (machine.home / "memcore-mcp").chmod(0o700)
    assert len(notices(machine, machine.home / "memcore")) == 1
    assert len(machine.json("list")) == 5


def test_twenty_racing_hooks_start_one_service_under_a_very_long_home(machines):
    machine = machines("/".join(["long" * 30] * 3))
    with ThreadPoolExecutor(20) as pool:
        list(
            pool.map(
                lambda at: machine.run(
                    "hook", "claude-code", given=prompt(machine, f"walrus {at}", str(at))
                ),
                range(20),
            )
        )
    assert len(machine.json("list")) == 20
    until(lambda: len(machine.services()) == 1)


def test_one_bad_inbox_file_does_not_stop_the_rest(machine):
    shutil.copy(MEMCORE, machine.home)
    notices(machine, machine.home / "memcore")
    min((machine.data / "inbox").iterdir()).write_text("{torn")
    assert len(machine.json("list")) == 4
    assert ".bad" in machine.run("doctor", code=1)


def test_an_event_that_cursor_delivers_twice_is_stored_once(machine):
    common = {
        "conversation_id": "s1",
        "generation_id": "g1",
        "workspace_roots": [str(machine.shop)],
        "cursor_version": "3",
    }
    for host in ["cursor", "claude-code"]:
        payload = {**common, "hook_event_name": "beforeSubmitPrompt", "prompt": "Always use pnpm."}
        machine.run("hook", host, given=json.dumps(payload), env={"CURSOR_VERSION": "3"})
    assert [record.get("repeats", 0) for record in machine.json("list")] == [0, 0]


def test_the_log_says_why(machine):
    machine.turn("Set it to test for now")
    machine.turn("Remember that the staging box is called heron")
    log = machine.run("log")
    assert "context at prompt: nothing" in log and "new " in log
    assert machine.texts("list", "--kind", "rule,note,decision") != []


def test_a_service_of_an_older_release_is_replaced(machine):
    class Older(Quiet):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            stopping = self.path == "/admin/stop"
            self.send(b"null", 200 if stopping else 426)
            if stopping:
                (machine.data / "service.sock").unlink()
                lock.close()

    with (
        (machine.data / "service.lock").open("w") as lock,
        UnixStreamServer(str(machine.data / "service.sock"), Older) as older,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        threading.Thread(target=older.serve_forever, args=[0.05], daemon=True).start()
        machine.hook("UserPromptSubmit", prompt="Always use pnpm.")
        assert machine.texts("list", "--kind", "rule") == ["Always use pnpm."]
        older.shutdown()
    assert lock.closed and len(machine.services()) == 1


def test_an_inbox_that_cannot_be_written_blocks_no_prompt(machine):
    """A file in the inbox's place refuses writes even to root."""
    (machine.data / "inbox").touch()
    [notice] = notices(machine)
    assert str(machine.data) in notice
    (machine.data / "inbox").unlink()
    machine.turn("Always use pnpm.")
    assert machine.texts("list", "--kind", "rule") == ["Always use pnpm."]
