"""The wheel and the tarball of `make dist`, installed outside the checkout.

The scripts and the suites that run against them are in packages/.
"""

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
from machine import NODE_MODULES, ROOT, Machine

REFUNDS = "Refunds need a receipt."


class Installation:
    """A new venv with the wheel, and a new npm project with the tarball and the scripts to run."""

    def __init__(self, folder):
        [self.wheel] = ROOT.glob("dist/memcore-*.whl")
        [self.tarball] = ROOT.glob("dist/memcore-*.tgz")
        self.folder = folder
        self.venv = folder / "venv"
        self.python = self.venv / "bin/python"
        self.site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": self.venv}))
        self.project = folder / "project"
        # Where each package puts its programs.
        self.programs = {"python": self.venv / "bin", "node": self.project / "node_modules/.bin"}

        machine = Machine(folder / "home", model=False)
        self.install_wheel(machine)
        self.install_tarball(machine)

    def install_wheel(self, machine):
        machine.call(sys.executable, "-m", "venv", "--without-pip", self.venv)
        # The libraries are those of the tests' environment, so nothing is downloaded.
        (self.site_packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
        machine.call(self.python, "-m", "pip", "install", "--no-deps", "--no-index", self.wheel)

    def install_tarball(self, machine):
        shutil.copytree(ROOT / "tests/packages", self.project)
        for example in ("agent.py", "agent.mjs"):
            shutil.copy(ROOT / "examples" / example, self.project)
        (self.project / "package.json").write_text("{}")
        npm = shutil.which("npm")
        machine.call(npm, "install", "--offline", "--no-audit", self.tarball, cwd=self.project)
        for name in ("ai", "@types"):
            (self.project / "node_modules" / name).symlink_to(NODE_MODULES / name)

    def command(self, script):
        """The command line that runs a script of the project."""
        interpreter = self.python if script.endswith(".py") else "node"
        return [interpreter, self.project / script]


@pytest.fixture(scope="module")
def installed():
    with tempfile.TemporaryDirectory(prefix="memcore-") as folder:
        yield Installation(Path(folder).resolve())


@contextmanager
def running(machine, *command):
    with subprocess.Popen(
        command,
        cwd=machine.shop,
        env=machine.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def call(relay, operation, *arguments):
    """Has a running `relay.py` or `relay.mjs` make one call."""
    print(json.dumps([operation, *arguments]), file=relay.stdin, flush=True)
    line = relay.stdout.readline()
    assert line.startswith(("[", "{")), line
    return json.loads(line)


def texts(records):
    return [record["text"] for record in records]


def service_program(machine):
    [service] = machine.services()
    return Path(f"/proc/{service}/exe").resolve()


@pytest.mark.parametrize("script", ["start.py", "start.mjs", "start.cjs"])
def test_three_lines_recall_by_meaning(installed, machine_with_model, script):
    result = machine_with_model.call(*installed.command(script))
    assert result.stdout == "The customer is allergic to peanuts.\n"
    assert result.stderr == ""


@pytest.mark.parametrize("suite", ["interface.py", "ecosystem.py"])
def test_python_suite(installed, machine, suite):
    options = ["-q", "--tb=short", "-W", "error"]
    machine.call(installed.python, "-m", "pytest", *options, suite, cwd=installed.project)


@pytest.mark.parametrize("suite", ["interface.mjs", "ecosystem.mjs"])
def test_node_suite(installed, machine, suite):
    report = machine.call("node", "--test-reporter", "tap", installed.project / suite).stdout
    assert re.search(r"# pass [1-9]\d*\n# fail 0\n# cancelled 0\n# skipped 0\n", report), report


def test_stubs_match_the_module(installed, machine):
    assert (installed.site_packages / "memcore/py.typed").exists()
    machine.call(installed.python, "-m", "mypy.stubtest", "memcore._native")


def test_declarations_type_a_program(installed, machine):
    shutil.copy(installed.project / "typed.mts", installed.project / "typed.cts")
    tsc = NODE_MODULES / ".bin/tsc"
    options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2023"]
    machine.call(tsc, *options, "typed.mts", "typed.cts", cwd=installed.project)


def test_wheel_has_one_copy_of_the_store(installed):
    with zipfile.ZipFile(installed.wheel) as wheel:
        *others, largest = sorted(wheel.infolist(), key=lambda entry: entry.file_size)
    assert "memcore_native" in largest.filename
    assert sum(entry.file_size for entry in others) < largest.file_size / 2


def test_python_node_and_the_command_share_a_store_while_all_are_open(installed, machine):
    with (
        running(machine, *installed.command("relay.py"), "open") as python,
        running(machine, *installed.command("relay.mjs"), "open") as node,
    ):
        assert call(python, "list") == []
        assert call(node, "list") == []
        assert machine.json("list") == []

        invoices = call(python, "remember", "Invoices are numbered by quarter.")
        assert texts(call(node, "recall", "invoices")) == [invoices["text"]]
        assert machine.texts("recall", "invoices") == [invoices["text"]]

        call(node, "remember", REFUNDS)
        machine.run("remember", "Parcels leave at noon.")
        assert call(node, "forget", invoices["id"]) == [invoices["id"]]
        expected = ["Parcels leave at noon.", REFUNDS]
        assert texts(call(python, "list")) == expected
        assert texts(call(node, "list")) == expected
        assert machine.texts("list") == expected


@pytest.mark.parametrize("relay", ["relay.py", "relay.mjs"])
def test_connect_starts_the_local_service(installed, machine, relay):
    with running(machine, *installed.command(relay), "connect") as client:
        call(client, "remember", REFUNDS)
        assert service_program(machine).is_relative_to(installed.folder)
    assert machine.texts("list", "--project", "shop") == [REFUNDS]


@pytest.mark.parametrize(("language", "relay"), [("python", "relay.py"), ("node", "relay.mjs")])
def test_connect_to_the_packaged_team_server(installed, new_machine, language, relay):
    host = new_machine("host")
    laptop = new_machine("laptop")
    token = host.json("token", "create", "builder", "--project", "shop", "--write")["token"]
    host.run("stop")

    program = installed.programs[language] / "memcore-mcp"
    with running(host, program, "serve", "--http", "127.0.0.1:0") as server:
        url = next(line.split()[-1] for line in server.stdout if "serves http://" in line)
        with running(laptop, *installed.command(relay), "connect", url, token) as client:
            assert call(client, "remember", REFUNDS)["owner"] == "builder"
            assert texts(call(client, "recall", "refunds")) == [REFUNDS]
        with running(laptop, *installed.command(relay), "connect", url, "wrong") as client:
            assert call(client, "list")["error"] in ("denied", "DeniedError")
        assert host.texts("list", "--project", "shop") == [REFUNDS]


@pytest.mark.parametrize("form", ["sync", "asyncio"])
def test_ctrl_c_ends_a_call_that_waits(installed, machine, form):
    with running(machine, *installed.command("stuck.py"), form) as process:
        assert process.stdout.readline() == "embedding\n"
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=120)
    assert process.returncode == -signal.SIGINT, output
    assert output.endswith("KeyboardInterrupt\n"), output


@pytest.mark.parametrize("example", ["agent.py", "agent.mjs"])
def test_example_recalls_an_earlier_session(installed, machine, example):
    def converse(session, message):
        command = [*installed.command(example), machine.data, session]
        return machine.call(*command, stdin=f"{message}\n").stdout

    assert "pnpm" not in converse("first", "Hello there.")
    converse("second", "From now on, always use pnpm to install packages.")
    assert "always use pnpm" in converse("third", "Set the project up.")


def install_hooks_from_a_temporary_copy(installed, machine, language):
    """Runs `memcore install` from a second copy of the package, and then deletes that copy."""
    if language == "python":
        copy = machine.home / "cache/site-packages"
        package = installed.site_packages / "memcore"
        shutil.copytree(package, copy / "memcore", copy_function=os.link)
        program = installed.programs["python"] / "memcore"
    else:
        copy = machine.home / "cache/node_modules"
        packages = installed.project / "node_modules"
        shutil.copytree(packages, copy, symlinks=True, copy_function=os.link)
        program = copy / ".bin/memcore"
    machine.call(program, "install", "claude-code", "--yes", env={"PYTHONPATH": str(copy)})
    machine.run("stop")
    shutil.rmtree(copy)


def program_of(shell_command):
    """The first word that does not set a variable."""
    words = shlex.split(shell_command)
    return Path(next(word for word in words if not re.match(r"\w+=", word)))


@pytest.mark.parametrize("language", ["python", "node"])
def test_hooks_outlive_the_package(installed, machine, language):
    install_hooks_from_a_temporary_copy(installed, machine, language)

    settings = json.loads((machine.home / ".claude/settings.json").read_text())
    [hook] = settings["hooks"]["SessionStart"][0]["hooks"]
    program = program_of(hook["command"])
    assert program == machine.data / "bin/memcore"
    with program.open("rb") as file:
        assert file.read(4) == b"\x7fELF"

    machine.call(program, "remember", "--kind", "rule", "Always use pnpm.")
    assert service_program(machine) == program.with_name("memcore-mcp")
    payload = machine.hook_payload("SessionStart", source="startup")
    assert "Always use pnpm." in machine.call("sh", "-c", hook["command"], stdin=payload).stdout
