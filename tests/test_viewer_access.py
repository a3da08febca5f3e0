"""Whom the viewer's server answers, and what it lets its page do."""

import json
from urllib.parse import parse_qs, urlsplit

import http_client

ALL_PROJECTS = {"all": True}


class ViewerClient:
    """Requests to the viewer from outside a browser."""

    def __init__(self, machine):
        self.url = urlsplit(machine.json("ui", "--no-open")["url"])
        self.token = parse_qs(self.url.query)["token"][0]

    def get(self, path):
        return http_client.request(self.url.netloc, "GET", path)

    def post(self, path, body=None, headers=None):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return http_client.request(self.url.netloc, "POST", path, json.dumps(body), headers)


def test_only_its_own_address_with_the_token_is_answered(machine):
    refunds = "Refunds go back to the original card"
    machine.run("remember", refunds)
    client = ViewerClient(machine)
    listing = {"scope": ALL_PROJECTS, "request": {}}
    assert client.url.hostname == "127.0.0.1"
    assert refunds in client.post("/v1/list", listing).text

    assert client.get("/").status == 401
    assert client.get("/?token=wrong").status == 401
    for headers, status in (
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": f"example.com:{client.url.port}"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ):
        assert client.post("/v1/list", listing, headers).status == status, headers
        assert client.post("/settings", headers=headers).status == status, headers

    policy = client.get(f"/?token={client.token}").headers["content-security-policy"]
    directives = set(policy.split("; "))
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= directives
    assert "unsafe" not in policy


def test_the_page_cannot_set_a_command_or_read_a_key(machine):
    key = "a-key-for-this-test"
    key_file = machine.data / "keys/distiller"
    key_file.parent.mkdir()
    key_file.touch(mode=0o600)
    key_file.write_text(key)
    machine.configure("""
        [distiller]
        provider = "openai"
        url = "http://127.0.0.1:1/own-address"
        daily_calls = 0
    """)
    client = ViewerClient(machine)
    config_before = machine.config.read_text()

    settings = json.loads(client.post("/settings").text)
    assert set(settings) == {"paused", "budget", "memories", "threshold", "exclude"}
    for extra in ({"program": "true"}, {"distiller": {"program": "true"}}):
        assert client.post("/settings", settings | extra).status == 400
    assert machine.config.read_text() == config_before

    status = client.post("/v1/status", {"scope": ALL_PROJECTS}).text
    assert "openai" in status
    assert key not in status
    assert "own-address" not in status
    assert client.get("/assets/..%2Fkeys%2Fdistiller").status == 404

    for operation in ("distil", "ask", "import", "change_project"):
        response = client.post(f"/v1/{operation}", {"scope": ALL_PROJECTS, "request": {}})
        assert response.status == 403
