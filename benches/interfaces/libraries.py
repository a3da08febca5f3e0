"""Times the Python, Rust and Node libraries, each of which opens the store in its own process."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from harness import ROOT, Command
from timings import Timings
from workload import (
    BATCH_SIZE,
    CALLS,
    EMBEDDED_IMPORT_SIZE,
    ERASURES,
    LIST_LIMIT,
    PROJECT,
    Workload,
)

if TYPE_CHECKING:
    from memcore import Memory


def time_python(workload: Workload, command: Command) -> Timings:
    # The package is imported here so that the other columns can run without it.
    from memcore import Memory

    def open_and_search() -> Memory:
        memory = Memory.open(command.data, project=PROJECT)
        memory.recall("the first search")
        return memory

    timings = Timings()
    with tempfile.TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        memory.remember("the model loads before the import")
        memory.flush()
        records = [{"text": text} for text in workload.random_texts(EMBEDDED_IMPORT_SIZE)]
        timings.measure("import 1,000, embedded", import_and_embed, memory, records)
    with Memory.open(command.data, project=PROJECT) as memory:
        timings.measure("import, vectors given", import_and_search, memory, workload)
    with timings.measure("open", open_and_search) as memory:
        time_reads(timings, memory, workload)
        time_writes(timings, memory, workload)
        timings.measure("export", memory.export, command.home / "export.jsonl")
    return timings


def import_and_embed(memory: "Memory", records: list[dict[str, str]]) -> None:
    memory.import_(records)
    memory.call("flush")


def import_and_search(memory: "Memory", workload: Workload) -> None:
    for batch in workload.batches():
        memory.import_(batch.records())
    memory.recall(workload.queries[0], vector=workload.query_vectors[0])


def time_reads(timings: Timings, memory: "Memory", workload: Workload) -> None:
    timings.measure_each("recall", memory.recall, workload.queries)
    for text, vector in workload.queries_with_vectors:
        timings.measure("recall, vector given", memory.recall, text, vector=vector)

    results = timings.measure_each(
        "nearest", lambda vector: memory.recall(vector=vector), workload.query_vectors
    )
    workload.report_accuracy("memcore", [[int(hit.key or 0) for hit in hits] for hits in results])

    timings.measure_each("context", memory.context, workload.queries)
    for _ in range(CALLS):
        timings.measure("list", memory.list, limit=LIST_LIMIT)


def time_writes(timings: Timings, memory: "Memory", workload: Workload) -> None:
    for text, vector in workload.queries_with_vectors:
        timings.measure("remember, vector given", memory.remember, text, vector=-vector)
    written = timings.measure_each("remember", memory.remember, workload.random_texts(CALLS))
    memory.flush()
    timings.measure_each("forget", memory.forget, written[:ERASURES])


def time_program(workload: Workload, command: Command, *program: object) -> Timings:
    """Runs `speed.rs` or `speed.mjs`, which make the same calls as `time_python`."""
    plan = {
        "home": str(command.data),
        "batch": BATCH_SIZE,
        "erasures": ERASURES,
        "texts": workload.texts,
        "queries": workload.queries,
        "vectors": workload.query_vectors.tolist(),
        "notes": workload.random_texts(CALLS),
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "plan.json").write_text(json.dumps(plan))
        workload.vectors.astype("<f4").tofile(Path(scratch, "vectors"))
        output = subprocess.check_output([*map(str, program), scratch], env=command.environment)
    timings = Timings()
    timings.update(json.loads(output))
    return timings


def time_node(workload: Workload, command: Command) -> Timings:
    # The script runs from a folder in which the checkout is the installed package.
    (command.home / "node_modules").mkdir()
    (command.home / "node_modules/memcore").symlink_to(ROOT)
    script = shutil.copy(ROOT / "benches/speed.mjs", command.home)
    return time_program(workload, command, "node", "--max-old-space-size=8192", script)
