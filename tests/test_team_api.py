"""The team server's HTTP interface: tokens, MCP and limits."""

import asyncio
import json

from machine import SERVER
from mcp import ClientSession
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from openapi_spec_validator import validate
from team import TeamServer, create_token

ALL_PROJECTS = {"all": True}


def check_endpoints(server, token):
    assert server.fetch("/health").status == 200
    for path in ["/metrics", "/v1/list", "/mcp"]:
        assert server.fetch(path).status == 401, path
    from_a_web_page = {"origin": "https://example.com"}
    assert server.fetch("/mcp", token, b"{}", from_a_web_page).status == 403
    validate(json.loads(server.fetch("/openapi.json").text))


def check_outsider_learns_nothing(server, outsider, record_id):
    """The token is for another project than "shop", which has the record about a walrus."""
    for operation, request in [
        ("recall", {"text": "walrus"}),
        ("list", {}),
        ("export", {}),
        ("projects", None),
        ("status", None),
    ]:
        reply = str(server.call(outsider, operation, request, scope=ALL_PROJECTS))
        assert "walrus" not in reply
        assert "shop" not in reply

    # The record is refused in the same words as one that does not exist.
    hidden = server.call(outsider, "get", [record_id], status=404)
    missing = server.call(outsider, "get", [99], status=404)
    assert str(hidden).replace(f"#{record_id}", "#99") == str(missing)
    server.call(outsider, "list", {}, scope={"project": "shop"}, status=403)


def test_a_token_reaches_its_own_projects_alone(machine):
    without_tokens = machine.call(SERVER, "serve", "--http", "127.0.0.1:0", code=1)
    assert "token" in without_tokens.stderr

    author = create_token(machine, "one")
    teammate = create_token(machine, "two")
    outsider = create_token(machine, "other", project="bank")
    reader = create_token(machine, "reader", write=False)
    with TeamServer(machine) as server:
        check_endpoints(server, author)

        shared = server.call(author, "remember", {"text": "the walrus sleeps"})
        personal = {"text": "my own walrus", "global": True}
        server.call(author, "remember", personal, scope={"global": True})
        [hit] = server.call(teammate, "recall", {"text": "walrus"}, scope=ALL_PROJECTS)
        assert hit["text"] == "the walrus sleeps"
        assert hit["owner"] == "one"

        check_outsider_learns_nothing(server, outsider, shared["id"])
        server.call(reader, "remember", {"text": "no"}, status=403)
        assert 'operation="remember"' in server.fetch("/metrics", author).text

        machine.run("token", "revoke", "one")
        server.call(author, "list", {}, status=401)
    assert machine.files_containing(teammate) == []


def test_the_official_mcp_client_works_over_http(machine):
    async def remember_and_search(url, token):
        async with (
            create_mcp_http_client(headers={"authorization": f"Bearer {token}"}) as http_client,
            streamable_http_client(f"{url}/mcp", http_client=http_client) as streams,
            ClientSession(*streams[:2]) as session,
        ):
            await session.initialize()
            await session.call_tool("remember", {"text": "the walrus sleeps"})
            result = await session.call_tool("search", {"query": "walrus"})
            return result.content[0].text

    token = create_token(machine, "one")
    with TeamServer(machine) as server:
        assert "the walrus sleeps" in asyncio.run(remember_and_search(server.url, token))


def test_size_and_rate_limits_hold(machine):
    machine.configure("[server]\nrequests_per_second = 2\nrequest_megabytes = 1\n")
    token = create_token(machine, "one")
    with TeamServer(machine) as server:
        too_large = {"content-length": 2**20 + 1}
        assert server.fetch("/v1/remember", token, b"", too_large).status == 413
        statuses = [server.fetch("/v1/status", token, b"{}").status for _ in range(50)]
        assert 429 in statuses
