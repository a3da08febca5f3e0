"""The wheel and the tarball of `make dist`, installed outside the checkout. Their own suites are in packages/."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from machine import ROOT, TOOLS, Machine

MODULES = TOOLS / "node/node_modules"


class Installed:
    """A new venv with the wheel, and a new npm project with the tarball and the scripts to run."""

    def __init__(self, folder):
        (self.wheel,), (tarball,) = ROOT.glob("dist/memcore-*.whl"), ROOT.glob("dist/memcore-*.tgz")
        installer, venv, self.project = (
            Machine(folder / "home", model=False),
            folder / "venv",
            folder / "project",
        )
        self.python, self.site = (
            venv / "bin/python",
            Path(sysconfig.get_path("purelib", "venv", {"base": venv})),
        )
        self.programs = {"python": venv / "bin", "node": self.project / "node_modules/.bin"}

        installer.call(sys.executable, "-m", "venv", "--without-pip", venv)
        # The libraries are those of the tests' environment, so nothing is downloaded.
        (self.site / "tests.pth").write_text(sysconfig.get_path("purelib"))
        installer.call(self.python, "-m", "pip", "install", "--no-deps", "--no-index", self.wheel)

        shutil.copytree(ROOT / "tests/packages", self.project)
        for example in ("agent.py", "agent.mjs"):
            shutil.copy(ROOT / "examples" / example, self.project)
        (self.project / "package.json").write_text("{}")
        installer.call(
            shutil.which("npm"), "install", "--offline", "--no-audit", tarball, cwd=self.project
        )
        for name in ("ai", "@types"):
            (self.project / "node_modules" / name).symlink_to(MODULES / name)

    def script(self, name):
        return [self.python if name.endswith(".py") else "node", self.project / name]


@pytest.fixture(scope="module")
def installed():
    with tempfile.TemporaryDirectory(prefix="memcore-") as folder:
        yield Installed(Path(folder).resolve())


@contextmanager
def running(machine, *command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        command, cwd=machine.shop, env=machine.env, text=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, operation, *arguments):
    """Has a running `relay` make one call."""
    print(json.dumps([operation, *arguments]), file=process.stdin, flush=True)
    line = process.stdout.readline()
    assert line.startswith(("[", "{")), line
    return json.loads(line)


def texts(records):
    return [record["text"] for record in records]


@pytest.mark.parametrize("script", ["start.py", "start.mjs", "start.cjs"])
def test_three_lines_recall_by_meaning(installed, with_model, script):
    printed = with_model.call(*installed.script(script))
    assert (printed.stdout, printed.stderr) == ("The customer is allergic to peanuts.\n", "")


@pytest.mark.parametrize("suite", ["interface.py", "ecosystem.py"])
def test_python_suite(installed, machine, suite):
    machine.call(
        installed.python,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-W",
        "error",
        suite,
        cwd=installed.project,
    )


@pytest.mark.parametrize("suite", ["interface.mjs", "ecosystem.mjs"])
def test_node_suite(installed, machine, suite):
    report = machine.call("node", "--test-reporter", "tap", installed.project / suite).stdout
    assert re.search(r"# pass [1-9]\d*\n# fail 0\n# cancelled 0\n# skipped 0\n", report), report


def test_stubs_match_the_module(installed, machine):
    assert (installed.site / "memcore/py.typed").exists()
    machine.call(installed.python, "-m", "mypy.stubtest", "memcore._native")


def test_declarations_type_a_program(installed, machine):
    shutil.copy(installed.project / "typed.mts", installed.project / "typed.cts")
    options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2023"]
    machine.call(MODULES / ".bin/tsc", *options, "typed.mts", "typed.cts", cwd=installed.project)


def test_wheel_has_one_copy_of_the_store(installed):
    with zipfile.ZipFile(installed.wheel) as wheel:
        *others, largest = sorted(wheel.infolist(), key=lambda entry: entry.file_size)
    assert "memcore_native" in largest.filename
    assert sum(entry.file_size for entry in others) < largest.file_size / 2


def test_python_node_and_the_command_share_a_store_while_all_are_open(installed, machine):
    with (
        running(machine, *installed.script("relay.py"), "open") as python,
        running(machine, *installed.script("relay.mjs"), "open") as node,
    ):
        assert ask(python, "list") == ask(node, "list") == machine.json("list") == []
        written = ask(python, "remember", "Invoices are numbered by quarter.")
        assert (
            texts(ask(node, "recall", "invoices"))
            == machine.texts("recall", "invoices")
            == [written["text"]]
        )

        ask(node, "remember", "Refunds need a receipt.")
        machine.run("remember", "Parcels leave at noon.")
        assert ask(node, "forget", written["id"]) == [written["id"]]
        expected = ["Parcels leave at noon.", "Refunds need a receipt."]
        assert (
            texts(ask(python, "list"))
            == texts(ask(node, "list"))
            == machine.texts("list")
            == expected
        )


@pytest.mark.parametrize("relay", ["relay.py", "relay.mjs"])
def test_connect_starts_the_local_service(installed, machine, relay):
    with running(machine, *installed.script(relay), "connect") as client:
        ask(client, "remember", "Refunds need a receipt.")
        (service,) = machine.services()
        assert Path(f"/proc/{service}/exe").resolve().is_relative_to(installed.project.parent)
    assert machine.texts("list", "--project", "shop") == ["Refunds need a receipt."]


@pytest.mark.parametrize(("language", "relay"), [("python", "relay.py"), ("node", "relay.mjs")])
def test_connect_to_the_packaged_team_server(installed, machines, language, relay):
    host, laptop = machines("host"), machines("laptop")
    token = host.json("token", "create", "builder", "--project", "shop", "--write")["token"]
    host.run("stop")
    with running(
        host, installed.programs[language] / "memcore-mcp", "serve", "--http", "127.0.0.1:0"
    ) as server:
        url = next(line.split()[-1] for line in server.stdout if "serves http://" in line)
        with running(laptop, *installed.script(relay), "connect", url, token) as client:
            assert ask(client, "remember", "Refunds need a receipt.")["owner"] == "builder"
            assert texts(ask(client, "recall", "refunds")) == ["Refunds need a receipt."]
        with running(laptop, *installed.script(relay), "connect", url, "wrong") as client:
            assert ask(client, "list")["error"] in ("denied", "DeniedError")
        assert host.texts("list", "--project", "shop") == ["Refunds need a receipt."]


@pytest.mark.parametrize("form", ["sync", "asyncio"])
def test_ctrl_c_ends_a_call_that_waits(installed, machine, form):
    with running(machine, *installed.script("stuck.py"), form) as process:
        assert process.stdout.readline() == "embedding\n"
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=120)[0]
    assert process.returncode == -signal.SIGINT and printed.endswith("KeyboardInterrupt\n"), printed


@pytest.mark.parametrize("example", ["agent.py", "agent.mjs"])
def test_example_recalls_an_earlier_session(installed, machine, example):
    def converse(session, message):
        return machine.call(
            *installed.script(example), machine.data, session, given=f"{message}\n"
        ).stdout

    assert "pnpm" not in converse("first", "Hello there.")
    converse("second", "From now on, always use pnpm to install packages.")
    assert "always use pnpm" in converse("third", "Set the project up.")


@pytest.mark.parametrize("language", ["python", "node"])
def test_hooks_outlive_the_package(installed, machine, language):
    # A second installation, which this test can delete.
    if language == "python":
        copy = machine.home / "cache/site-packages"
        shutil.copytree(installed.site / "memcore", copy / "memcore", copy_function=os.link)
        program = installed.programs["python"] / "memcore"
    else:
        copy = machine.home / "cache/node_modules"
        shutil.copytree(
            installed.project / "node_modules", copy, symlinks=True, copy_function=os.link
        )
        program = copy / ".bin/memcore"
    machine.call(program, "install", "claude-code", "--yes", env={"PYTHONPATH": str(copy)})
    machine.run("stop")
    shutil.rmtree(copy)

    hooks = json.loads((machine.home / ".claude/settings.json").read_text())["hooks"]
    (hook,) = hooks["SessionStart"][0]["hooks"]
    kept = Path(next(word for word in shlex.split(hook["command"]) if not re.match(r"\w+=", word)))
    assert kept == machine.data / "bin/memcore"
    with kept.open("rb") as file:
        assert file.read(4) == b"\x7fELF"

    machine.call(kept, "remember", "--kind", "rule", "Always use pnpm.")
    (service,) = machine.services()
    assert Path(f"/proc/{service}/exe").resolve() == kept.with_name("memcore-mcp")
    event = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "s1",
        "cwd": str(machine.shop),
    }
    assert (
        "Always use pnpm."
        in machine.call("sh", "-c", hook["command"], given=json.dumps(event)).stdout
    )
