"""The peers, timed through Python. Each stores on disk, and embeds with Chroma's default function."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import peers
import pyarrow as pa
from lancedb import connect
from lancedb.index import FTS, IvfSq
from workload import CALLS, DIMENSIONS, PROJECT, Times, Workload, note


def chromadb(work: Workload, folder: Path) -> Times:
    from chromadb import PersistentClient, Settings

    def collection(name: str) -> Any:
        return client.create_collection(
            name, metadata={"hnsw:space": "cosine"}, embedding_function=embed
        )

    def fill() -> None:
        for places, texts, vectors in work.batches():
            own.add(
                ids=[*map(str, places)],
                documents=texts,
                embeddings=vectors,
                metadatas=[where] * len(texts),
            )

    client, embed = (
        PersistentClient(folder, Settings(anonymized_telemetry=False)),
        peers.default_embedder(quantised=False),
    )
    # A collection for each project is its fastest way to filter by project.
    times, own, where = Times(), collection(PROJECT), {"project": PROJECT}
    times.of("import, vectors given", fill)
    embed(["the model loads"])
    if work.size <= 1000:
        times.of(
            "import 1,000, embedded",
            collection("embedded").add,
            ids=[*map(str, range(1000))],
            documents=work.prose(1000),
        )
    results = times.each(
        "nearest", lambda vector: own.query([vector], n_results=10), work.query_vectors
    )
    found = [[*map(int, result["ids"][0])] for result in results]
    times.each("list", lambda _: own.get(limit=50), range(CALLS))
    times.each("recall", lambda text: own.query(query_texts=[text], n_results=10), work.queries)
    note(f"chromadb finds {work.exactness(found):.3f} of the exact top 10")
    for at, (text, vector) in enumerate(zip(work.prose(CALLS), work.query_vectors, strict=True)):
        times.of(
            "remember, vector given",
            own.add,
            ids=[f"given{at}"],
            documents=[text],
            embeddings=[-vector],
        )
        times.of("remember", own.add, ids=[f"new{at}"], documents=[text])
    for at in range(CALLS):
        times.of("forget", own.delete, ids=[f"new{at}"])
    return times


def lance_rows(places: range, texts: list[str], vectors: Any) -> Any:
    vectors = pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS)
    return pa.table({"id": places, "text": texts, "vector": vectors})


def lance_table(work: Workload, folder: Path, by_words: bool) -> Any:
    table = connect(folder).create_table(
        PROJECT, lance_rows(range(work.size), work.texts, work.vectors)
    )
    if work.size >= 10_000:
        table.create_index("vector", config=IvfSq(distance_type="cosine"))
    if by_words:
        table.create_index("text", config=FTS())
    return table


def lancedb(work: Workload, folder: Path) -> Times:
    """Vectors alone, which is its fastest."""

    def nearest(vector: Any) -> list[int]:
        query = (
            table.search(vector)
            .distance_type("cosine")
            .select(["id", "text", "_distance"])
            .limit(10)
        )
        return [row["id"] for row in query.to_list()]

    times, embed = Times(), peers.default_embedder(quantised=False)
    table = times.of("import, vectors given", lance_table, work, folder, by_words=False)
    note(
        f"lancedb finds {work.exactness(times.each('nearest', nearest, work.query_vectors)):.3f} of the exact top 10"
    )
    times.each("recall", lambda text: nearest(embed([text])[0]), work.queries)
    times.each(
        "list", lambda _: table.search().select(["id", "text"]).limit(50).to_list(), range(CALLS)
    )
    times.of("export", lambda: table.search().select(["id", "text"]).limit(None).to_list())
    for at, text in enumerate(work.prose(CALLS), work.size):
        times.of(
            "remember, vector given",
            table.add,
            lance_rows(range(at, at + 1), [text], work.vectors[:1]),
        )
    times.each("forget", table.delete, [f"id = {at}" for at in range(10)])
    return times


def lancedb_hybrid(work: Workload, folder: Path) -> Times:
    """Words and vectors, which is what memcore's recall does."""

    def recall(pair: tuple[str, Any]) -> Any:
        query = (
            table.search(query_type="hybrid").text(pair[0]).vector(pair[1]).distance_type("cosine")
        )
        return query.select(["id", "text"]).limit(10).to_list()

    times = Times()
    table = times.of("import, vectors given", lance_table, work, folder, by_words=True)
    times.each("recall, vector given", recall, work.both)
    return times


def mem0(work: Workload, folder: Path) -> Times:
    from mem0 import Memory

    # Its model clients need an address and a key to be made, and are never called.
    unused = {
        "provider": "openai",
        "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"},
    }
    store = {
        "provider": "qdrant",
        "config": {"path": str(folder), "on_disk": True, "embedding_model_dims": DIMENSIONS},
    }
    memory = Memory.from_config(
        {
            "vector_store": store,
            "llm": unused,
            "embedder": unused,
            "history_db_path": str(folder / "history.db"),
        }
    )
    times, embed, user = Times(), peers.default_embedder(quantised=False), {"user_id": PROJECT}
    memory.embedding_model = SimpleNamespace(embed=lambda text, *_: embed([text])[0].tolist())

    def fill() -> None:
        for places, texts, vectors in work.batches():
            memory.vector_store.insert(
                vectors.tolist(),
                [{"data": text, **user} for text in texts],
                [str(UUID(int=at)) for at in places],
            )

    times.of("import, vectors given", fill)
    for text in work.queries[:20]:
        times.of("recall", memory.search, text, top_k=10, filters=user)
        times.of("list", memory.get_all, top_k=50, filters=user)
    for at, text in enumerate(work.prose(20)):
        times.of("remember", memory.add, text, infer=False, **user)
        times.of("forget", memory.delete, str(UUID(int=at)))
    return times
