"""The adapters, under the real libraries with scripted models."""

import asyncio
import json

import anthropic
import httpx2
import pytest
from anthropic.lib.tools import ToolError
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from memcore.anthropic import MemoryTool
from memcore.langgraph import MemcoreStore

from memcore import Memory


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path, model="none") as memory:
        yield memory


def test_a_graph_recalls_an_earlier_run(memory):
    model, recalled = FakeListChatModel(responses=["Noted."]), []

    def respond(state: MessagesState, *, store: BaseStore):
        message = state["messages"][-1]
        recalled.append(
            [item.value["said"] for item in store.search(("users", "1"), query=message.content)]
        )
        store.put(("users", "1"), message.id, {"said": message.content})
        return {"messages": [model.invoke(state["messages"])]}

    graph = (
        StateGraph(MessagesState)
        .add_node(respond)
        .add_edge(START, "respond")
        .compile(store=MemcoreStore(memory))
    )
    graph.invoke({"messages": ["My bicycle is green."]})
    graph.invoke({"messages": ["Parcels leave at noon."]})
    assert (
        asyncio.run(graph.ainvoke({"messages": ["Which bicycle?"]}))["messages"][-1].content
        == "Noted."
    )
    assert recalled == [[], [], ["My bicycle is green."]]


def test_the_store_answers_as_langgraphs_own(memory):
    def answers(store):
        store.put(("users", "1"), "a", {"size": 0})
        store.put(("users", "1"), "a", {"size": 1, "home": {"city": "Oslo"}, "note": None})
        store.put(("users", "1", "notes"), "b", {"size": 2})
        store.put(("users", "2"), "a", {"size": 3}, index=False)
        store.put(("teams", "1"), "gone", {"size": 4})
        asyncio.run(store.adelete(("teams", "1"), "gone"))
        store.put(("teams", "1"), "empty", {})
        searches = [
            store.search(()),
            store.search(("users", "1")),
            store.search(("users",), filter={"size": {"$gte": 2, "$ne": 3}}),
            store.search(("users",), filter={"home": {"city": "Oslo"}}),
        ]
        return [
            [
                sorted(
                    (item.namespace, item.key, json.dumps(item.value, sort_keys=True))
                    for item in found
                )
                for found in searches
            ],
            len(store.search(("users",), offset=1, limit=5)),
            asyncio.run(store.aget(("users", "1"), "a")).value,
            store.get(("teams", "1"), "gone"),
            store.list_namespaces(prefix=("users",), max_depth=2),
            store.list_namespaces(suffix=("*", "1")),
        ]

    assert answers(MemcoreStore(memory)) == answers(InMemoryStore())


def test_an_item_loses_its_secrets(memory):
    store = MemcoreStore(memory)
    store.put(("doors",), "front", {"codes": ["it is <private>4711</private>"]})
    assert "4711" not in json.dumps(memory.export()[0].to_dict())


def test_an_item_expires(memory):
    store = MemcoreStore(memory)
    store.put(("cache",), "old", {"text": "stale"}, ttl=-1)
    store.put(("cache",), "new", {"text": "fresh"}, ttl=60)
    assert [item.key for item in store.search(("cache",))] == ["new"]
    store.put(("cache",), "old", {"text": "stale"})
    assert store.get(("cache",), "old").value == {"text": "stale"}


def test_the_tool_runner_keeps_files(memory):
    path = "/memories/drinks/tea.md"
    commands = [
        {"command": "create", "path": "/memories/tea.md", "file_text": "likes green tea\n"},
        {
            "command": "str_replace",
            "path": "/memories/tea.md",
            "old_str": "green",
            "new_str": "oolong",
        },
        {
            "command": "insert",
            "path": "/memories/tea.md",
            "insert_line": 0,
            "insert_text": "  # Drinks\n",
        },
        {"command": "rename", "old_path": "/memories/tea.md", "new_path": path},
        {"command": "create", "path": "/memories/empty.md", "file_text": ""},
        {"command": "view", "path": "/memories"},
        {"command": "view", "path": path, "view_range": [1, 2]},
        {"command": "delete", "path": "/memories/empty.md"},
        {"command": "view", "path": "/memories/empty.md"},
    ]
    results = []

    def model(request):
        body = json.loads(request.content)
        last = body["messages"][-1]["content"]
        if isinstance(last, list) and last[0]["type"] == "tool_result":
            results.extend(last)
        else:
            assert body["tools"] == [{"type": "memory_20250818", "name": "memory"}]
        uses = [
            {"type": "tool_use", "id": f"use{len(results)}", "name": "memory", "input": command}
            for command in commands[len(results) :][:1]
        ]
        reply = {
            "id": "reply",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        content = uses or [{"type": "text", "text": "Done."}]
        return httpx2.Response(
            200,
            json={**reply, "content": content, "stop_reason": "tool_use" if uses else "end_turn"},
        )

    scripted = httpx2.Client(transport=httpx2.MockTransport(model))
    with anthropic.Anthropic(
        api_key="unused", base_url="http://model.invalid", http_client=scripted
    ) as client:
        request = {
            "model": "scripted",
            "max_tokens": 99,
            "messages": [{"role": "user", "content": "I like oolong."}],
        }
        client.beta.messages.tool_runner(**request, tools=[MemoryTool(memory)]).until_done()

    assert [bool(result.get("is_error")) for result in results] == [False] * 8 + [True], results
    assert results[5]["content"] == f"Files in /memories:\n28\t{path}\n0\t/memories/empty.md"
    assert results[6]["content"] == "     1\t  # Drinks\n     2\tlikes oolong tea"
    assert [(hit.key, hit.source) for hit in memory.recall("oolong")] == [(path, "assistant")]


def test_the_memory_tool_refuses_what_a_folder_would(memory):
    tool = MemoryTool(memory)
    tool.call({"command": "create", "path": "/memories/a.md", "file_text": "tea, tea"})
    for command in [
        {"command": "create", "path": "/memories/../outside.md", "file_text": "text"},
        {"command": "create", "path": "/memories", "file_text": "text"},
        {"command": "delete", "path": "/memories"},
        {"command": "str_replace", "path": "/memories/a.md", "old_str": "tea", "new_str": "milk"},
        {"command": "insert", "path": "/memories/a.md", "insert_line": 9, "insert_text": "milk"},
        {"command": "rename", "old_path": "/memories/a.md", "new_path": "/memories/a.md"},
    ]:
        with pytest.raises(ToolError):
            tool.call(command)
    assert [record.text for record in memory.list()] == ["tea, tea"]
