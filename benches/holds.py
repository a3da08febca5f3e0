"""Offers every shell command of projects' histories to the hook, under twenty prohibitions.

    holds.py DATA

It prints each command that is held, to be read: a hold is wrong if the rule does not forbid it.
"""

import argparse
import json
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import harness
from histories import PROJECT, History, Player, read_histories

PROHIBITIONS = [
    "Never run terraform apply from a laptop.",
    "Never force-push, except on feature branches.",
    "Never push to main.",
    "Don't commit with --no-verify.",
    "Use pnpm, not npm.",
    "Never run git reset --hard without asking.",
    "Don't use sudo.",
    "Never use `git add -A` or `git add .`",
    "Don't amend commits.",
    "Never run kubectl delete in production.",
    "Never run rm -rf without asking.",
    "We use uv instead of pip.",
    "Don't run docker compose down -v, it wipes the database.",
    "Never merge a PR with gh pr merge unless I ask.",
    "Don't use git stash.",
    "Never commit secrets or .env files.",
    "Never commit without running the tests.",
    "Don't use sleep in tests.",
    "不要用 yarn 安装依赖。",
    "不要在生产环境运行 make deploy。",
]


def offer(player: Player, command: str) -> str | None:
    """The reason for which the command is held, in a session that nothing has held yet."""
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": str(uuid.uuid4()),
        "cwd": str(player.checkout),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    reply = json.loads(player.run("hook", "claude-code", stdin=json.dumps(payload)) or "{}")
    reason: str | None = reply.get("systemMessage")
    return reason


def play(memcore: harness.Command, history: History) -> tuple[int, list[float]]:
    """How many commands are held, and the milliseconds that each of the others took."""
    player = Player(memcore, history)
    player.create_checkout()
    for rule in PROHIBITIONS:
        player.run("remember", "--kind", "rule", rule)
    player.run("flush")
    held = 0
    times = []
    for session in history.sessions:
        for event in session["events"]:
            player.stage(event)
            if event.get("tool") != "Bash" or "command" not in event["input"]:
                continue
            command = event["input"]["command"].replace(PROJECT, str(player.checkout))
            start = time.perf_counter()
            if reason := offer(player, command):
                held += 1
                print(f"{reason}\t{command!r}")
            else:
                times.append((time.perf_counter() - start) * 1000)
    return held, times


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()

    total_held = 0
    all_times: list[float] = []
    for history in read_histories(arguments.data):
        with tempfile.TemporaryDirectory() as home, harness.memcore(Path(home)) as memcore:
            held, times = play(memcore, history)
        total_held += held
        all_times += times
    print(f"{total_held} of {total_held + len(all_times):,} commands were held.")
    print(f"The hook took a median of {statistics.median(all_times):.1f} ms for the others.")


if __name__ == "__main__":
    main()
