"""Times the hooks and the command on a project whose records are all captured sessions."""

import random
import time
from collections.abc import Iterator
from functools import partial

from harness import Command, Json
from timings import Timings, report
from workload import CALLS, Workload, first_words, to_base64

from interfaces.hooks import PROMPT_WORDS, SECONDS_BETWEEN_PROMPTS, Hooks

PROJECT = "history"
# A turn has three records: its prompt, its episode and its answer.
RECORDS_PER_SESSION = 30
TEXTS_PER_ANSWER = 8
FILES = 500
PROMPTS_PER_SESSION = 5


def long_answer(workload: Workload) -> str:
    return "\n".join(workload.random_texts(TEXTS_PER_ANSWER))


def records(workload: Workload, positions: range) -> Iterator[Json]:
    for position in positions:
        file = f"src/part{random.Random(position).randrange(FILES)}.py"
        forms: list[Json] = [
            {"kind": "turn", "source": "user", "text": workload.texts[position]},
            {"kind": "episode", "source": "tool", "text": f"Changed: {file}", "files": [file]},
            {"kind": "turn", "source": "assistant", "text": long_answer(workload)},
        ]
        yield forms[position % len(forms)] | {
            "session": f"earlier{position // RECORDS_PER_SESSION}",
            "metadata": {"host": "claude-code"},
            "vector": to_base64(workload.vectors[position]),
        }


def time_history(workload: Workload, command: Command) -> Timings:
    for positions in workload.batch_positions():
        command.import_records(PROJECT, records(workload, positions))
    run = partial(command.run, "--json", "--project", PROJECT)
    run("recall", "the model loads")

    hooks = Hooks(command, PROJECT)
    hooks.timings.measure_each("recall", partial(run, "recall", "--"), workload.queries)
    for _ in range(CALLS):
        hooks.timings.measure("sessions", run, "sessions")
    time_sessions(hooks, workload)
    run("project", "forget", PROJECT, "--yes")
    return hooks.timings


def time_sessions(hooks: Hooks, workload: Workload) -> None:
    """Each prompt repeats the start of a stored one, so that many are told something."""
    prompts = random.Random(0).choices(workload.texts[::3], k=CALLS)
    told = 0
    for index, text in enumerate(prompts):
        session = f"history{index // PROMPTS_PER_SESSION}"
        if index % PROMPTS_PER_SESSION == 0:
            hooks.measure("session start", "SessionStart", session, source="startup")
        prompt = first_words(text, PROMPT_WORDS)
        told += bool(hooks.measure("prompt", "UserPromptSubmit", session, prompt=prompt))
        answer = long_answer(workload)
        hooks.measure("answer (capture only)", "Stop", session, last_assistant_message=answer)
        time.sleep(SECONDS_BETWEEN_PROMPTS)
    report(f"{told} of {CALLS} prompts were told something")
