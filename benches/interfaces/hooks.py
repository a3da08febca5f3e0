"""Times each hook, as a whole process."""

import json
import os
import subprocess
import time

from harness import MEMCORE, Command
from timings import Timings, report
from workload import CALLS, PROJECT, Workload, first_words

COLD_STARTS = 5
PROMPT_WORDS = 20
# People do not send the next prompt at once, and the last one is embedded meanwhile.
SECONDS_BETWEEN_PROMPTS = 0.15
# How many records wait for their vectors while prompts are timed the second time.
BACKLOG_SIZE = 5000


class Hooks:
    """Delivers Claude Code's events, and keeps the elapsed time and the CPU time of each."""

    def __init__(self, command: Command, project: str = PROJECT) -> None:
        self.home = command.home
        self.environment = {**command.environment, "MEMCORE_PROJECT": project}
        self.timings = Timings()

    def measure(self, name: str, event: str, session: str, **fields: object) -> bytes:
        """Returns what the hook printed."""
        payload = {"session_id": session, "cwd": str(self.home), "hook_event_name": event, **fields}
        return self.timings.measure(name, self.run, name, json.dumps(payload).encode())

    def run(self, name: str, payload: bytes) -> bytes:
        child = subprocess.Popen(
            [MEMCORE, "hook", "claude-code"],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert child.stdin
        assert child.stdout
        with child.stdin:
            child.stdin.write(payload)
        output: bytes = child.stdout.read()
        # Unlike `Popen.wait`, this gives the child's use of resources.
        _, child.returncode, usage = os.wait4(child.pid, 0)
        self.timings[f"{name}, CPU"].append((usage.ru_utime + usage.ru_stime) * 1e3)
        return output


def time_hooks(workload: Workload, command: Command) -> Timings:
    hooks = Hooks(command)
    time_cold_starts(hooks, command)

    command.run("recall", "--project", PROJECT, "the model loads")
    for index, text in enumerate(workload.random_texts(CALLS)):
        time_session(hooks, str(index), text)
    command.run("flush")
    time_prompts(hooks, workload, "prompt", pause=SECONDS_BETWEEN_PROMPTS)

    backlog = [{"text": text} for text in workload.random_texts(BACKLOG_SIZE)]
    command.import_records("backlog", backlog)
    time_prompts(hooks, workload, "prompt, during a backlog", pause=0)
    command.run("project", "forget", "backlog", "--yes")
    return hooks.timings


def time_cold_starts(hooks: Hooks, command: Command) -> None:
    command.run("remember", "--project", PROJECT, "--kind", "rule", "Always use pnpm")
    for index in range(COLD_STARTS):
        command.run("stop")
        session = f"cold{index}"
        brief = hooks.measure(
            "session start, no service", "SessionStart", session, source="startup"
        )
        if b"pnpm" not in brief:
            report("a session that started without the service got no brief")


def time_session(hooks: Hooks, session: str, text: str) -> None:
    """Times every event of a session but its prompt."""
    read = {"tool_name": "Read", "tool_input": {"file_path": f"src/part{session}.py"}}
    build = {"tool_name": "Bash", "tool_input": {"command": f"make part{session}"}}
    hooks.measure("session start", "SessionStart", session, source="startup")
    hooks.measure("subagent start", "SubagentStart", session)
    hooks.measure("file read", "PostToolUse", session, **read)
    hooks.measure("command passed", "PostToolUse", session, **build, tool_response={"stdout": text})
    hooks.measure("command failed", "PostToolUseFailure", session, **build, error=f"error: {text}")
    hooks.measure("answer (capture only)", "Stop", session, last_assistant_message=text)
    hooks.measure("session end", "SessionEnd", session)


def time_prompts(hooks: Hooks, workload: Workload, name: str, pause: float) -> None:
    for index, text in enumerate(workload.random_texts(CALLS)):
        prompt = first_words(text, PROMPT_WORDS)
        hooks.measure(name, "UserPromptSubmit", f"{name}{index}", prompt=prompt)
        time.sleep(pause)
