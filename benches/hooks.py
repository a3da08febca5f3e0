"""Each of memcore's hooks, timed as a whole process on the store that `doors.python` filled."""

import json
import os
import subprocess
import time

from harness import Command
from workload import CALLS, PROJECT, Times, Workload, note


def hooks(work: Workload, command: Command) -> Times:
    def hook(name: str, event: str, session: object, **fields: object) -> bytes:
        payload = json.dumps(
            {
                "session_id": str(session),
                "cwd": str(command.home),
                "hook_event_name": event,
                **fields,
            }
        )

        def run() -> bytes:
            environment = {**command.environment, "MEMCORE_PROJECT": PROJECT}
            child = subprocess.Popen(
                [command.program, "hook", "claude-code"],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert child.stdin and child.stdout
            with child.stdin:
                child.stdin.write(payload.encode())
            printed: bytes = child.stdout.read()
            _, child.returncode, usage = os.wait4(child.pid, 0)
            times[f"{name}, CPU"].append((usage.ru_utime + usage.ru_stime) * 1e3)
            return printed

        return times.of(name, run)

    def prompts(name: str) -> None:
        for at, text in enumerate(work.prose(CALLS)):
            hook(name, "UserPromptSubmit", f"{name}{at}", prompt=" ".join(text.split()[:20]))
            # People do not send the next prompt at once, and this one is embedded meanwhile.
            time.sleep(0.15 if name == "prompt" else 0)

    times = Times()
    command.run("remember", "--project", PROJECT, "--kind", "rule", "Always use pnpm")
    for at in range(5):
        command.run("stop")
        if b"pnpm" not in hook(
            "session start, no service", "SessionStart", f"cold{at}", source="startup"
        ):
            note("a session that started without the service got no brief")
    command.run("recall", "--project", PROJECT, "the model loads")
    for at, text in enumerate(work.prose(CALLS)):
        file, build = {"file_path": f"src/part{at}.py"}, {"command": f"make part{at}"}
        hook("session start", "SessionStart", at, source="startup")
        hook("subagent start", "SubagentStart", at)
        hook("file read", "PostToolUse", at, tool_name="Read", tool_input=file)
        hook(
            "command passed",
            "PostToolUse",
            at,
            tool_name="Bash",
            tool_input=build,
            tool_response={"stdout": text},
        )
        hook(
            "command failed",
            "PostToolUseFailure",
            at,
            tool_name="Bash",
            tool_input=build,
            error=f"error: {text}",
        )
        hook("answer (capture only)", "Stop", at, last_assistant_message=text)
        hook("session end", "SessionEnd", at)
    command.run("flush")
    prompts("prompt")
    command.run(
        "import",
        "--project",
        "backlog",
        "-",
        given="".join(json.dumps({"text": text}) + "\n" for text in work.prose(5000)),
    )
    prompts("prompt, during a backlog")
    command.run("project", "forget", "backlog", "--yes")
    return times
