"""Plays projects' histories through the hooks, and scores what the agent is told.

replay.py DATA [--log DIR]
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import harness
from harness import Json
from histories import History, Place, Player, file_of, read_histories
from markdown_table import print_header, print_row

CONVENTION_FIGURES = ("rules", "habits", "kept", "flagged")
FIGURES = ("apt", "helped", "silent", "answered", "files", *CONVENTION_FIGURES, "bytes")
EDITING_TOOLS = ("Edit", "MultiEdit", "Write")
TOP_HITS = 3
TOP_FILES = 5
# A prompt up to this long only repeats the question, unless its hit has the answer too.
SHORT_PROMPT_CHARACTERS = 200


@dataclass
class Tally:
    """For each figure, a sum and the number of cases."""

    sums: Counter[str] = field(default_factory=Counter)
    cases: Counter[str] = field(default_factory=Counter)

    def add(self, figure: str, value: int) -> None:
        self.sums[figure] += value
        self.cases[figure] += 1

    def merge(self, other: "Tally") -> None:
        self.sums.update(other.sums)
        self.cases.update(other.cases)

    def mean(self, figure: str) -> float:
        return self.sums[figure] / max(self.cases[figure], 1)


def score_prompts(history: History, told: dict[Place, list[int]], tally: Tally) -> None:
    """`told` has, for each prompt in order, the session of each line that it was told."""
    heard: dict[int, set[int]] = {}
    for place, sources in told.items():
        related = history.related.get(place, set())
        heard.setdefault(place[0], set()).update(sources)
        for source in sources:
            tally.add("apt", source in related)
        if needs := history.needs.get(place):
            tally.add("helped", bool(needs & heard[place[0]]))
        elif not related:
            tally.add("silent", not sources)


def sources_at_prompts(player: Player) -> dict[Place, list[int]]:
    records = [json.loads(line) for line in player.run("export").splitlines()]
    sessions = {record["id"]: player.turn_of(record)[0] for record in records}
    sources = {}
    for place in player.prompts:
        ids = dict.fromkeys(map(int, re.findall(r"(?m)^- #(\d+)", player.told[place])))
        sources[place] = [sessions[id] for id in ids if id in sessions]
    return sources


def can_answer(hit: Json) -> bool:
    is_prompt = hit["kind"] == "turn" and hit["source"] == "user"
    return not is_prompt or len(hit["text"]) > SHORT_PROMPT_CHARACTERS or "answer" in hit


def score_questions(player: Player, tally: Tally) -> None:
    for question, evidence in player.history.questions:
        hits = filter(can_answer, player.recall(question, "--limit", TOP_HITS))
        tally.add("answered", any(player.turn_of(hit) in evidence for hit in hits))


def files_named(text: str, known: set[str]) -> list[str]:
    """The known files that a text names, in order. A short name counts if it fits only one."""
    named = []
    for match in re.findall(r"[\w@.+/\[\]-]+", text):
        word = match.strip(".[]")
        if word in known:
            named.append(word)
        elif "." in word:
            fitting = [path for path in known if path.endswith(f"/{word}")]
            if len(fitting) == 1:
                named += fitting
    return list(dict.fromkeys(named))


def score_files(player: Player, tally: Tally) -> None:
    known: set[str] = set()
    for number, session in enumerate(player.history.sessions):
        events = session["events"]
        starts = [position for position, event in enumerate(events) if "prompt" in event]
        touched: set[str] = set()
        for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
            turn = events[start:end]
            edited = {file_of(event) for event in turn if event.get("tool") in EDITING_TOOLS}
            unseen = known.intersection(edited) - touched
            wanted = {path for path in unseen if Path(path).name not in turn[0]["prompt"]}
            if wanted:
                told = f"{player.told[number, start]} {player.briefs[number]}"
                named = [path for path in files_named(told, known) if path not in touched]
                tally.add("files", not wanted.isdisjoint(named[:TOP_FILES]))
            touched.update(filter(None, map(file_of, turn)))
        known |= touched


def score_conventions(player: Player, tally: Tally) -> None:
    history = player.history
    records = [json.loads(line) for line in player.run("export").splitlines()]
    turns = {
        record["id"]: player.turn_of(record)
        for record in records
        if record["kind"] in ("rule", "decision", "note")
    }
    # A record is judged by its first line, and a habit is credited to one record.
    judged: set[int] = set()
    credited: set[str] = set()
    briefed: set[tuple[str | None, int]] = set()
    for number, brief in enumerate(player.briefs):
        for digits, line in re.findall(r"(?m)^- #(\d+) (?:rule|decision|note)(.*)", brief):
            patterns = (pattern for pattern, _ in history.habits)
            habit = next((each for each in patterns if re.search(each, line, re.IGNORECASE)), None)
            briefed.add((habit, number))
            if int(digits) not in judged:
                judged.add(int(digits))
                is_new_habit = habit is not None and habit not in credited
                tally.add("rules", is_new_habit or turns.get(int(digits)) in history.lasting)
                credited.update(filter(None, [habit]))
    for pattern, places in history.habits:
        for number in sorted({session for session, _ in places})[2:]:
            tally.add("habits", (pattern, number) in briefed)
    flagged = set(turns.values())
    for place in player.prompts:
        tally.add("flagged", place in flagged)
        if history.lasting.get(place):
            tally.add("kept", place in flagged)


def texts_by_session(player: Player) -> list[list[str]]:
    texts = [[brief] for brief in player.briefs]
    for (number, _), text in player.told.items():
        texts[number].append(text)
    return texts


def write_log(player: Player, path: Path) -> None:
    """Writes all that was told, each block after the event that brought it."""
    parts = []
    for number, session in enumerate(player.history.sessions):
        parts.append(f"=== session {number}\n{player.briefs[number]}")
        for position, event in enumerate(session["events"]):
            if told := player.told[number, position]:
                cause = event.get("prompt") or event.get("input") or "compaction"
                parts.append(f"=== {number}:{position} {cause}\n{told}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(parts), encoding="utf-8")


def score(player: Player) -> Tally:
    tally = Tally()
    score_prompts(player.history, sources_at_prompts(player), tally)
    score_questions(player, tally)
    score_files(player, tally)
    score_conventions(player, tally)
    for texts in texts_by_session(player):
        tally.add("bytes", len("".join(texts).encode()))
    return tally


def print_figures(name: str, tally: Tally) -> None:
    shares = [
        f"{tally.mean(figure):.3f}" if tally.cases[figure] else ""
        for figure in FIGURES
        if figure != "bytes"
    ]
    print_row(name, *shares, f"{tally.mean('bytes'):,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--log", type=Path, help="write what was told into this folder")
    arguments = parser.parse_args()

    print_header("History", *FIGURES)
    total = Tally()
    for history in read_histories(arguments.data):
        with tempfile.TemporaryDirectory() as home, harness.memcore(Path(home)) as memcore:
            player = Player(memcore, history)
            player.play()
            tally = score(player)
        if arguments.log:
            write_log(player, arguments.log / f"{history.name}.txt")
        print_figures(history.name, tally)
        total.merge(tally)
    print_figures("All", total)


if __name__ == "__main__":
    main()
