"""A team server on a test's machine, and its tokens."""

import json
import subprocess

import http_client
from machine import SERVER


def create_token(host, name, project="shop", *, write=True):
    flags = ["--write"] if write else []
    return host.run("token", "create", name, "--project", project, *flags).strip()


class TeamServer:
    """Serves on a free port, or at the `address` of an earlier server, and is killed at the end."""

    def __init__(self, host, address="127.0.0.1:0"):
        self.process = subprocess.Popen(
            [SERVER, "serve", "--http", address], env=host.env, stderr=subprocess.PIPE, text=True
        )
        announcement = next(line for line in self.process.stderr if "serves" in line)
        self.url = announcement.split()[-1]
        self.address = self.url.removeprefix("http://")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def fetch(self, path, token="", body=None, headers=None):
        """Sends a POST if there is a body, and otherwise a GET."""
        method = "GET" if body is None else "POST"
        headers = {"authorization": f"Bearer {token}", **(headers or {})}
        return http_client.request(self.address, method, path, body, headers)

    def call(self, token, operation, request=None, *, scope=None, status=200):
        """Returns the reply to an operation, which must have this HTTP status."""
        body = json.dumps({"scope": scope or {}, "request": request}).encode()
        response = self.fetch(f"/v1/{operation}", token, body)
        assert response.status == status, response.text
        return json.loads(response.text)
