"""A scripted model on loopback that speaks Anthropic's, OpenAI's and Gemini's protocols."""

import json
import uuid
from dataclasses import dataclass

from mock_server import LoopbackServer, QuietHandler


@dataclass
class ToolCall:
    name: str
    arguments: dict


class MockModel(LoopbackServer):
    """Answers each request with the next step of `script`, and then with "ok".

    A step is a text, a `ToolCall`, an HTTP status to fail with, or a function that takes the
    request and returns one of those.
    """

    def __init__(self, *script):
        self.script = list(script)
        # The body and the headers of each request.
        self.requests = []
        self.headers = []
        super().__init__(ModelHandler)

    def request_text(self, index=-1):
        return json.dumps(self.requests[index], ensure_ascii=False)

    def next_step(self, request):
        step = self.script.pop(0) if self.script else "ok"
        return step(request) if callable(step) else step


@dataclass
class Reply:
    """One answer, in both of the forms that a client can ask for."""

    whole: dict | None
    events: list[dict]


def fresh_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def anthropic_messages(step):
    if isinstance(step, ToolCall):
        block = {"type": "tool_use", "id": fresh_id("toolu_"), "name": step.name, "input": {}}
        empty_block = block
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        stop_reason = "tool_use"
    else:
        block = {"type": "text", "text": step}
        empty_block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": step}
        stop_reason = "end_turn"
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {
        "id": fresh_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "usage": usage,
    }
    ending = {"stop_reason": stop_reason, "stop_sequence": None}
    events = [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": empty_block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage, "delta": ending},
        {"type": "message_stop"},
    ]
    return Reply({**message, "content": [block], "stop_reason": stop_reason}, events)


def openai_responses(step):
    if isinstance(step, ToolCall):
        item = {
            "type": "function_call",
            "call_id": fresh_id("call_"),
            "name": step.name,
            "arguments": json.dumps(step.arguments),
        }
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    response = {"id": fresh_id("resp_")}
    events = [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": {"id": fresh_id("item_"), **item}},
        {"type": "response.completed", "response": response},
    ]
    return Reply(whole=None, events=events)


def openai_chat(step):
    whole = {
        "choices": [{"message": {"content": step}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }
    return Reply(whole, events=[])


def gemini_content(step):
    if isinstance(step, ToolCall):
        part = {"functionCall": {"name": step.name, "args": step.arguments}}
    else:
        part = {"text": step}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate]}
    return Reply(whole, events=[whole])


# Each protocol, by how its paths end.
PROTOCOLS = {
    "/v1/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    "generateContent": gemini_content,
    "streamGenerateContent": gemini_content,
}


def protocol_of(target):
    path = target.split("?")[0]
    for ending, protocol in PROTOCOLS.items():
        if path.endswith(ending):
            return protocol
    return None


def event_stream(events):
    stream = ""
    for event in events:
        if "type" in event:
            stream += f"event: {event['type']}\n"
        stream += f"data: {json.dumps(event)}\n\n"
    return stream.encode()


class ModelHandler(QuietHandler):
    def do_GET(self):
        self.reply(b"{}", 404)

    def do_POST(self):
        request = json.loads(self.read_body())
        protocol = protocol_of(self.path)
        if protocol is None:
            self.reply(b"{}", 404)
            return
        self.server.requests.append(request)
        self.server.headers.append(self.headers)

        step = self.server.next_step(request)
        if isinstance(step, int):
            error = b'{"error": {"message": "mock refusal"}}'
            self.reply(error, status=step, headers={"retry-after": 3600})
        elif request.get("stream") or "alt=sse" in self.path:
            stream = event_stream(protocol(step).events)
            self.reply(stream, headers={"content-type": "text/event-stream"})
        else:
            self.reply(json.dumps(protocol(step).whole).encode())
