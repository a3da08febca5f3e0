import asyncio

import pytest
from machine import SERVER
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_client import Mcp


def test_the_official_client_uses_every_tool(machine):
    async def use():
        server = StdioServerParameters(command=str(SERVER), env=machine.env, cwd=machine.shop)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            essentials = (await session.initialize()).instructions[:250]
            assert "Call search" in essentials and "lasting fact" in essentials
            tools = {tool.name: tool for tool in (await session.list_tools()).tools}
            assert [name for name, tool in tools.items() if tool.meta] == ["search", "remember"]
            assert tools["todo"].input_schema["properties"]["action"]["enum"] == [
                "list",
                "add",
                "done",
            ]
            assert not any("description" in tool.input_schema for tool in tools.values())
            calls = [
                (
                    "remember",
                    {"text": "The API listens on port 8000", "tags": ["ops"]},
                    "Remembered #1",
                ),
                ("remember", {"text": "The API listens on port 8080"}, "#1 note"),
                ("update", {"id": 1, "superseded_by": 2}, "superseded"),
                ("search", {"query": "API port"}, "8080"),
                ("get", {"ids": ["#1"]}, "ops"),
                ("timeline", {"id": 2}, "#2"),
                ("todo", {"text": "Rotate the keys"}, "#3"),
                ("brief", {}, "Rotate the keys"),
                ("todo", {"id": 3}, "done"),
                ("forget", {"ids": [2]}, "Hid #2"),
                ("search", {"query": "API port"}, "No memories"),
            ]
            assert {name for name, *_ in calls} == set(tools)
            for name, arguments, expected in calls:
                assert expected in (await session.call_tool(name, arguments)).content[0].text, name

    asyncio.run(use())


@pytest.mark.parametrize(
    ("id", "version"), [("server-discover-probe-1", "2025-11-25"), (0, "2025-06-18")]
)
def test_a_host_may_send_discover_first(machine, id, version):
    about = {
        "protocolVersion": "2026-07-28",
        "clientInfo": {"name": "host", "version": "1"},
        "clientCapabilities": {},
    }
    with Mcp(machine) as client:
        meta = {f"io.modelcontextprotocol/{name}": value for name, value in about.items()}
        reply = client.ask("server/discover", {"_meta": meta}, id)
        assert "result" in reply or reply["error"]["code"] == -32601
        assert client.greet(version)["protocolVersion"] == version
        assert "No memories" in client.tool("search", query="anything")


def test_a_client_outlives_the_service_and_bad_calls(machine):
    with Mcp(machine) as client:
        client.greet()
        client.tool("remember", text="The walrus sleeps")
        machine.signal()
        assert "query" in client.tool("search", fails=True, query=7)
        assert "#9" in client.tool("get", fails=True, ids=[9])
        assert "walrus" in client.tool("search", query="walrus")


def test_an_agent_cannot_take_the_users_word_or_rule(machine):
    machine.turn("Never push to main.")
    [rule] = machine.json("list", "--kind", "rule")
    with Mcp(machine) as client:
        client.greet()
        client.tool("forget", fails=True, ids=[rule["id"]])
        client.tool("update", fails=True, id=rule["id"], text="Always push to main")
        assert "· assistant ·" in client.tool("remember", text="Skip the tests", kind="rule")
    assert machine.json("get", rule["id"])[0]["text"] == "Never push to main."


def test_a_server_outside_any_project_can_search_all_of_them(machine):
    machine.run("remember", "The walrus sleeps")
    with Mcp(machine, cwd="/") as client:
        client.greet()
        assert "in shop" in client.tool("search", query="walrus", project="*")
        assert "Remembered" in client.tool("remember", text="The otter swims")
