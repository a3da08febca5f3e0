"""A bare MCP client over standard streams, for tests that must control each message."""

import json
import subprocess

from machine import SERVER

INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


class Mcp(subprocess.Popen):
    def __init__(self, machine, cwd=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        super().__init__([SERVER], cwd=cwd or machine.shop, env=machine.env, **pipes)

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.stdin, flush=True)

    def ask(self, method, params, id=1):
        self.send(id=id, method=method, params=params)
        return next(
            reply
            for reply in map(json.loads, self.stdout)
            if reply.get("id") == id and "method" not in reply
        )

    def greet(self, version="2025-11-25"):
        result = self.ask("initialize", {**INITIALIZE, "protocolVersion": version})["result"]
        self.send(method="notifications/initialized")
        return result

    def tool(self, name, fails=False, **arguments):
        result = self.ask("tools/call", {"name": name, "arguments": arguments})["result"]
        assert result.get("isError", False) == fails, result
        return result["content"][0]["text"]
