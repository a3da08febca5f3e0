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
    model = FakeListChatModel(responses=["Noted."])
    namespace = ("users", "1")
    recalled = []

    def respond(state: MessagesState, *, store: BaseStore):
        message = state["messages"][-1]
        items = store.search(namespace, query=message.content)
        recalled.append([item.value["said"] for item in items])
        store.put(namespace, message.id, {"said": message.content})
        return {"messages": [model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond")
    graph = builder.compile(store=MemcoreStore(memory))
    graph.invoke({"messages": ["My bicycle is green."]})
    graph.invoke({"messages": ["Parcels leave at noon."]})
    final_state = asyncio.run(graph.ainvoke({"messages": ["Which bicycle?"]}))

    assert final_state["messages"][-1].content == "Noted."
    assert recalled == [[], [], ["My bicycle is green."]]


def fill(store):
    store.put(("users", "1"), "a", {"size": 0})
    store.put(("users", "1"), "a", {"size": 1, "home": {"city": "Oslo"}, "note": None})
    store.put(("users", "1", "notes"), "b", {"size": 2})
    store.put(("users", "2"), "a", {"size": 3}, index=False)
    store.put(("teams", "1"), "gone", {"size": 4})
    asyncio.run(store.adelete(("teams", "1"), "gone"))
    store.put(("teams", "1"), "empty", {})


def comparable(items):
    """The items without their order and their times."""
    return sorted(
        (item.namespace, item.key, json.dumps(item.value, sort_keys=True)) for item in items
    )


def answers(store):
    by_comparison = {"size": {"$gte": 2, "$ne": 3}}
    by_nested_field = {"home": {"city": "Oslo"}}
    return {
        "everything": comparable(store.search(())),
        "by prefix": comparable(store.search(("users", "1"))),
        "by comparison": comparable(store.search(("users",), filter=by_comparison)),
        "by nested field": comparable(store.search(("users",), filter=by_nested_field)),
        "size of a page": len(store.search(("users",), offset=1, limit=5)),
        "replaced item": asyncio.run(store.aget(("users", "1"), "a")).value,
        "deleted item": store.get(("teams", "1"), "gone"),
        "namespaces by prefix": store.list_namespaces(prefix=("users",), max_depth=2),
        "namespaces by suffix": store.list_namespaces(suffix=("*", "1")),
    }


def test_the_store_answers_as_langgraphs_own(memory):
    store = MemcoreStore(memory)
    reference = InMemoryStore()
    fill(store)
    fill(reference)
    assert answers(store) == answers(reference)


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


class ScriptedClaude:
    """Calls the memory tool with one command in each reply, and keeps the tool's results."""

    def __init__(self, commands):
        self.commands = commands
        self.results = []

    def respond(self, request):
        body = json.loads(request.content)
        last_content = body["messages"][-1]["content"]
        if isinstance(last_content, list) and last_content[0]["type"] == "tool_result":
            self.results.extend(last_content)
        else:
            assert body["tools"] == [{"type": "memory_20250818", "name": "memory"}]

        step = len(self.results)
        if step < len(self.commands):
            command = self.commands[step]
            block = {"type": "tool_use", "id": f"use{step}", "name": "memory", "input": command}
            stop_reason = "tool_use"
        else:
            block = {"type": "text", "text": "Done."}
            stop_reason = "end_turn"
        message = {
            "id": "reply",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "usage": {"input_tokens": 1, "output_tokens": 1},
            "content": [block],
            "stop_reason": stop_reason,
        }
        return httpx2.Response(200, json=message)


def run_with_tool_runner(memory, commands):
    """Returns the tool's result for each command."""
    model = ScriptedClaude(commands)
    http_client = httpx2.Client(transport=httpx2.MockTransport(model.respond))
    with anthropic.Anthropic(
        api_key="unused", base_url="http://model.invalid", http_client=http_client
    ) as client:
        runner = client.beta.messages.tool_runner(
            model="scripted",
            max_tokens=99,
            messages=[{"role": "user", "content": "I like oolong."}],
            tools=[MemoryTool(memory)],
        )
        runner.until_done()
    return model.results


def test_the_tool_runner_keeps_files(memory):
    old_path = "/memories/tea.md"
    path = "/memories/drinks/tea.md"
    commands = [
        {"command": "create", "path": old_path, "file_text": "likes green tea\n"},
        {"command": "str_replace", "path": old_path, "old_str": "green", "new_str": "oolong"},
        {"command": "insert", "path": old_path, "insert_line": 0, "insert_text": "  # Drinks\n"},
        {"command": "rename", "old_path": old_path, "new_path": path},
        {"command": "create", "path": "/memories/empty.md", "file_text": ""},
        {"command": "view", "path": "/memories"},
        {"command": "view", "path": path, "view_range": [1, 2]},
        {"command": "delete", "path": "/memories/empty.md"},
        {"command": "view", "path": "/memories/empty.md"},
    ]
    results = run_with_tool_runner(memory, commands)

    assert [bool(result.get("is_error")) for result in results] == [False] * 8 + [True], results
    assert results[5]["content"] == f"Files in /memories:\n28\t{path}\n0\t/memories/empty.md"
    assert results[6]["content"] == "     1\t  # Drinks\n     2\tlikes oolong tea"
    [hit] = memory.recall("oolong")
    assert hit.key == path
    assert hit.source == "assistant"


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
