"""memcore, timed through each of its interfaces on one store. `python` fills the store, so it comes first."""

import http.client
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import ROOT, Command, Json
from workload import CALLS, PROJECT, Times, Workload

ERASURES = 3
SERVER = str(ROOT / "bin" / "memcore-mcp")


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr)


def mebibytes(pid: int | str, field: str = "VmRSS") -> int:
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) >> 10


def python(work: Workload, command: Command) -> Times:
    from memcore import Memory

    times, found = Times(), []
    with tempfile.TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        memory.recall("the model loads")
        memory.remember("so that the import does not wait for it")
        memory.flush()
        times.of(
            "import 1,000, embedded",
            lambda: (memory.import_({"text": text} for text in work.prose(1000)), memory.call("flush")),
        )

    def fill() -> None:
        for places, texts, vectors in work.batches():
            memory.import_(
                {"text": text, "vector": vector, "key": str(at)}
                for at, text, vector in zip(places, texts, vectors, strict=True)
            )
        memory.recall(work.queries[0], vector=work.query_vectors[0])

    def opened() -> Memory:
        memory = Memory.open(command.home / "data", project=PROJECT)
        memory.recall("the first search")
        return memory

    with Memory.open(command.home / "data", project=PROJECT) as memory:
        times.of("import, vectors given", fill)
    with times.of("open", opened) as memory:
        for text, vector in zip(work.queries, work.query_vectors, strict=True):
            times.of("recall", memory.recall, text)
            times.of("recall, vector given", memory.recall, text, vector=vector)
            found.append([int(hit.key or 0) for hit in times.of("nearest", memory.recall, vector=vector)])
            times.of("context", memory.context, f"{text} again")
            times.of("list", memory.list, limit=50)
        note(f"memcore finds {work.exactness(found):.3f} of the exact top 10")
        for text, vector in zip(work.prose(CALLS), work.query_vectors, strict=True):
            times.of("remember, vector given", memory.remember, text, vector=-vector)
        ids = [times.of("remember", memory.remember, text).id for text in work.prose(CALLS)]
        memory.flush()
        for id in ids[:ERASURES]:
            times.of("forget", memory.forget, id)
        times.of("export", memory.export)
    return times


def planned(work: Workload, command: Command, *program: object) -> Times:
    plan = {"home": str(command.home / "data"), "queries": work.queries, "vectors": work.query_vectors.tolist()}
    (command.home / "plan.json").write_text(json.dumps({**plan, "notes": work.prose(CALLS), "erasures": ERASURES}))
    times = Times()
    times.update(
        json.loads(subprocess.check_output([*map(str, program), command.home / "plan.json"], env=command.environment))
    )
    return times


def node(work: Workload, command: Command) -> Times:
    (command.home / "node_modules").mkdir()
    (command.home / "node_modules/memcore").symlink_to(ROOT)
    return planned(work, command, "node", shutil.copy(ROOT / "benches/speed.mjs", command.home))


def cli(work: Workload, command: Command) -> Times:
    def run(name: str, *arguments: object) -> str:
        return times.of(name, command.run, "--json", "--project", PROJECT, *arguments)

    times = Times()
    command.run("stop")
    run("open", "recall", "the first search")
    for text in work.queries:
        run("recall", "recall", "--", text)
        run("context", "context", "--prompt", f"{text} again")
        run("list", "list", "-n", 50)
    service = next(
        pid
        for pid in subprocess.check_output(["pgrep", "-f", f"^{SERVER} serve"], text=True).split()
        if Path(f"/proc/{pid}/cwd").resolve() == command.home / "data"
    )
    note(f"the service holds {mebibytes(service)} MiB, after a peak of {mebibytes(service, 'VmHWM')}")
    ids = [json.loads(run("remember", "remember", "--", text))["id"] for text in work.prose(CALLS)]
    command.run("flush")
    for id in ids[:ERASURES]:
        run("forget", "forget", id)
    run("export", "export")
    return times


def hooks(work: Workload, command: Command) -> Times:
    def hook(name: str, event: str, session: int, **fields: object) -> bytes:
        payload = json.dumps(
            {"session_id": f"{name}{session}", "cwd": str(command.home), "hook_event_name": event, **fields}
        )

        def run() -> bytes:
            environment = {**command.environment, "MEMCORE_PROJECT": PROJECT}
            child = subprocess.Popen(
                [command.program, "hook", "claude-code"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            assert child.stdin and child.stdout
            with child.stdin:
                child.stdin.write(payload.encode())
            printed: bytes = child.stdout.read()
            _, child.returncode, usage = os.wait4(child.pid, 0)
            times[f"{name}, CPU"].append((usage.ru_utime + usage.ru_stime) * 1e3)
            return printed

        return times.of(name, run)

    def prompts(name: str) -> None:
        for at, text in enumerate(work.prose(CALLS)):
            hook(name, "UserPromptSubmit", at, prompt=" ".join(text.split()[:20]))
            # People do not send the next prompt at once, and this one is embedded meanwhile.
            time.sleep(0.15 if name == "prompt" else 0)

    times = Times()
    command.run("remember", "--project", PROJECT, "--kind", "rule", "Always use pnpm")
    for at in range(5):
        command.run("stop")
        if b"pnpm" not in hook("session start, no service", "SessionStart", at, source="startup"):
            note("a session that started without the service got no brief")
    command.run("recall", "--project", PROJECT, "the model loads")
    for at in range(CALLS):
        hook("session start", "SessionStart", at, source="startup")
        hook("capture only", "Stop", at, last_assistant_message=work.texts[at])
    command.run("flush")
    prompts("prompt")
    command.run(
        "import",
        "--project",
        "backlog",
        "-",
        given="".join(json.dumps({"text": text}) + "\n" for text in work.prose(5000)),
    )
    prompts("prompt, during a backlog")
    command.run("project", "forget", "backlog", "--yes")
    return times


def mcp(work: Workload, command: Command) -> Times:
    def ask(method: str, **params: object) -> Any:
        assert server.stdin and server.stdout
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True
        )
        return json.loads(server.stdout.readline())["result"]

    def tool(operation: str, name: str, **arguments: object) -> None:
        assert not times.of(operation, ask, "tools/call", name=name, arguments=arguments).get("isError")

    times, environment = Times(), {**command.environment, "MEMCORE_PROJECT": PROJECT}
    command.run("recall", "--project", PROJECT, "the model loads")
    with subprocess.Popen(
        [SERVER], cwd=command.home, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        times.of(
            "handshake",
            ask,
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "bench", "version": "1"},
        )
        for text in work.queries:
            tool("recall", "search", query=text)
        for text in work.prose(CALLS):
            tool("remember", "remember", text=text)
        note(f"an MCP process holds {mebibytes(server.pid)} MiB, {mebibytes(server.pid, 'RssAnon')} of them its own")
    command.run("flush")
    return times


def over_http(work: Workload, command: Command) -> Times:
    def client() -> Callable[[str, Json], Any]:
        connection = http.client.HTTPConnection(address)

        def call(operation: str, request: Json) -> Any:
            connection.request(
                "POST",
                f"/v1/{operation}",
                json.dumps({"request": request}).encode(),
                {"authorization": f"Bearer {token}"},
            )
            reply = connection.getresponse()
            assert reply.status == 200
            return json.load(reply)

        return call

    def burst(operation: str, texts: list[str]) -> None:
        call = client()
        for text in texts:
            call(operation, {"text": text})

    times, token = Times(), command.run("token", "create", "bench", "--project", PROJECT, "--write").strip()
    (command.home / "data/config.toml").write_text("[server]\nrequests_per_second = 1000000\n")
    with subprocess.Popen(
        [SERVER, "serve", "--http", "127.0.0.1:0"], env=command.environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(iter(server.stderr or [])).split("//")[1].strip()
            call = client()
            call("recall", {"text": "the model loads"})
            for text in work.queries:
                times.of("recall", call, "recall", {"text": text})
                times.of("context", call, "context", {"text": f"{text} again"})
                times.of("list", call, "list", {"limit": 50})
            for text in work.prose(CALLS):
                times.of("remember", call, "remember", {"text": text})
            for operation in ["recall", "remember"]:
                command.run("flush")
                with ThreadPoolExecutor(8) as pool:
                    name, texts = (
                        f"400 of {operation}, 8 clients",
                        [[text[:70] for text in work.prose(50)] for _ in range(8)],
                    )
                    times.of(name, lambda operation=operation, texts=texts: [*pool.map(burst, [operation] * 8, texts)])
            command.run("flush")
        finally:
            server.terminate()
    return times
