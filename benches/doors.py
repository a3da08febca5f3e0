"""memcore, timed through each of its interfaces on one store. `python` fills the store, so it comes first.

The others time their import in a project or a store of its own, which is then erased.
"""

import base64
import http.client
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from harness import ROOT, SERVER, Command, Json, peak
from workload import BATCH, CALLS, ERASURES, PROJECT, Times, Workload, note


def packed(vector: Any) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def batches(
    work: Workload, form: Callable[[Any], Any] = lambda vector: vector
) -> Iterator[list[Json]]:
    """The records to import, each with its position as its key."""
    for places, texts, vectors in work.batches():
        rows = zip(places, texts, vectors, strict=True)
        yield [{"text": text, "vector": form(vector), "key": str(at)} for at, text, vector in rows]


def python(work: Workload, command: Command) -> Times:
    from memcore import Memory

    times = Times()
    with tempfile.TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        memory.remember("the model loads before the import")
        memory.flush()
        texts = [{"text": text} for text in work.prose(1000)]
        times.of("import 1,000, embedded", lambda: (memory.import_(texts), memory.call("flush")))

    def fill() -> None:
        for records in batches(work):
            memory.import_(records)
        memory.recall(work.queries[0], vector=work.query_vectors[0])

    def opened() -> Memory:
        memory = Memory.open(command.home / "data", project=PROJECT)
        memory.recall("the first search")
        return memory

    with Memory.open(command.home / "data", project=PROJECT) as memory:
        times.of("import, vectors given", fill)
    with times.of("open", opened) as memory:
        times.each("recall", memory.recall, work.queries)
        times.each(
            "recall, vector given", lambda pair: memory.recall(pair[0], vector=pair[1]), work.both
        )
        found = times.each(
            "nearest", lambda vector: memory.recall(vector=vector), work.query_vectors
        )
        exactness = work.exactness([[int(hit.key or 0) for hit in hits] for hits in found])
        note(f"memcore finds {exactness:.3f} of the exact top 10")
        times.each("context", memory.context, work.queries)
        times.each("list", lambda _: memory.list(limit=50), range(CALLS))
        times.each(
            "remember, vector given",
            lambda pair: memory.remember(pair[0], vector=-pair[1]),
            work.both,
        )
        written = times.each("remember", memory.remember, work.prose(CALLS))
        memory.flush()
        times.each("forget", memory.forget, written[:ERASURES])
        times.of("export", memory.export, command.home / "export.jsonl")
    return times


def planned(work: Workload, command: Command, *program: object) -> Times:
    """Runs `speed.rs` or `speed.mjs`, which make the same calls as `python`."""
    with tempfile.TemporaryDirectory() as scratch:
        plan = {
            "home": str(command.home / "data"),
            "batch": BATCH,
            "erasures": ERASURES,
            "texts": work.texts,
        }
        plan |= {
            "queries": work.queries,
            "vectors": work.query_vectors.tolist(),
            "notes": work.prose(CALLS),
        }
        Path(scratch, "plan.json").write_text(json.dumps(plan))
        work.vectors.astype("<f4").tofile(Path(scratch, "vectors"))
        times = Times()
        times.update(
            json.loads(
                subprocess.check_output([*map(str, program), scratch], env=command.environment)
            )
        )
    return times


def node(work: Workload, command: Command) -> Times:
    (command.home / "node_modules").mkdir()
    (command.home / "node_modules/memcore").symlink_to(ROOT)
    script = shutil.copy(ROOT / "benches/speed.mjs", command.home)
    return planned(work, command, "node", "--max-old-space-size=8192", script)


def resident(process: psutil.Process) -> str:
    memory = process.memory_info()
    return f"{memory.rss >> 20} MiB, {memory.rss - memory.shared >> 20} of them its own"


def cli(work: Workload, command: Command) -> Times:
    def run(*arguments: object) -> str:
        return command.run("--json", "--project", PROJECT, *arguments)

    def fill() -> None:
        for file in files:
            command.run("import", "--project", "again", file)
        command.run("recall", "--project", "again", work.queries[0])

    times = Times()
    command.run("stop")
    times.of("open", run, "recall", "the first search")
    times.each("recall", partial(run, "recall", "--"), work.queries)
    times.each("context", partial(run, "context", "--prompt"), work.queries)
    times.each("list", partial(run, "list", "-n"), [50] * CALLS)
    # It tidies up two seconds after its start.
    time.sleep(2)
    note(
        f"the service holds {resident(command.service())}, after a peak of {peak(command.service())}"
    )
    written = times.each("remember", partial(run, "remember", "--"), work.prose(CALLS))
    command.run("flush")
    times.each(
        "forget", partial(run, "forget"), [json.loads(one)["id"] for one in written[:ERASURES]]
    )
    times.of("export", run, "export")
    with tempfile.TemporaryDirectory() as scratch:
        files: list[Path] = []
        for records in batches(work, packed):
            files.append(Path(scratch, f"{len(files)}.jsonl"))
            files[-1].write_text("".join(json.dumps(record) + "\n" for record in records))
        times.of("import, vectors given", fill)
    command.run("project", "forget", "again", "--yes")
    return times


def mcp(work: Workload, command: Command) -> Times:
    def ask(method: str, **params: object) -> Any:
        assert server.stdin and server.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    def tool(name: str, **arguments: object) -> str:
        result = ask("tools/call", name=name, arguments=arguments)
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    times, environment = Times(), {**command.environment, "MEMCORE_PROJECT": PROJECT}
    command.run("recall", "--project", PROJECT, "the model loads")
    with subprocess.Popen(
        [SERVER],
        cwd=command.home,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        client = {"name": "bench", "version": "1"}
        times.of(
            "open",
            ask,
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo=client,
        )
        times.each("recall", lambda text: tool("search", query=text), work.queries)
        times.each("context", lambda text: tool("brief", question=text), work.queries)
        written = times.each(
            "remember", lambda text: tool("remember", text=text), work.prose(CALLS)
        )
        ids = [int(reply.split("#")[1].split()[0]) for reply in written[:ERASURES]]
        times.each("forget", lambda id: tool("forget", ids=[id]), ids)
        busy = resident(psutil.Process(server.pid))
        time.sleep(1.5)
        note(f"an MCP process holds {busy}; a second later, {resident(psutil.Process(server.pid))}")
    command.run("flush")
    return times


def over_http(work: Workload, command: Command) -> Times:
    def send(connection: http.client.HTTPConnection, operation: str, body: bytes) -> Any:
        connection.request("POST", f"/v1/{operation}", body, {"authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        return json.load(reply)

    def envelope(request: Json, project: str = PROJECT) -> bytes:
        return json.dumps({"scope": {"project": project}, "request": request}).encode()

    def each(name: str, operation: str, requests: list[Json]) -> list[Any]:
        return times.each(name, partial(send, connection, operation), [*map(envelope, requests)])

    def export() -> None:
        page = [{"id": 0}]
        while page:
            page = send(connection, "export", envelope({"after": page[-1]["id"], "limit": BATCH}))

    def fill() -> None:
        for body in bodies:
            send(connection, "import", body)
        send(connection, "recall", envelope(given[0], "again"))

    def burst(operation: str, texts: list[str]) -> None:
        own = http.client.HTTPConnection(address)
        for text in texts:
            send(own, operation, envelope({"text": text}))

    times, token = (
        Times(),
        command.run("token", "create", "bench", "--project", f"{PROJECT},again", "--write").strip(),
    )
    settings = "[server]\nrequests_per_second = 1000000\nrequest_megabytes = 64\n"
    (command.home / "data/config.toml").write_text(settings)
    asked = [{"text": text} for text in work.queries]
    given = [{"text": text, "vector": packed(vector)} for text, vector in work.both]
    with subprocess.Popen(
        [SERVER, "serve", "--http", "127.0.0.1:0"],
        env=command.environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = next(iter(server.stderr or [])).split("//")[1].strip()
            connection = http.client.HTTPConnection(address)
            each("open", "recall", [{"text": "the first search"}])
            each("recall", "recall", asked)
            each("recall, vector given", "recall", given)
            each("nearest", "recall", [{"vector": one["vector"]} for one in given])
            each("context", "context", asked)
            each("list", "list", [{"limit": 50}] * CALLS)
            each("remember, vector given", "remember", given)
            written = each("remember", "remember", [{"text": text} for text in work.prose(CALLS)])
            command.run("flush")
            each("forget", "forget", [{"ids": [one["id"]]} for one in written[:ERASURES]])
            times.of("export", export)
            for operation in ["recall", "remember"]:
                with ThreadPoolExecutor(8) as pool:
                    texts = [[text[:70] for text in work.prose(50)] for _ in range(8)]
                    times.of(
                        f"400 of {operation}, 8 clients",
                        list,
                        pool.map(partial(burst, operation), texts),
                    )
            command.run("flush")
            bodies = [envelope({"records": records}, "again") for records in batches(work, packed)]
            times.of("import, vectors given", fill)
            command.run("project", "forget", "again", "--yes")
        finally:
            server.terminate()
    return times
