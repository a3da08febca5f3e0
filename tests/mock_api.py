"""A scripted model on loopback that speaks Anthropic's, OpenAI's and Gemini's protocols, and keeps each request."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Loopback(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, *_):
        """A client that gives up is no failure of the mock."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, data, status=200, kind="application/json", headers=()):
        self.send_response(status)
        for name, value in {
            "content-type": kind,
            "content-length": len(data),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


class Model(Loopback):
    """Each step of `script` is a text, a tool call `(name, input)`, an HTTP status, or a function of the request."""

    def __init__(self, *script):
        super().__init__(Handler)
        self.script, self.headers = list(script), []

    def heard(self, at=-1):
        return json.dumps(self.requests[at], ensure_ascii=False)


def fresh_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def anthropic(reply):
    text = isinstance(reply, str)
    block = (
        {"type": "text", "text": reply}
        if text
        else {"type": "tool_use", "id": fresh_id("toolu_"), "name": reply[0], "input": {}}
    )
    usage, stop = {"input_tokens": 100, "output_tokens": 10}, "end_turn" if text else "tool_use"
    message = {
        "id": fresh_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "usage": usage,
    }
    delta = (
        {"type": "text_delta", "text": reply}
        if text
        else {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    )
    return {**message, "content": [block], "stop_reason": stop}, [
        {"type": "message_start", "message": {**message, "content": []}},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {**block, "text": ""} if text else block,
        },
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "usage": usage,
            "delta": {"stop_reason": stop, "stop_sequence": None},
        },
        {"type": "message_stop"},
    ]


def responses(reply):
    if isinstance(reply, str):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": reply}],
        }
    else:
        item = {
            "type": "function_call",
            "call_id": fresh_id("call_"),
            "name": reply[0],
            "arguments": json.dumps(reply[1]),
        }
    response = {"id": fresh_id("resp_")}
    return None, [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": {"id": fresh_id("item_"), **item}},
        {"type": "response.completed", "response": response},
    ]


def gemini(reply):
    part = (
        {"text": reply}
        if isinstance(reply, str)
        else {"functionCall": {"name": reply[0], "args": reply[1]}}
    )
    whole = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]
    }
    return whole, [whole]


def chat(reply):
    return {
        "choices": [{"message": {"content": reply}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }, []


ROUTES = {
    "/v1/messages": anthropic,
    "/responses": responses,
    "enerateContent": gemini,
    "/chat/completions": chat,
}


class Handler(Quiet):
    def do_GET(self):
        self.send(b"{}", 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        route = next(
            (route for end, route in ROUTES.items() if self.path.split("?")[0].endswith(end)), None
        )
        if route is None:
            return self.send(b"{}", 404)
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        reply = self.server.script.pop(0) if self.server.script else "ok"
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, int):
            return self.send(
                b'{"error": {"message": "mock refusal"}}', reply, headers={"retry-after": 3600}
            )
        whole, events = route(reply)
        if not body.get("stream") and "alt=sse" not in self.path:
            return self.send(json.dumps(whole).encode())
        named = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        stream = "".join(
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(named, events, strict=True)
        )
        return self.send(stream.encode(), kind="text/event-stream")
