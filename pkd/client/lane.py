"""The relay's connection to one worktree, across its daemon's restarts."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from pkd.client.connection import Connection, reach
from pkd.model.errors import NoProject, OutcomeUnknown, PkdError

CHUNK = 1 << 18
LISTEN = "subscriptions/listen"

_REPEATS = 3
_REPLY_ID = re.compile(rb'\{"jsonrpc":"2.0","id":(-?\d+|"(?:[^"\\]|\\.)*")')  # the daemon's replies begin so


class Message:
    """A line from the client. One that is malformed has no `method` and no `id`: the daemon says what is wrong."""

    def __init__(self, line: bytes) -> None:
        self.line, self.repeats = line, 0
        self.whole: dict[str, object] = {}
        with suppress(ValueError, RecursionError):
            self.whole = _mapping(json.loads(line))
        self.method = str(self.whole.get("method", ""))
        self.params = _mapping(self.whole.get("params"))
        self.meta = _mapping(self.params.get("_meta"))
        given = self.whole.get("id")
        self.id = given if isinstance(given, int | str) and not isinstance(given, bool) else None

    def add_meta(self, more: dict[str, str]) -> None:
        if more and self.params:
            self.line = as_line(self.whole | {"params": self.params | {"_meta": self.meta | more}})


class Lane:
    def __init__(
        self, root: str, connect: Callable[[str], Connection], opening: list[Message], answer: Callable[[bytes], None]
    ) -> None:
        """`opening` is the client's handshake so far, which each new daemon is told. `answer` takes lines for it."""
        self.root, self._connect, self._opening, self._answer = root, connect, opening, answer
        self.daemon: Connection | None = None
        self.backlog = bytearray()  # for the daemon
        self.unanswered: dict[object, Message] = {}
        self.subscriptions: dict[str, Message] = {}
        self._to_swallow: list[object] = []

    @property
    def owes_replies(self) -> bool:
        return any(request.method != LISTEN for request in self.unanswered.values())

    @property
    def is_in_use(self) -> bool:
        return bool(self.backlog or self.unanswered or self.subscriptions)

    def open(self) -> None:
        """Connect, and bring the daemon to where the last one stood."""
        self.daemon = self._connect(self.root)
        os.set_blocking(self.daemon.writing, False)
        self._to_swallow = []
        asked_again = list(self.unanswered.values())
        for position, message in enumerate([*self._opening, *self.subscriptions.values()]):
            if message.id is None:
                self.backlog += message.line
            elif message not in asked_again:
                self._to_swallow.append(own_id := f"pkd-relay-{position}")
                self.backlog += as_line(message.whole | {"id": own_id})
        self.backlog += b"".join(request.line for request in asked_again)

    def reopen_if_served(self) -> None:
        """A subscription follows a daemon, but does not undo `pkd stop`."""
        if stream := reach(self.root):
            stream.close()
            self.open()

    def close(self) -> None:
        if self.daemon:
            self.daemon.close()
        self.daemon, self.backlog = None, bytearray()

    def send(self, message: Message) -> None:
        gone = None if self.daemon else self._try_to_open()
        if message.method and message.id is not None:
            self.unanswered[message.id] = message
        if gone:
            self._refuse_all(gone)
        else:
            self.backlog += message.line

    def flush(self) -> None:
        if self.backlog and self.daemon:
            with suppress(BlockingIOError, ConnectionError):  # the next read finds that it has gone
                del self.backlog[: os.write(self.daemon.writing, self.backlog)]

    def receive(self) -> None:
        assert self.daemon
        try:
            chunk = os.read(self.daemon.reading, CHUNK)
        except BlockingIOError:
            return
        except ConnectionError:
            chunk = b""
        if not chunk:
            self._lose_daemon(self.daemon.repeatable)
            return
        for line in whole_lines(self.daemon.received, chunk):
            match = _REPLY_ID.match(line)
            reply_id = json.loads(match[1]) if match else None
            if reply_id in self._to_swallow:
                self._to_swallow.remove(reply_id)
                continue
            self._answer(line)
            if request := self.unanswered.pop(reply_id, None):
                self._remember(request)

    def _remember(self, request: Message) -> None:
        if request.method == "resources/subscribe":
            self.subscriptions[str(request.params.get("uri"))] = request
        elif request.method == "resources/unsubscribe":
            self.subscriptions.pop(str(request.params.get("uri")), None)

    def _lose_daemon(self, repeatable: frozenset[str]) -> None:
        """Reads are asked again. A write may have happened, so it never is."""
        self.close()
        for request in list(self.unanswered.values()):
            request.repeats += request.method != LISTEN
            is_write = request.method == "tools/call" and str(request.params.get("name")) not in repeatable
            if is_write or request.repeats > _REPEATS:
                del self.unanswered[request.id]
                self._answer(_refusal(request, OutcomeUnknown("The daemon stopped while this call was under way.")))
        if self.owes_replies and (gone := self._try_to_open()):
            self._refuse_all(gone)

    def _try_to_open(self) -> NoProject | None:
        try:
            self.open()
        except NoProject as error:
            return error
        return None

    def _refuse_all(self, error: PkdError) -> None:
        """The client stays, so that its user learns why; the project may yet come back."""
        for request in self.unanswered.values():
            self._answer(_refusal(request, error))
        self.unanswered = {}


def whole_lines(buffer: bytearray, chunk: bytes) -> Iterator[bytes]:
    """The lines that this chunk completes. The rest stays in the buffer."""
    *ended, rest = chunk.split(b"\n")
    for part in ended:
        yield bytes(buffer) + part + b"\n"
        buffer.clear()
    buffer += rest


def as_line(message: dict[str, object]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _refusal(request: Message, error: PkdError) -> bytes:
    body = error.as_json()
    result = {"content": [{"type": "text", "text": json.dumps(body)}], "structuredContent": body, "isError": True}
    outcome: dict[str, object] = {"result": result | {"resultType": "complete"}}
    if request.method != "tools/call":
        outcome = {"error": {"code": -32603, "message": body["error"]}}
    return as_line({"jsonrpc": "2.0", "id": request.id} | outcome)
