"""A hook never stands in the user's way, and keeps any valid event."""

import fcntl
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from random import Random
from socketserver import UnixStreamServer

import pytest
from machine import MEMCORE, wait_for
from mock_server import QuietHandler, serve_in_background

HOSTS = ["claude-code", "codex", "gemini", "opencode", "cursor"]

# The parts of the random payloads.
EVENTS = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "Stop",
    "BeforeAgent",
    "AfterTool",
    "postToolUse",
]
TOOL_NAMES = ["Bash", "Edit", "apply_patch"]
FIELDS = [
    "session_id",
    "prompt",
    "tool_input",
    "tool_response",
    "source",
    "error",
    "last_assistant_message",
]
ODD_VALUES = [
    None,
    7,
    "",
    "é\u0000𝄞" * 99,
    [],
    {},
    [{"text": 1}],
    {"command": ["a"], "file_path": 3, "stdout": None},
]


def send_five_prompts(machine, program=MEMCORE):
    """Returns the notices that the user is shown."""
    notices = []
    for index in range(5):
        payload = machine.hook_payload("UserPromptSubmit", prompt=f"walrus number {index}")
        output = machine.call(program, "hook", "claude-code", stdin=payload).stdout
        if output:
            notices.append(json.loads(output)["systemMessage"])
    return notices


def copy_command_without_server(machine):
    """The command looks for `memcore-mcp` beside itself, so this copy cannot start a service."""
    return shutil.copy(MEMCORE, machine.home)


def test_garbage_and_unknown_arguments_give_silence_and_exit_0(machine):
    for garbage in [
        b"",
        b"\xff\xfe\x00",
        b"[1]",
        b'{"hook_event_name": 7}',
        b"[" * 100_000,
        b"x" * 50_000_000,
    ]:
        assert machine.run("hook", "claude-code", stdin=garbage) == ""
    for arguments in [[], ["nobody"], ["claude-code", "--what", "ever"]]:
        assert machine.run("hook", *arguments, stdin="{}") == ""


def test_payloads_of_any_shape_print_nothing_invalid(machine):
    random = Random(1)
    for _ in range(150):
        payload = {field: random.choice(ODD_VALUES) for field in FIELDS}
        payload["hook_event_name"] = random.choice(EVENTS)
        payload["tool_name"] = random.choice(TOOL_NAMES)
        result = machine.call(MEMCORE, "hook", random.choice(HOSTS), stdin=json.dumps(payload))
        assert isinstance(json.loads(result.stdout or "{}"), dict)
        assert result.stderr == ""
    assert machine.json("status")["unreadable"] == 0


def test_a_huge_prompt_is_kept_in_part(machine):
    machine.turn("The walrus log follows. " + "line of the log\n" * 3_000_000)
    assert machine.json("recall", "walrus")


def test_a_frozen_service_is_reported_once_and_loses_nothing(machine):
    machine.run("status")
    machine.signal_services(signal.SIGSTOP)
    assert len(send_five_prompts(machine)) == 1

    machine.signal_services(signal.SIGCONT)
    assert len(machine.json("list")) == 5


def test_a_broken_config_is_reported_once_and_loses_nothing(machine):
    machine.configure("[context\n")
    [notice] = send_five_prompts(machine)
    assert "config.toml" in notice

    machine.configure("")
    assert len(machine.json("list")) == 5


@pytest.mark.parametrize("server", ["absent", "crashing"])
def test_a_service_that_cannot_start_is_reported_once_and_loses_nothing(machine, server):
    program = copy_command_without_server(machine)
    if server == "crashing":
        machine.write_script("memcore-mcp", "exit 1")
    assert len(send_five_prompts(machine, program)) == 1
    assert len(machine.json("list")) == 5


def test_twenty_racing_hooks_start_one_service_under_a_very_long_home(new_machine):
    long_name = "long" * 30
    machine = new_machine(f"{long_name}/{long_name}/{long_name}")
    with ThreadPoolExecutor(20) as pool:
        futures = [
            pool.submit(machine.send_prompt, f"walrus {index}", session=str(index))
            for index in range(20)
        ]
        for future in futures:
            future.result()
    assert len(machine.json("list")) == 20
    wait_for(lambda: len(machine.services()) == 1)


def test_one_bad_inbox_file_does_not_stop_the_rest(machine):
    send_five_prompts(machine, copy_command_without_server(machine))
    oldest = min((machine.data / "inbox").iterdir())
    oldest.write_text("{torn")
    assert len(machine.json("list")) == 4
    assert ".bad" in machine.run("doctor", code=1)


def test_an_event_that_cursor_delivers_twice_is_stored_once(machine):
    payload = {
        "conversation_id": "s1",
        "generation_id": "g1",
        "workspace_roots": [str(machine.shop)],
        "cursor_version": "3",
        "hook_event_name": "beforeSubmitPrompt",
        "prompt": "Always use pnpm.",
    }
    for host in ["cursor", "claude-code"]:
        machine.run("hook", host, stdin=json.dumps(payload), env={"CURSOR_VERSION": "3"})
    assert [record.get("repeats", 0) for record in machine.json("list")] == [0, 0]


def test_the_log_says_why(machine):
    machine.turn("Set it to test for now")
    machine.turn("Remember that the staging box is called heron")
    log = machine.run("log")
    assert "context at prompt: nothing" in log
    assert "new " in log
    assert machine.texts("list", "--kind", "rule,note,decision") != []


def test_a_service_of_an_older_release_is_replaced(machine):
    socket_path = machine.data / "service.sock"

    class OlderService(QuietHandler):
        """Answers 426, Upgrade Required, to everything but a request to stop."""

        def do_POST(self):
            self.read_body()
            if self.path == "/admin/stop":
                self.reply(b"null")
                socket_path.unlink()
                lock.close()
            else:
                self.reply(b"null", 426)

    with (
        (machine.data / "service.lock").open("w") as lock,
        UnixStreamServer(str(socket_path), OlderService) as older,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        serve_in_background(older)
        machine.send_prompt("Always use pnpm.")
        assert machine.rules() == ["Always use pnpm."]
        older.shutdown()
    assert lock.closed
    assert len(machine.services()) == 1


def test_an_inbox_that_cannot_be_written_blocks_no_prompt(machine):
    """A file in the inbox's place refuses writes even to root."""
    (machine.data / "inbox").touch()
    [notice] = send_five_prompts(machine)
    assert str(machine.data) in notice

    (machine.data / "inbox").unlink()
    machine.turn("Always use pnpm.")
    assert machine.rules() == ["Always use pnpm."]
