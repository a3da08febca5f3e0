"""Times the MCP server, over its standard streams."""

import json
import subprocess
import time
from typing import Any

import psutil
from harness import SERVER, Command, Json, describe_memory
from timings import Timings, report
from workload import CALLS, ERASURES, PROJECT, Workload

INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Client:
    def __init__(self, server: subprocess.Popen[str]) -> None:
        assert server.stdin
        assert server.stdout
        self.requests = server.stdin
        self.replies = server.stdout

    def request(self, method: str, params: Json) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.requests, flush=True)
        return json.loads(self.replies.readline())["result"]

    def call_tool(self, name: str, **arguments: object) -> str:
        result = self.request("tools/call", {"name": name, "arguments": arguments})
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])


def time_mcp(workload: Workload, command: Command) -> Timings:
    command.run("recall", "--project", PROJECT, "the model loads")
    with subprocess.Popen(
        [SERVER],
        cwd=command.home,
        env={**command.environment, "MEMCORE_PROJECT": PROJECT},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        timings = time_tools(workload, Client(server))
        report_memory(psutil.Process(server.pid))
    command.run("flush")
    return timings


def time_tools(workload: Workload, client: Client) -> Timings:
    timings = Timings()
    timings.measure("open", client.request, "initialize", INITIALIZE)
    for text in workload.queries:
        timings.measure("recall", client.call_tool, "search", query=text)
    for text in workload.queries:
        timings.measure("context", client.call_tool, "brief", question=text)
    replies = [
        timings.measure("remember", client.call_tool, "remember", text=text)
        for text in workload.random_texts(CALLS)
    ]
    for reply in replies[:ERASURES]:
        # A reply starts like "Remembered #12 ...".
        record_id = int(reply.split("#")[1].split()[0])
        timings.measure("forget", client.call_tool, "forget", ids=[record_id])
    return timings


def report_memory(server: psutil.Process) -> None:
    busy = describe_memory(server)
    time.sleep(1.5)
    idle = describe_memory(server)
    report(f"an MCP process holds {busy}; a second later, {idle}")
