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
CACHE = os.environ.get("MEMCORE_CACHE", str(Path.home() / ".cache/memcore"))
FIXTURES = ROOT / "tests/fixtures"
MEMCORE, SERVER = ROOT / "bin/memcore", ROOT / "bin/memcore-mcp"
SOAK = bool(os.environ.get("MEMCORE_SOAK"))
# What Claude Code sets in the shell of its agent.
AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}
# What a download needs to find its way.
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("SSL_", "PIP_", "HF_ENDPOINT", "NPM_CONFIG_", "NODE_EXTRA_CA"))
    or "PROXY" in name.upper()
}


def until(condition, seconds=60):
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


def status(pid, field):
    """A number from a process's status, such as its threads or the KiB that it has resident."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0])


class Machine:
    def __init__(self, home, model):
        self.home, self.data, self.model = home, home / ".memcore", model
        (home / "tmp").mkdir(parents=True)
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            # Node alone of the user's programs: an agent that is installed here must never be run.
            "PATH": f"{home / 'tmp/path'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TZ": "UTC",
            "MEMCORE_CACHE": CACHE,
        }
        (home / "tmp/path").mkdir()
        (home / "tmp/path/node").symlink_to(shutil.which("node"))
        self.shop = self.repository("shop")
        self.configure("")

    def configure(self, settings):
        """Replaces config.toml."""
        self.data.mkdir(mode=0o700, exist_ok=True)
        (self.data / "config.toml").write_text(
            settings + ("" if self.model else '\n[model]\nname = "none"\n')
        )

    def git(self, folder, *arguments):
        command = [
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            *map(str, arguments),
        ]
        subprocess.run(command, cwd=folder, env=self.env, check=True, capture_output=True)

    def repository(self, name, remote=None):
        folder = self.home / name
        folder.mkdir(parents=True)
        self.git(folder, "init")
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        return folder

    def call(self, *command, given="", cwd=None, env=None, code=0, timeout=300):
        """Runs any program. `code` is the exit code that it must have, or None for any."""
        data = given if isinstance(given, bytes) else given.encode()
        done = subprocess.run(
            list(map(str, command)),
            input=data,
            cwd=cwd or self.shop,
            env={**self.env, **(env or {})},
            capture_output=True,
            timeout=timeout,
            check=False,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        assert code in (None, done.returncode), (
            f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
        )
        return done

    def run(self, *arguments, **options):
        return self.call(MEMCORE, *arguments, **options).stdout

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options))

    def refused(self, *arguments, **options):
        """The message of a command that must fail."""
        done = self.call(MEMCORE, *arguments, code=None, **options)
        assert done.returncode in (1, 2) and "panicked" not in done.stderr, (
            done.stdout,
            done.stderr,
        )
        return done.stderr

    def texts(self, *arguments, **options):
        """The texts of the records that a command prints."""
        return [record["text"] for record in self.json(*arguments, **options)]

    def load(self, records, *arguments, **options):
        lines = "".join(json.dumps(record) + "\n" for record in records)
        return self.json("import", *arguments, "-", given=lines, **options)

    def hook(self, event, session="s1", cwd=None, host="claude-code", env=None, **fields):
        """Delivers one event, and returns the context that the agent is given."""
        payload = {
            "session_id": session,
            "cwd": str(cwd or self.shop),
            "hook_event_name": event,
            **fields,
        }
        printed = self.run("hook", host, given=json.dumps(payload), cwd=cwd, env=env)
        return (
            json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        )

    def turn(self, prompt, answer="Done.", **options):
        """A prompt and its answer, captured. Returns the prompt's context."""
        turn = str(uuid.uuid4())
        context = self.hook("UserPromptSubmit", prompt=prompt, prompt_id=turn, **options)
        self.hook("Stop", last_assistant_message=answer, prompt_id=turn, **options)
        self.flush(options.get("cwd"))
        return context

    def flush(self, cwd=None):
        self.run("flush", cwd=cwd)

    def services(self):
        """The ids of the services that this machine has started."""
        listed = subprocess.run(
            ["pgrep", "-f", "memcore-mcp serve$"], capture_output=True, text=True, check=False
        ).stdout
        return [int(pid) for pid in listed.split() if self.owns(pid)]

    def owns(self, pid):
        try:
            return f"HOME={self.home}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(
                b"\0"
            )
        except OSError:
            return False

    def signal(self, number=signal.SIGKILL):
        for pid in self.services():
            kill(pid, number)

    def close(self):
        self.signal()
        self.call(MEMCORE, "stop", cwd=self.home, code=None)
