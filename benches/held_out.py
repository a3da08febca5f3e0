"""Scores habits and holds on the model-written cases in `held-out`.

held_out.py
"""

import json
import tempfile
from collections import Counter
from pathlib import Path

import harness
from evaluation import read_lines
from histories import History, Player
from holds import offer

CASES = Path(__file__).parent / "held-out"


def new_project(memcore: harness.Command, name: str) -> Player:
    player = Player(memcore, History(name, []))
    player.create_checkout("-b", "cart")
    return player


def score_habits(memcore: harness.Command) -> None:
    cases = list(read_lines(CASES / "habits.jsonl"))
    learned: Counter[int] = Counter()
    for number, case in enumerate(cases):
        player = new_project(memcore, f"habit{number}")
        for session, prompt in enumerate(case["prompts"], start=1):
            player.hook("UserPromptSubmit", {"session_id": str(session), "prompt": prompt})
            player.run("flush")
            tiers = json.loads(player.run("conventions", "--json"))
            learned[session] += bool(tiers["habits"] or tiers["stated"])
    for session, count in learned.items():
        print(f"After session {session}, {count} of {len(cases)} have a habit or a rule.")


def score_holds(memcore: harness.Command) -> None:
    held: Counter[str] = Counter()
    offered: Counter[str] = Counter()
    for number, case in enumerate(read_lines(CASES / "holds.jsonl")):
        player = new_project(memcore, f"hold{number}")
        player.run("remember", "--kind", "rule", "--", case["rule"])
        for label in ("hold", "pass"):
            offered[label] += len(case[label])
            held[label] += sum(bool(offer(player, command)) for command in case[label])
    print(f"{held['hold']} of {offered['hold']} forbidden commands were held.")
    print(f"{held['pass']} of {offered['pass']} others were held.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, harness.memcore(Path(home)) as command:
        score_habits(command)
        score_holds(command)
