"""Measures how well memcore and its peers find the evidence for questions about long histories.

    recall.py FOLDER [--systems memcore,chromadb,mempalace] [--home DIR]

Each .jsonl or .jsonl.xz file in FOLDER is a data set; docs/benchmarks.md gives the format.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import harness
from harness import Json

Found = Iterator[list[Json]]
"""For each question of a history, the records that a system ranks first."""


def depth(history: Json) -> int:
    return 10 if history["unit"] == "memory" else 100


def with_memcore(history: Json, home: Path) -> Found:
    with harness.memcore(home) as memcore:
        memcore.load(history["name"], history["memories"])
        for question in history["questions"]:
            yield memcore.recall(history["name"], question, "--limit", depth(history))


@cache
def embedder() -> Any:
    import peers

    return peers.Unpadded()


def batches(history: Json) -> Iterator[tuple[list[str], list[str], Any]]:
    """Ids, texts and vectors. The peers have no field for a speaker, so it leads the text."""
    texts = [
        ": ".join(filter(None, [record.get("speaker"), record["text"]]))
        for record in history["memories"]
    ]
    for start in range(0, len(texts), 1000):
        part = texts[start : start + 1000]
        yield [str(start + at) for at in range(len(part))], part, embedder()(part)


def with_chromadb(history: Json, _: Path) -> Found:
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("history", metadata={"hnsw:space": "cosine"})
    for ids, _texts, vectors in batches(history):
        collection.add(ids=ids, embeddings=vectors)
    for question in history["questions"]:
        found = collection.query(
            query_embeddings=embedder()([question["text"]]), n_results=depth(history)
        )
        yield [history["memories"][int(at)] for at in found["ids"][0]]
    client.delete_collection("history")


def with_mempalace(history: Json, _: Path) -> Found:
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    with tempfile.TemporaryDirectory() as palace:
        embedder()
        drawers = get_collection(palace)
        for ids, texts, vectors in batches(history):
            places = [
                {"wing": "history", "room": "general", "source_file": at, "chunk_index": 0}
                for at in ids
            ]
            drawers.add(ids=ids, documents=texts, metadatas=places, embeddings=vectors.tolist())
        for question in history["questions"]:
            found = search_memories(
                question["text"], palace, n_results=depth(history), candidate_strategy="union"
            )
            yield [history["memories"][int(hit["source_file"])] for hit in found["results"]]


SYSTEMS: dict[str, Callable[[Json, Path], Found]] = {
    "memcore": with_memcore,
    "chromadb": with_chromadb,
    "mempalace": with_mempalace,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--systems", default=",".join(SYSTEMS))
    parser.add_argument(
        "--home", type=Path, help="keeps memcore's stores, so that a second run embeds nothing"
    )
    arguments = parser.parse_args()
    print("| set | system | questions | any | recall | all |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, harness.away_from_home(Path(scratch)):
        for name, path in harness.data_sets(arguments.folder).items():
            for system in arguments.systems.split(","):
                shares = []
                for history in harness.read(path):
                    field, count = harness.unit(history)
                    found = SYSTEMS[system](history, (arguments.home or Path(scratch)) / name)
                    for question, records in zip(history["questions"], found, strict=True):
                        shares.append(
                            harness.share_found(
                                [record[field] for record in records], question["evidence"], count
                            )
                        )
                figures = " | ".join(f"{value:.3f}" for value in harness.measures(shares).values())
                print(f"| {name} | {system} | {len(shares)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
