"""A bare MCP client over standard streams, for tests that must control each message."""

import json
import subprocess

from machine import SERVER


class McpClient(subprocess.Popen):
    """Starts the MCP server, and talks to it."""

    def __init__(self, machine, cwd=None):
        super().__init__(
            [SERVER],
            cwd=cwd or machine.shop,
            env=machine.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.stdin, flush=True)

    def request(self, method, params, request_id=1):
        """Returns the reply, and skips the server's own requests and notifications."""
        self.send(id=request_id, method=method, params=params)
        for message in map(json.loads, self.stdout):
            if message.get("id") == request_id and "method" not in message:
                return message
        raise EOFError(f"the server ended without a reply to {method}")

    def initialize(self, version="2025-11-25"):
        params = {
            "protocolVersion": version,
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }
        result = self.request("initialize", params)["result"]
        self.send(method="notifications/initialized")
        return result

    def call_tool(self, name, fails=False, **arguments):
        """Returns the tool's text. `fails` says whether that must be an error."""
        result = self.request("tools/call", {"name": name, "arguments": arguments})["result"]
        assert result.get("isError", False) == fails, result
        return result["content"][0]["text"]
