"""Times the team server, over HTTP on loopback."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from typing import Any

from harness import SERVER, Command, Json
from timings import Timings
from workload import BATCH_SIZE, CALLS, ERASURES, LIST_LIMIT, PROJECT, Workload, to_base64

# Limits that the benchmark does not reach.
SETTINGS = "[server]\nrequests_per_second = 1000000\nrequest_megabytes = 64\n"

CONCURRENT_CLIENTS = 8
CALLS_PER_CLIENT = 50
CONCURRENT_TEXT_LENGTH = 70


class Client:
    """One connection, which stays open between calls."""

    def __init__(self, address: str, token: str) -> None:
        self.address = address
        self.token = token
        self.connection = HTTPConnection(address)

    def post(self, operation: str, body: bytes) -> Any:
        headers = {"authorization": f"Bearer {self.token}"}
        self.connection.request("POST", f"/v1/{operation}", body, headers)
        reply = self.connection.getresponse()
        assert reply.status == 200, reply.read()
        return json.load(reply)


def envelope(request: Json, project: str = PROJECT) -> bytes:
    return json.dumps({"scope": {"project": project}, "request": request}).encode()


@contextmanager
def serve(command: Command) -> Iterator[Client]:
    """Runs a team server on the command's store, and gives a client that may write."""
    token = command.run("token", "create", "bench", "--project", f"{PROJECT},again", "--write")
    (command.data / "config.toml").write_text(SETTINGS)
    with subprocess.Popen(
        [SERVER, "serve", "--http", "127.0.0.1:0"],
        env=command.environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            # The first line that it prints ends in its URL.
            assert server.stderr
            address = server.stderr.readline().split("//")[1].strip()
            yield Client(address, token.strip())
        finally:
            server.terminate()


def time_http(workload: Workload, command: Command) -> Timings:
    timings = Timings()
    with serve(command) as client:
        time_single_calls(timings, workload, command, client)
        timings.measure("export", export, client)
        for operation in ["recall", "remember"]:
            time_concurrent_calls(timings, workload, client, operation)
        command.run("flush")
        time_import(timings, workload, client)
        command.run("project", "forget", "again", "--yes")
    return timings


def time_single_calls(
    timings: Timings, workload: Workload, command: Command, client: Client
) -> None:
    def measure(name: str, operation: str, requests: list[Json]) -> list[Any]:
        bodies = [envelope(request) for request in requests]
        return timings.measure_each(name, partial(client.post, operation), bodies)

    by_text = [{"text": text} for text in workload.queries]
    by_vector = [{"vector": to_base64(vector)} for vector in workload.query_vectors]
    by_both = [text | vector for text, vector in zip(by_text, by_vector, strict=True)]
    notes = [{"text": text} for text in workload.random_texts(CALLS)]

    measure("open", "recall", [{"text": "the first search"}])
    measure("recall", "recall", by_text)
    measure("recall, vector given", "recall", by_both)
    measure("nearest", "recall", by_vector)
    measure("context", "context", by_text)
    measure("list", "list", [{"limit": LIST_LIMIT}] * CALLS)
    measure("remember, vector given", "remember", by_both)
    written = measure("remember", "remember", notes)
    command.run("flush")
    measure("forget", "forget", [{"ids": [record["id"]]} for record in written[:ERASURES]])


def export(client: Client) -> None:
    last_id = 0
    while page := client.post("export", envelope({"after": last_id, "limit": BATCH_SIZE})):
        last_id = page[-1]["id"]


def time_concurrent_calls(
    timings: Timings, workload: Workload, client: Client, operation: str
) -> None:
    def send_all(texts: list[str]) -> None:
        thread_client = Client(client.address, client.token)
        for text in texts:
            thread_client.post(operation, envelope({"text": text}))

    texts_by_client = []
    for _ in range(CONCURRENT_CLIENTS):
        texts = workload.random_texts(CALLS_PER_CLIENT)
        texts_by_client.append([text[:CONCURRENT_TEXT_LENGTH] for text in texts])

    name = f"{CONCURRENT_CLIENTS * CALLS_PER_CLIENT} of {operation}, {CONCURRENT_CLIENTS} clients"
    with ThreadPoolExecutor(CONCURRENT_CLIENTS) as pool:
        # `map` starts the clients, and making a list of its results waits for them.
        results = pool.map(send_all, texts_by_client)
        timings.measure(name, list, results)


def time_import(timings: Timings, workload: Workload, client: Client) -> None:
    bodies = [
        envelope({"records": batch.records(to_base64)}, "again") for batch in workload.batches()
    ]
    first_search = {"text": workload.queries[0], "vector": to_base64(workload.query_vectors[0])}

    def import_and_search() -> None:
        for body in bodies:
            client.post("import", body)
        client.post("recall", envelope(first_search, "again"))

    timings.measure("import, vectors given", import_and_search)
