"""A model on 127.0.0.1 that answers as it is told to, in Anthropic's, OpenAI's and Google's streaming formats."""

import json
import queue
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]

_DONE = "Done."


class ToolCall(NamedTuple):
    name: str
    arguments: Json | str  # a text for one of Codex's free-form tools
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Each request that offers tools is put in `requests`, and waits for a call in `answers`. None ends the turn."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: queue.Queue[Json | None] = queue.Queue()
        self.answers: queue.Queue[ToolCall | None] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if endpoint == "generateContent":
            return self._send("application/json", json.dumps(next(_google(None))))
        if endpoint not in _FORMATS:
            return self.send_error(404)
        call = None
        if request.get("tools") or endpoint == "responses":  # the others ask for a title or a summary
            self.server.requests.put(request)
            call = self.server.answers.get()
        self._send("text/event-stream", "".join(map(_as_event, _FORMATS[endpoint](call))))

    def log_message(self, *_: object) -> None:
        pass

    def _send(self, content_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())


def _as_event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _anthropic(call: ToolCall | None) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "mock"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _DONE}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call: ToolCall | None) -> Iterator[Json]:
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    if call is None:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _DONE}]}
    else:
        item = {"call_id": f"call_{uuid.uuid4().hex}", "name": call.name, "namespace": call.namespace}
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _google(call: ToolCall | None) -> Iterator[Json]:
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": _DONE}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_FORMATS = {"messages": _anthropic, "responses": _openai, "streamGenerateContent": _google}
