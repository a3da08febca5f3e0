"""The peers, timed through Python. Each stores on disk, and embeds with Chroma's default function."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import peers
from doors import note
from workload import CALLS, DIMENSIONS, PROJECT, Times, Workload


def chromadb(work: Workload, folder: Path) -> Times:
    from chromadb import PersistentClient, Settings

    def collection(name: str) -> Any:
        return client.create_collection(name, metadata={"hnsw:space": "cosine"}, embedding_function=embed)

    def fill() -> None:
        for places, texts, vectors in work.batches():
            own.add(ids=[*map(str, places)], documents=texts, embeddings=vectors, metadatas=[where] * len(texts))

    client, embed = (
        PersistentClient(folder, Settings(anonymized_telemetry=False)),
        peers.default_embedder(quantised=False),
    )
    # A collection for each project is its fastest way to filter by project.
    times, own, where, found = Times(), collection(PROJECT), {"project": PROJECT}, []
    times.of("import, vectors given", fill)
    embed(["the model loads"])
    if work.size <= 1000:
        times.of(
            "import 1,000, embedded",
            collection("embedded").add,
            ids=[*map(str, range(1000))],
            documents=work.prose(1000),
        )
    for text, vector in zip(work.queries, work.query_vectors, strict=True):
        found.append([*map(int, times.of("nearest", own.query, query_embeddings=[vector], n_results=10)["ids"][0])])
        times.of("list", own.get, limit=50)
        times.of("recall", own.query, query_texts=[text], n_results=10)
    note(f"chromadb finds {work.exactness(found):.3f} of the exact top 10")
    for at, (text, vector) in enumerate(zip(work.prose(CALLS), work.query_vectors, strict=True)):
        times.of("remember, vector given", own.add, ids=[f"given{at}"], documents=[text], embeddings=[-vector])
        times.of("remember", own.add, ids=[f"new{at}"], documents=[text])
    for at in range(CALLS):
        times.of("forget", own.delete, ids=[f"new{at}"])
    return times


def lancedb(work: Workload, folder: Path) -> Times:
    import pyarrow as pa
    from lancedb import connect
    from lancedb.index import IvfSq

    def rows(places: range, texts: list[str], vectors: Any) -> Any:
        return pa.table(
            {"id": places, "text": texts, "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS)}
        )

    def filled() -> Any:
        table = connect(folder).create_table(PROJECT, rows(range(work.size), work.texts, work.vectors))
        if work.size >= 10_000:
            table.create_index("vector", config=IvfSq(distance_type="cosine"))
        return table

    def nearest(vector: Any) -> list[int]:
        return [
            row["id"]
            for row in table.search(vector)
            .distance_type("cosine")
            .select(["id", "text", "_distance"])
            .limit(10)
            .to_list()
        ]

    times, embed = Times(), peers.default_embedder(quantised=False)
    table = times.of("import, vectors given", filled)
    found = [times.of("nearest", nearest, vector) for vector in work.query_vectors]
    note(f"lancedb finds {work.exactness(found):.3f} of the exact top 10")
    for text in work.queries:
        times.of("recall", lambda text: nearest(embed([text])[0]), text)
        times.of("list", table.search().select(["id", "text"]).limit(50).to_list)
    for at, text in enumerate(work.prose(CALLS), work.size):
        times.of("remember, vector given", table.add, rows(range(at, at + 1), [text], work.vectors[:1]))
    for at in range(10):
        times.of("forget", table.delete, f"id = {at}")
    return times


def mem0(work: Workload, folder: Path) -> Times:
    from mem0 import Memory

    # Its model clients need an address and a key to be made, and are never called.
    unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"}}
    store = {"provider": "qdrant", "config": {"path": str(folder), "on_disk": True, "embedding_model_dims": DIMENSIONS}}
    memory = Memory.from_config(
        {"vector_store": store, "llm": unused, "embedder": unused, "history_db_path": str(folder / "history.db")}
    )
    times, embed, user = Times(), peers.default_embedder(quantised=False), {"user_id": PROJECT}
    memory.embedding_model = SimpleNamespace(embed=lambda text, *_: embed([text])[0].tolist())

    def fill() -> None:
        for places, texts, vectors in work.batches():
            memory.vector_store.insert(
                vectors.tolist(), [{"data": text, **user} for text in texts], [str(UUID(int=at)) for at in places]
            )

    times.of("import, vectors given", fill)
    for text in work.queries[:20]:
        times.of("recall", memory.search, text, top_k=10, filters=user)
        times.of("list", memory.get_all, top_k=50, filters=user)
    for at, text in enumerate(work.prose(20)):
        times.of("remember", memory.add, text, infer=False, **user)
        times.of("forget", memory.delete, str(UUID(int=at)))
    return times
