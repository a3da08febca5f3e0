"""Times the peers through Python. Each stores on disk, and embeds with Chroma's default model."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID

# This comes first, since it turns telemetry off.
import peer_embedder
import pyarrow as pa
from lancedb import connect
from lancedb.index import FTS, IvfSq
from timings import Timings
from workload import CALLS, DIMENSIONS, EMBEDDED_IMPORT_SIZE, LIST_LIMIT, PROJECT, TOP_K, Workload

LANCE_MIN_ROWS_FOR_INDEX = 10_000
LANCE_ERASURES = 10
MEM0_CALLS = 20


def time_chromadb(workload: Workload, folder: Path) -> Timings:
    from chromadb import PersistentClient, Settings

    client = PersistentClient(folder, Settings(anonymized_telemetry=False))
    embed = peer_embedder.default_embedder(quantised=False)

    def create_collection(name: str) -> Any:
        metadata = {"hnsw:space": "cosine"}
        return client.create_collection(name, metadata=metadata, embedding_function=embed)

    timings = Timings()
    # A collection for each project is its fastest way to filter by project.
    collection = create_collection(PROJECT)
    timings.measure("import, vectors given", fill_chroma, collection, workload)
    embed(["the model loads"])
    if workload.size <= EMBEDDED_IMPORT_SIZE:
        timings.measure(
            "import 1,000, embedded",
            create_collection("embedded").add,
            ids=[str(position) for position in range(EMBEDDED_IMPORT_SIZE)],
            documents=workload.random_texts(EMBEDDED_IMPORT_SIZE),
        )
    time_chroma_reads(timings, collection, workload)
    time_chroma_writes(timings, collection, workload)
    return timings


def fill_chroma(collection: Any, workload: Workload) -> None:
    for batch in workload.batches():
        collection.add(
            ids=[str(position) for position in batch.positions],
            documents=batch.texts,
            embeddings=batch.vectors,
            metadatas=[{"project": PROJECT}] * len(batch.texts),
        )


def time_chroma_reads(timings: Timings, collection: Any, workload: Workload) -> None:
    nearest = []
    for vector in workload.query_vectors:
        result = timings.measure("nearest", collection.query, [vector], n_results=TOP_K)
        nearest.append([int(position) for position in result["ids"][0]])
    for _ in range(CALLS):
        timings.measure("list", collection.get, limit=LIST_LIMIT)
    for text in workload.queries:
        timings.measure("recall", collection.query, query_texts=[text], n_results=TOP_K)
    workload.report_accuracy("chromadb", nearest)


def time_chroma_writes(timings: Timings, collection: Any, workload: Workload) -> None:
    for index, text in enumerate(workload.random_texts(CALLS)):
        timings.measure(
            "remember, vector given",
            collection.add,
            ids=[f"given{index}"],
            documents=[text],
            embeddings=[-workload.query_vectors[index]],
        )
        timings.measure("remember", collection.add, ids=[f"new{index}"], documents=[text])
    for index in range(CALLS):
        timings.measure("forget", collection.delete, ids=[f"new{index}"])


def lance_rows(ids: range, texts: list[str], vectors: Any) -> Any:
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS)
    return pa.table({"id": ids, "text": texts, "vector": column})


def create_lance_table(workload: Workload, folder: Path, *, keyword_index: bool) -> Any:
    database = connect(folder)
    rows = lance_rows(range(workload.size), workload.texts, workload.vectors)
    table = database.create_table(PROJECT, rows)
    if workload.size >= LANCE_MIN_ROWS_FOR_INDEX:
        table.create_index("vector", config=IvfSq(distance_type="cosine"))
    if keyword_index:
        table.create_index("text", config=FTS())
    return table


def time_lancedb(workload: Workload, folder: Path) -> Timings:
    """Searches by vectors alone, which is its fastest."""
    timings = Timings()
    embed = peer_embedder.default_embedder(quantised=False)
    table = timings.measure(
        "import, vectors given", create_lance_table, workload, folder, keyword_index=False
    )

    def nearest(vector: Any) -> list[int]:
        query = table.search(vector).distance_type("cosine")
        rows = query.select(["id", "text", "_distance"]).limit(TOP_K).to_list()
        return [row["id"] for row in rows]

    def recall(text: str) -> list[int]:
        return nearest(embed([text])[0])

    def scan(limit: int | None) -> Any:
        return table.search().select(["id", "text"]).limit(limit).to_list()

    results = timings.measure_each("nearest", nearest, workload.query_vectors)
    workload.report_accuracy("lancedb", results)
    timings.measure_each("recall", recall, workload.queries)
    for _ in range(CALLS):
        timings.measure("list", scan, limit=LIST_LIMIT)
    timings.measure("export", scan, limit=None)
    for row_id, text in enumerate(workload.random_texts(CALLS), start=workload.size):
        row = lance_rows(range(row_id, row_id + 1), [text], workload.vectors[:1])
        timings.measure("remember, vector given", table.add, row)
    for row_id in range(LANCE_ERASURES):
        timings.measure("forget", table.delete, f"id = {row_id}")
    return timings


def time_lancedb_hybrid(workload: Workload, folder: Path) -> Timings:
    """Searches by words and vectors, which is what memcore's recall does."""
    timings = Timings()
    table = timings.measure(
        "import, vectors given", create_lance_table, workload, folder, keyword_index=True
    )

    def recall(text: str, vector: Any) -> Any:
        query = table.search(query_type="hybrid").text(text).vector(vector).distance_type("cosine")
        return query.select(["id", "text"]).limit(TOP_K).to_list()

    for text, vector in workload.queries_with_vectors:
        timings.measure("recall, vector given", recall, text, vector)
    return timings


def open_mem0(folder: Path) -> Any:
    from mem0 import Memory

    # Its model clients need an address and a key to be made, and are never called.
    unused_client = {
        "provider": "openai",
        "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"},
    }
    config = {
        "vector_store": {
            "provider": "qdrant",
            "config": {"path": str(folder), "on_disk": True, "embedding_model_dims": DIMENSIONS},
        },
        "llm": unused_client,
        "embedder": unused_client,
        "history_db_path": str(folder / "history.db"),
    }
    memory = Memory.from_config(config)
    embed = peer_embedder.default_embedder(quantised=False)
    memory.embedding_model = SimpleNamespace(embed=lambda text, *_: embed([text])[0].tolist())
    return memory


def mem0_id(position: int) -> str:
    return str(UUID(int=position))


def time_mem0(workload: Workload, folder: Path) -> Timings:
    memory = open_mem0(folder)
    user = {"user_id": PROJECT}

    def fill() -> None:
        for batch in workload.batches():
            payloads = [{"data": text, **user} for text in batch.texts]
            ids = [mem0_id(position) for position in batch.positions]
            memory.vector_store.insert(batch.vectors.tolist(), payloads, ids)

    timings = Timings()
    timings.measure("import, vectors given", fill)
    for text in workload.queries[:MEM0_CALLS]:
        timings.measure("recall", memory.search, text, top_k=TOP_K, filters=user)
        timings.measure("list", memory.get_all, top_k=LIST_LIMIT, filters=user)
    for position, text in enumerate(workload.random_texts(MEM0_CALLS)):
        timings.measure("remember", memory.add, text, infer=False, **user)
        timings.measure("forget", memory.delete, mem0_id(position))
    return timings
