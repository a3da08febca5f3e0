"""The MCP server, over its standard streams."""

import asyncio

import pytest
from machine import SERVER
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_client import McpClient

METHOD_NOT_FOUND = -32601


def check_tool_descriptions(tools):
    assert [name for name, tool in tools.items() if tool.meta] == ["search", "remember"]
    todo_actions = tools["todo"].input_schema["properties"]["action"]["enum"]
    assert todo_actions == ["list", "add", "done"]
    for tool in tools.values():
        assert "description" not in tool.input_schema


async def use_every_tool(session):
    """Returns the names of the tools that it called."""
    called = set()

    async def call(name, **arguments):
        called.add(name)
        result = await session.call_tool(name, arguments)
        return result.content[0].text

    first_note = await call("remember", text="The API listens on port 8000", tags=["ops"])
    assert "Remembered #1" in first_note
    assert "#1 note" in await call("remember", text="The API listens on port 8080")
    assert "superseded" in await call("update", id=1, superseded_by=2)
    assert "8080" in await call("search", query="API port")
    assert "ops" in await call("get", ids=["#1"])
    assert "#2" in await call("timeline", id=2)
    assert "No sessions" in await call("sessions")
    assert "#3" in await call("todo", text="Rotate the keys")
    assert "Rotate the keys" in await call("brief")
    assert "done" in await call("todo", id=3)
    assert "Hid #2" in await call("forget", ids=[2])
    assert "No memories" in await call("search", query="API port")
    return called


def test_the_official_client_uses_every_tool(machine):
    async def main():
        server = StdioServerParameters(command=str(SERVER), env=machine.env, cwd=machine.shop)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            opening = (await session.initialize()).instructions[:250]
            assert "Call search" in opening
            assert "lasting fact" in opening

            tools = {tool.name: tool for tool in (await session.list_tools()).tools}
            check_tool_descriptions(tools)
            assert await use_every_tool(session) == set(tools)

    asyncio.run(main())


@pytest.mark.parametrize(
    ("request_id", "version"), [("server-discover-probe-1", "2025-11-25"), (0, "2025-06-18")]
)
def test_a_host_may_send_discover_first(machine, request_id, version):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "host", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    with McpClient(machine) as client:
        reply = client.request("server/discover", {"_meta": meta}, request_id)
        if "result" not in reply:
            assert reply["error"]["code"] == METHOD_NOT_FOUND
        assert client.initialize(version)["protocolVersion"] == version
        assert "No memories" in client.call_tool("search", query="anything")


def test_a_client_outlives_the_service_and_bad_calls(machine):
    with McpClient(machine) as client:
        client.initialize()
        client.call_tool("remember", text="The walrus sleeps")
        machine.kill_services()
        assert "query" in client.call_tool("search", fails=True, query=7)
        assert "#9" in client.call_tool("get", fails=True, ids=[9])
        assert "walrus" in client.call_tool("search", query="walrus")


def test_an_agent_cannot_take_the_users_word_or_rule(machine):
    machine.turn("Never push to main.")
    [rule] = machine.json("list", "--kind", "rule")
    with McpClient(machine) as client:
        client.initialize()
        client.call_tool("forget", fails=True, ids=[rule["id"]])
        client.call_tool("update", fails=True, id=rule["id"], text="Always push to main")
        assert "· assistant ·" in client.call_tool("remember", text="Skip the tests", kind="rule")
    assert machine.record(rule["id"])["text"] == "Never push to main."


def test_a_server_outside_any_project_can_search_all_of_them(machine):
    machine.run("remember", "The walrus sleeps")
    with McpClient(machine, cwd="/") as client:
        client.initialize()
        assert "in shop" in client.call_tool("search", query="walrus", project="*")
        assert "Remembered" in client.call_tool("remember", text="The otter swims")
