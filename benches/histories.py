"""Reads projects' session histories, and plays them through Claude Code's hooks.

docs/benchmarks.md gives the format.
"""

import bisect
import json
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from evaluation import data_sets, read_lines
from harness import Command, Json

# A session's number, and the number of an event in it.
Place = tuple[int, int]

PROJECT = "$PROJECT"
# How the output of a refused call starts. No hook sees such a call.
REFUSALS = ("The user doesn't want", "Permission", "<tool_use_error>")


@dataclass
class History:
    name: str
    sessions: list[Json]
    # For each labelled prompt: the earlier sessions that it needs, and those that bear on it.
    needs: dict[Place, set[int]] = field(default_factory=dict)
    related: dict[Place, set[int]] = field(default_factory=dict)
    # Each question, with the prompts of the turns that answer it.
    questions: list[tuple[str, set[Place]]] = field(default_factory=list)
    # The prompts that state something lasting, each with whether the label is sure.
    lasting: dict[Place, bool] = field(default_factory=dict)
    # Each habit's pattern, with the prompts that ask for it.
    habits: list[tuple[str, set[Place]]] = field(default_factory=list)


def parse_place(text: str) -> Place:
    session, event = text.split(":")
    return int(session), int(event)


def read_histories(data: Path) -> Iterator[History]:
    for name, path in data_sets(data).items():
        history = History(name, list(read_lines(path)))
        for label in read_lines(data / "labels" / f"{name}.jsonl"):
            if "prompt" in label:
                place = parse_place(label["prompt"])
                history.needs[place] = set(label.get("needs", []))
                history.related[place] = history.needs[place].union(label.get("related", []))
            elif "question" in label:
                evidence = set(map(parse_place, label["evidence"]))
                history.questions.append((label["question"], evidence))
            elif "lasting" in label:
                history.lasting[parse_place(label["lasting"])] = label["label"] != "unsure"
            elif "habit" in label:
                history.habits.append((label["pattern"], set(map(parse_place, label["said"]))))
        yield history


def file_of(event: Json) -> str | None:
    """The project's file that a tool call read or edited."""
    path: str = event.get("input", {}).get("file_path", "")
    if not path.startswith(f"{PROJECT}/") or event["failed"] or ".." in path:
        return None
    return path.removeprefix(f"{PROJECT}/")


def tool_response(event: Json) -> Json:
    match event["tool"]:
        case "Bash":
            return {"stdout": event["output"], "stderr": ""}
        case "AskUserQuestion":
            return {**event["input"], "answers": event.get("answers", {})}
        case "ExitPlanMode":
            return {"plan": event["input"].get("plan")}
    return {"content": [{"type": "text", "text": event["output"]}]}


def payloads(event: Json) -> list[tuple[str, Json]]:
    """The name and the fields of each hook that Claude Code fires for an event."""
    if "prompt" in event:
        return [("UserPromptSubmit", {"prompt": event["prompt"]})]
    if "answer" in event:
        return [("Stop", {"last_assistant_message": event["answer"]})]
    if "compaction" in event:
        return [
            ("PostCompact", {"compact_summary": event["compaction"]}),
            ("SessionStart", {"source": "compact"}),
        ]
    call = {
        "tool_name": event["tool"],
        "tool_input": event["input"],
        "tool_use_id": uuid.uuid4().hex,
    }
    if not event["failed"]:
        return [("PostToolUse", {**call, "tool_response": tool_response(event)})]
    if event["output"].startswith(REFUSALS):
        return []
    return [("PostToolUseFailure", {**call, "error": event["output"]})]


class Player:
    """Plays one history in an empty checkout, and keeps what the agent was told."""

    def __init__(self, memcore: Command, history: History) -> None:
        self.memcore = memcore
        self.history = history
        self.checkout = memcore.home / history.name
        self.briefs: list[str] = []
        # What was told at each event. Every prompt has an entry.
        self.told: dict[Place, str] = {}
        self.prompts: list[Place] = []
        self.prompt_times: list[float] = []

    def play(self, before_prompt: Callable[[Place, str], None] | None = None) -> None:
        """`before_prompt` gets each prompt's place and text. A session's id is its number."""
        self.create_checkout()
        self.memcore.load("warm-up", [{"text": "This loads the model."}])
        for number, session in enumerate(self.history.sessions):
            events = session["events"]
            common = {"session_id": str(number)}
            self.stage(next(event for event in events if "prompt" in event))
            self.briefs.append(self.hook("SessionStart", {**common, "source": "startup"}))
            for position, event in enumerate(events):
                self.stage(event)
                event = json.loads(json.dumps(event).replace(PROJECT, str(self.checkout)))
                if "prompt" in event:
                    if before_prompt:
                        before_prompt((number, position), event["prompt"])
                    common["prompt_id"] = str(uuid.uuid4())
                    self.prompts.append((number, position))
                    self.prompt_times.append(time.time())
                replies = [self.hook(name, common | fields) for name, fields in payloads(event)]
                self.told[number, position] = "".join(replies)
            self.hook("SessionEnd", {**common, "reason": "other"})
            self.run("flush")

    def create_checkout(self, *options: str) -> None:
        subprocess.run(["git", "init", "-q", *options, self.checkout], check=True)

    def stage(self, event: Json) -> None:
        """Puts the checkout on the event's branch, and gives it the event's file."""
        if event.get("branch") not in (None, "", "HEAD"):
            (self.checkout / ".git/HEAD").write_text(f"ref: refs/heads/{event['branch']}\n")
        if file := file_of(event):
            path = self.checkout / file
            # A path may be a file in one session and a folder in another.
            if not any(parent.is_file() for parent in path.parents):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()

    def hook(self, name: str, fields: Json) -> str:
        payload = {"hook_event_name": name, "cwd": str(self.checkout), **fields}
        reply = json.loads(self.run("hook", "claude-code", stdin=json.dumps(payload)) or "{}")
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def run(self, *arguments: object, stdin: str = "") -> str:
        return self.memcore.run(*arguments, stdin=stdin, folder=self.checkout)

    def recall(self, question: str, *options: object) -> list[Json]:
        hits: list[Json] = json.loads(self.run("recall", "--json", *options, "--", question))
        return hits

    def turn_of(self, record: Json) -> Place:
        """The prompt of the turn that a record dates from."""
        created = datetime.fromisoformat(record["created_at"]).timestamp()
        return self.prompts[bisect.bisect(self.prompt_times, created) - 1]
