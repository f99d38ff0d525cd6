"""`pkd mcp`: carries an MCP client's stdio to the daemon, and across the daemon's restarts."""

import json
import os
import re
import select
from contextlib import suppress

from pkd.client.connection import Connection, Fallback, connect, dial
from pkd.model.errors import NoProject, OutcomeUnknown, PkdError

_STDIN, _STDOUT = 0, 1
_CHUNK = 1 << 18
_BACKLOG = 1 << 20  # bytes waiting for the daemon; past that, the client is not read
_REDIAL_SECONDS = 1
_REPEATS = 3
_REPLY_ID = re.compile(rb'\{"jsonrpc":"2.0","id":(-?\d+|"(?:[^"\\]|\\.)*")')  # the daemon's replies begin so
_LISTEN = "subscriptions/listen"


class _Request:
    def __init__(self, line: bytes, method: str, params: dict[str, object]) -> None:
        self.line, self.method, self.params, self.repeats = line, method, params, 0


class Relay:
    def __init__(self, root: str, options: dict[str, object], fallback: Fallback) -> None:
        self._root, self._options, self._fallback = root, options, fallback
        self._daemon: Connection | None = None
        self._from_client, self._to_daemon = bytearray(), bytearray()
        self._unanswered: dict[object, _Request] = {}
        self._greeting: list[bytes] = []  # what a new daemon must be told to stand where the last one stood
        self._subscriptions: dict[object, bytes] = {}
        self._to_swallow: list[object] = []
        self._has_input = True

    def run(self) -> None:
        """Until the client's input ends and everything that it asked has been answered."""
        try:
            self._connect()
            while (
                self._has_input or self._to_daemon or any(each.method != _LISTEN for each in self._unanswered.values())
            ):
                self._step()
        except BrokenPipeError:
            pass  # the client has gone
        finally:
            if self._daemon:
                self._daemon.close()

    def _step(self) -> None:
        daemon = [self._daemon.socket.fileno()] if self._daemon else []
        client = [_STDIN] if self._has_input and len(self._to_daemon) < _BACKLOG else []
        is_listening = not daemon and bool(self._subscriptions or self._unanswered)
        ready, writable, _ = select.select(
            daemon + client, daemon if self._to_daemon else [], [], _REDIAL_SECONDS if is_listening else None
        )
        if daemon and daemon[0] in ready:
            self._read_daemon()
        if _STDIN in ready:
            self._read_client()
        if is_listening and not (ready or writable) and (stream := dial(self._root)):
            stream.close()  # a subscription follows a daemon, but does not undo `pkd stop`
            self._connect()
        if self._to_daemon and self._daemon:
            with suppress(BlockingIOError, ConnectionError):  # the next read finds that it has gone
                del self._to_daemon[: self._daemon.socket.send(self._to_daemon)]

    def _read_client(self) -> None:
        chunk = os.read(_STDIN, _CHUNK)
        self._has_input = bool(chunk)
        self._from_client += chunk or b"\n"
        for line in _take_lines(self._from_client, len(chunk) or 1):
            if line.strip():
                gone = None if self._daemon else self._try_to_connect()
                self._note(line)
                if gone:
                    self._refuse_all(gone)
                else:
                    self._to_daemon += line

    def _note(self, line: bytes) -> None:
        try:
            message = json.loads(line)
            method, params = message["method"], message.get("params") or {}
            if method == "notifications/initialized":
                self._greeting.append(line)
            elif method == "notifications/cancelled":
                self._unanswered.pop(params["requestId"], None)
            elif type(message["id"]) is int or _REPLY_ID.match(
                b'{"jsonrpc":"2.0","id":' + json.dumps(message["id"]).encode()
            ):
                self._unanswered[message["id"]] = _Request(line, method, dict(params))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass  # not a request; the daemon says what is wrong with it

    def _read_daemon(self) -> None:
        assert self._daemon
        try:
            chunk = self._daemon.socket.recv(_CHUNK)
        except BlockingIOError:
            return
        except ConnectionError:
            chunk = b""
        if not chunk:
            self._lose_daemon()
            return
        self._daemon.received += chunk
        for line in _take_lines(self._daemon.received, len(chunk)):
            match = _REPLY_ID.match(line)
            reply_id = json.loads(match[1]) if match else None
            if reply_id in self._to_swallow:
                self._to_swallow.remove(reply_id)
                continue
            _write(line)
            if request := self._unanswered.pop(reply_id, None):
                self._remember(request)

    def _remember(self, request: _Request) -> None:
        if request.method == "initialize":
            self._greeting.insert(0, request.line)
        elif request.method == "resources/subscribe":
            self._subscriptions[str(request.params.get("uri"))] = request.line
        elif request.method == "resources/unsubscribe":
            self._subscriptions.pop(str(request.params.get("uri")), None)

    def _lose_daemon(self) -> None:
        """Reads are asked again. A write may have happened, so it never is."""
        assert self._daemon
        repeatable = self._daemon.repeatable
        self._daemon.close()
        self._daemon, self._to_daemon = None, bytearray()
        for request_id, request in list(self._unanswered.items()):
            request.repeats += request.method != _LISTEN
            is_write = request.method == "tools/call" and str(request.params.get("name")) not in repeatable
            if is_write or request.repeats > _REPEATS:
                del self._unanswered[request_id]
                _write(
                    _refusal(request_id, request, OutcomeUnknown("The daemon stopped while this call was under way."))
                )
        is_awaited = any(request.method != _LISTEN for request in self._unanswered.values())
        if is_awaited and (gone := self._try_to_connect()):
            self._refuse_all(gone)

    def _try_to_connect(self) -> NoProject | None:
        try:
            self._connect()
        except NoProject as error:
            return error
        return None

    def _refuse_all(self, error: PkdError) -> None:
        """The client stays, so that its user learns why; the project may yet come back."""
        for request_id, request in self._unanswered.items():
            _write(_refusal(request_id, request, error))
        self._unanswered = {}

    def _connect(self) -> None:
        self._daemon = connect(self._root, self._options, self._fallback)
        self._daemon.socket.setblocking(False)
        self._to_swallow = []
        for position, line in enumerate([*self._greeting, *self._subscriptions.values()]):
            message = json.loads(line)
            if "id" in message:
                message["id"] = f"pkd-relay-{position}"
                self._to_swallow.append(message["id"])
            self._to_daemon += json.dumps(message).encode() + b"\n"
        self._to_daemon += b"".join(request.line for request in self._unanswered.values())


def _take_lines(buffer: bytearray, new: int) -> list[bytes]:
    end = buffer.rfind(b"\n", len(buffer) - new) + 1
    whole = bytes(buffer[:end])
    del buffer[:end]
    return [whole] if whole.find(b"\n") == end - 1 and whole else [line + b"\n" for line in whole.split(b"\n")[:-1]]


def _write(line: bytes) -> None:
    remaining = memoryview(line)
    while remaining:
        try:
            remaining = remaining[os.write(_STDOUT, remaining) :]
        except BlockingIOError:  # Node gives its children non-blocking pipes
            select.select([], [_STDOUT], [])


def _refusal(request_id: object, request: _Request, error: PkdError) -> bytes:
    body = error.as_json()
    result = {"content": [{"type": "text", "text": json.dumps(body)}], "structuredContent": body, "isError": True}
    outcome: dict[str, object] = {"result": result | {"resultType": "complete"}}
    if request.method != "tools/call":
        outcome = {"error": {"code": -32603, "message": body["error"]}}
    return json.dumps({"jsonrpc": "2.0", "id": request_id} | outcome).encode() + b"\n"
