"""Files of any size, in each shape that could make an import slow down as it grows."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def words(at: int) -> str:
    return " ".join(f"w{at * step % 9973}" for step in range(1, 20))


def lines(values: Iterable[object]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def transcript(calls: int, calls_a_turn: int, opening: str = "Look at") -> Iterator[dict[str, Any]]:
    """One session of Claude Code's."""
    for at in range(calls):
        turn = str(at // calls_a_turn)
        common = {
            "sessionId": "s",
            "cwd": "/gone/shop",
            "timestamp": "2026-01-01T00:00:00Z",
            "promptId": turn,
        }
        call = {
            "type": "tool_use",
            "id": f"t{at}",
            "name": "Bash",
            "input": {"command": f"make part{at}"},
        }
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{at}",
            "content": words(at),
            "is_error": at % 7 == 0,
        }
        if at % calls_a_turn == 0:
            yield {
                **common,
                "type": "user",
                "uuid": turn,
                "message": {"content": f"{opening} part{at} {words(at)}"},
            }
        yield {**common, "type": "assistant", "message": {"content": [call]}}
        yield {**common, "type": "user", "message": {"content": [result]}}


FILES: dict[str, Callable[[int], str]] = {
    "records.jsonl": lambda size: lines({"text": words(at), "key": str(at)} for at in range(size)),
    "records.json": lambda size: json.dumps([{"text": words(at)} for at in range(size)]),
    "notes.md": lambda size: "".join(f"## Part {at}\n\n- {words(at)}\n\n" for at in range(size)),
    "many-turns.jsonl": lambda size: lines(transcript(size, 5)),
    "one-turn.jsonl": lambda size: lines(transcript(size, size)),
    "many-rules.jsonl": lambda size: lines(transcript(size, 10, "From now on, always use")),
}
