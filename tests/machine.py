"""A user's machine for one test: a temporary home, a cleared environment, and the real programs."""

import json
import os
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(os.environ.get("TOOLS", Path.home() / ".cache/memcore-build"))
NODE_MODULES = TOOLS / "node/node_modules"
CACHE = os.environ.get("MEMCORE_CACHE", str(Path.home() / ".cache/memcore"))
FIXTURES = ROOT / "tests/fixtures"
MEMCORE = ROOT / "bin/memcore"
SERVER = ROOT / "bin/memcore-mcp"
SOAK = bool(os.environ.get("MEMCORE_SOAK"))

# What Claude Code sets in the shell of its agent.
AGENT_ENV = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}

# The mirrors, proxies and certificates that a download needs.
NETWORK_PREFIXES = ("SSL_", "PIP_", "HF_ENDPOINT", "NPM_CONFIG_", "NODE_EXTRA_CA")
NETWORK_ENV = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(NETWORK_PREFIXES) or "PROXY" in name.upper()
}
DOWNLOAD_SECONDS = 1200


def wait_for(condition, seconds=60):
    """Waits for `condition()` to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return result


def kill(pid, number=signal.SIGKILL):
    # A service that lost the race to start exits by itself.
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def process_status(pid, field):
    """A number from a process's status, such as its threads or the KiB that it has resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"\n{field}:")[1].split()[0])


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


class Machine:
    """Commands run in `shop`, a git repository in the home folder, unless they are given a `cwd`.

    The `**options` of its methods are those of `call`, or of `hook_reply` for the hooks.
    """

    def __init__(self, home, *, model):
        self.home = home
        self.data = home / ".memcore"
        self.config = self.data / "config.toml"
        self.has_model = model

        # Node alone of the user's programs: an agent that is installed here must never be run.
        programs = home / "tmp/path"
        programs.mkdir(parents=True)
        (programs / "node").symlink_to(shutil.which("node"))
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{programs}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TZ": "UTC",
            "MEMCORE_CACHE": CACHE,
        }
        self.shop = self.create_repository("shop")
        self.configure("")

    # Setting up

    def configure(self, settings):
        """Replaces config.toml."""
        if not self.has_model:
            settings += '\n[model]\nname = "none"\n'
        self.data.mkdir(mode=0o700, exist_ok=True)
        self.config.write_text(settings)

    def fetch_model(self):
        """Starts the service with its model, which the first use downloads into the cache."""
        self.run("remember", "--project", "warm", "the model is fetched once", env=NETWORK_ENV)
        self.run("flush", timeout=DOWNLOAD_SECONDS)
        self.run("project", "forget", "warm", "--yes")

    def add_memcore_to_path(self):
        self.env["PATH"] += f":{MEMCORE.parent}"

    def write_file(self, name, content):
        """Writes text or bytes, exactly, to a file under the home folder. Returns its path."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_script(self, name, body):
        script = self.write_file(name, f"#!/bin/sh\n{body}\n")
        script.chmod(0o700)
        return script

    def build_preload(self, c_source):
        """Returns an environment in which these C functions replace the system's."""
        library = self.home / "preload.so"
        self.call("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, stdin=c_source)
        return {"LD_PRELOAD": str(library)}

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        self.call("git", *identity, *arguments, cwd=folder)

    def create_repository(self, name, remote=None):
        folder = self.home / name
        folder.mkdir(parents=True)
        self.git(folder, "init")
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        return folder

    # Commands

    def call(self, *command, stdin="", cwd=None, env=None, code=0, timeout=300):
        """Runs any program. `code` is the exit code that it must have, or None for any."""
        result = subprocess.run(
            [str(word) for word in command],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            cwd=cwd or self.shop,
            env={**self.env, **(env or {})},
            capture_output=True,
            timeout=timeout,
            check=False,
        )
        result.stdout = result.stdout.decode()
        result.stderr = result.stderr.decode(errors="replace")
        if code is not None:
            assert result.returncode == code, (
                f"{command} gave {result.returncode}:\n{result.stdout}\n{result.stderr}"
            )
        return result

    def run(self, *arguments, **options):
        """Runs `memcore`, and returns what it printed."""
        return self.call(MEMCORE, *arguments, **options).stdout

    def run_failing(self, *arguments, **options):
        """Runs a `memcore` command that must fail, and returns its message."""
        result = self.call(MEMCORE, *arguments, code=None, **options)
        assert result.returncode in (1, 2), (result.stdout, result.stderr)
        assert "panicked" not in result.stderr, result.stderr
        return result.stderr

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options))

    def texts(self, *arguments, **options):
        """The texts of the records that a command prints."""
        return [record["text"] for record in self.json(*arguments, **options)]

    def rules(self, **options):
        """The texts of the active rules, newest first."""
        return self.texts("list", "--kind", "rule", **options)

    def record(self, record_id):
        return self.json("get", record_id)[0]

    def import_records(self, records, *arguments):
        return self.json("import", *arguments, "-", stdin=json_lines(records))

    def flush(self, cwd=None):
        self.run("flush", cwd=cwd)

    def files_containing(self, text):
        """The files of the data directory that have this text among their raw bytes."""
        return [path for path in files_under(self.data) if text.encode() in path.read_bytes()]

    # Sessions of Claude Code

    def hook_payload(self, event, session="s1", cwd=None, **fields):
        common = {"session_id": session, "cwd": str(cwd or self.shop), "hook_event_name": event}
        return json.dumps({**common, **fields})

    def hook_reply(self, event, cwd=None, env=None, **fields):
        """Delivers one event, and returns the hook's whole reply."""
        payload = self.hook_payload(event, cwd=cwd, **fields)
        output = self.run("hook", "claude-code", stdin=payload, cwd=cwd, env=env)
        return json.loads(output or "{}")

    def hook(self, event, **options):
        """Delivers one event, and returns the context that the agent is given."""
        reply = self.hook_reply(event, **options)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start_session(self, **options):
        """Returns the brief."""
        return self.hook("SessionStart", source="startup", **options)

    def send_prompt(self, prompt, **options):
        """Returns the prompt's context."""
        return self.hook("UserPromptSubmit", prompt=prompt, **options)

    def send_answer(self, answer, **options):
        self.hook("Stop", last_assistant_message=answer, **options)

    def turn(self, prompt, answer="Done.", **options):
        """Sends a prompt and its answer, and waits until they are captured."""
        prompt_id = str(uuid.uuid4())
        self.send_prompt(prompt, prompt_id=prompt_id, **options)
        self.send_answer(answer, prompt_id=prompt_id, **options)
        self.flush(options.get("cwd"))

    def transcript_line(self, prompt, **fields):
        """A prompt as Claude Code writes it in a transcript."""
        line = {
            "type": "user",
            "sessionId": "t",
            "cwd": str(self.shop),
            "timestamp": "2026-05-01T10:00:00Z",
            "message": {"role": "user", "content": prompt},
            **fields,
        }
        return json_lines([line])

    # Processes

    def services(self):
        """The ids of the services that this machine has started."""
        pgrep = subprocess.run(
            ["pgrep", "-f", "memcore-mcp serve$"], capture_output=True, text=True, check=False
        )
        return [int(pid) for pid in pgrep.stdout.split() if self.owns(pid)]

    def owns(self, pid):
        """Whether a process is running with this machine's home."""
        try:
            variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        except OSError:
            return False
        return f"HOME={self.home}".encode() in variables

    def signal_services(self, number):
        for pid in self.services():
            kill(pid, number)

    def kill_services(self):
        self.signal_services(signal.SIGKILL)

    def close(self):
        self.kill_services()
        self.call(MEMCORE, "stop", cwd=self.home, code=None)
