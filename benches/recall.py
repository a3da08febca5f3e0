"""Measures how well memcore and its peers find the evidence for questions about long histories.

    recall.py FOLDER [--systems memcore,chromadb,mempalace] [--home DIR]

Each .jsonl or .jsonl.xz file in FOLDER is a data set; docs/benchmarks.md gives the format.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import harness
from evaluation import data_sets, measures, read_lines, share_found, unit_of
from harness import Json
from markdown_table import print_header, print_row

PEER_BATCH_SIZE = 1000

# For each question of a history, the records that a system ranks first.
Rankings = Iterator[list[Json]]
# Takes a history, and a folder in which it may keep its store.
System = Callable[[Json, Path], Rankings]


def rank_with_memcore(history: Json, home: Path) -> Rankings:
    with harness.memcore(home) as memcore:
        memcore.load(history["name"], history["memories"])
        for question in history["questions"]:
            yield memcore.recall(history["name"], question, "--limit", unit_of(history).depth)


@cache
def peer_model() -> Any:
    # The peers are imported where they are used, so that memcore can be measured without them.
    from peer_embedder import CachingEmbedder

    return CachingEmbedder()


@dataclass
class PeerBatch:
    # The records' positions in their history.
    ids: list[str]
    texts: list[str]
    vectors: Any


def peer_text(record: Json) -> str:
    """The peers have no field for a speaker, so it leads the text."""
    parts = [record.get("speaker"), record["text"]]
    return ": ".join(part for part in parts if part)


def peer_batches(history: Json) -> Iterator[PeerBatch]:
    records = history["memories"]
    for start in range(0, len(records), PEER_BATCH_SIZE):
        texts = [peer_text(record) for record in records[start : start + PEER_BATCH_SIZE]]
        ids = [str(position) for position in range(start, start + len(texts))]
        yield PeerBatch(ids, texts, peer_model()(texts))


def rank_with_chromadb(history: Json, _home: Path) -> Rankings:
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("history", metadata={"hnsw:space": "cosine"})
    for batch in peer_batches(history):
        collection.add(ids=batch.ids, embeddings=batch.vectors)
    for question in history["questions"]:
        vectors = peer_model()([question["text"]])
        result = collection.query(query_embeddings=vectors, n_results=unit_of(history).depth)
        yield [history["memories"][int(position)] for position in result["ids"][0]]
    client.delete_collection("history")


def rank_with_mempalace(history: Json, _home: Path) -> Rankings:
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    with tempfile.TemporaryDirectory() as palace:
        # This points Chroma's embedding function, which MemPalace uses, at the local files.
        peer_model()
        collection = get_collection(palace)
        for batch in peer_batches(history):
            metadatas = [
                {"wing": "history", "room": "general", "source_file": position, "chunk_index": 0}
                for position in batch.ids
            ]
            collection.add(
                ids=batch.ids,
                documents=batch.texts,
                metadatas=metadatas,
                embeddings=batch.vectors.tolist(),
            )
        depth = unit_of(history).depth
        for question in history["questions"]:
            result = search_memories(
                question["text"], palace, n_results=depth, candidate_strategy="union"
            )
            yield [history["memories"][int(hit["source_file"])] for hit in result["results"]]


SYSTEMS: dict[str, System] = {
    "memcore": rank_with_memcore,
    "chromadb": rank_with_chromadb,
    "mempalace": rank_with_mempalace,
}


def evaluate(system: System, data_set: Path, home: Path) -> list[float]:
    """The share of its evidence that the system finds, for each question of the data set."""
    shares = []
    for history in read_lines(data_set):
        unit = unit_of(history)
        for question, records in zip(history["questions"], system(history, home), strict=True):
            ranking = [record[unit.field] for record in records]
            shares.append(share_found(ranking, question["evidence"], unit.cutoff))
    return shares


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

    print_header("set", "system", "questions", "any", "recall", "all")
    with tempfile.TemporaryDirectory() as scratch, harness.override_home(Path(scratch)):
        home = arguments.home or Path(scratch)
        for name, path in data_sets(arguments.folder).items():
            for system in arguments.systems.split(","):
                shares = evaluate(SYSTEMS[system], path, home / name)
                figures = [f"{value:.3f}" for value in measures(shares).values()]
                print_row(name, system, len(shares), *figures)


if __name__ == "__main__":
    main()
