"""Files of any size, in each shape that could make an import slow down as it grows."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

# A prime, so that multiples of a seed spread over the whole vocabulary.
VOCABULARY_SIZE = 9973


def words(seed: int, count: int = 19) -> str:
    return " ".join(f"w{seed * step % VOCABULARY_SIZE}" for step in range(1, count + 1))


def json_lines(values: Iterable[object]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def transcript(
    calls: int, calls_per_turn: int, opening: str = "Look at"
) -> Iterator[dict[str, Any]]:
    """One session of Claude Code's, in which every prompt starts with `opening`."""
    for index in range(calls):
        turn = str(index // calls_per_turn)
        common = {
            "sessionId": "s",
            "cwd": "/gone/shop",
            "timestamp": "2026-01-01T00:00:00Z",
            "promptId": turn,
        }
        call = {
            "type": "tool_use",
            "id": f"t{index}",
            "name": "Bash",
            "input": {"command": f"make part{index}"},
        }
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{index}",
            "content": words(index),
            "is_error": index % 7 == 0,
        }
        if index % calls_per_turn == 0:
            prompt = f"{opening} part{index} {words(index)}"
            yield {**common, "type": "user", "uuid": turn, "message": {"content": prompt}}
        yield {**common, "type": "assistant", "message": {"content": [call]}}
        yield {**common, "type": "user", "message": {"content": [result]}}


def records_as_lines(size: int) -> str:
    return json_lines({"text": words(index), "key": str(index)} for index in range(size))


def records_as_array(size: int) -> str:
    return json.dumps([{"text": words(index)} for index in range(size)])


def markdown_notes(size: int) -> str:
    return "".join(f"## Part {index}\n\n- {words(index)}\n\n" for index in range(size))


def many_turns(size: int) -> str:
    return json_lines(transcript(size, calls_per_turn=5))


def one_turn(size: int) -> str:
    return json_lines(transcript(size, calls_per_turn=size))


def many_rules(size: int) -> str:
    return json_lines(transcript(size, calls_per_turn=10, opening="From now on, always use"))


# Each file's name, and what makes its contents from a number of records or tool calls.
FILES: dict[str, Callable[[int], str]] = {
    "records.jsonl": records_as_lines,
    "records.json": records_as_array,
    "notes.md": markdown_notes,
    "many-turns.jsonl": many_turns,
    "one-turn.jsonl": one_turn,
    "many-rules.jsonl": many_rules,
}
