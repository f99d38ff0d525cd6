"""`pkd mcp`: carries an MCP client's stdio to the daemon, and each call to the worktree in which its agent works."""

import os
import select
import time

from pkd.client.connection import Connection, Fallback, connect
from pkd.client.following import Follower
from pkd.client.lane import CHUNK, LISTEN, Lane, Message, as_line, whole_lines

_STDIN, _STDOUT = 0, 1
_BACKLOG = 1 << 20  # bytes waiting for the daemon; past that, the client is not read
_REDIAL_SECONDS = 1
_ROOTS_SECONDS = 2  # for which calls wait for a client to give its roots
_ROOTS_REQUEST = "pkd-roots-"
_IDLE_LANES = 8
_ABOUT_THE_PROJECT = frozenset({"tools/call", "resources/read", "resources/subscribe", LISTEN})


class Relay:
    def __init__(self, follower: Follower, options: dict[str, object], fallback: Fallback) -> None:
        self._follower, self._fallback = follower, fallback
        self._options = options | {"conversation": follower.conversation}
        self._opening: list[Message] = []
        self._lanes: dict[str, Lane] = {}  # by root
        self._home = self._lane_to(follower.home)
        self._from_client = bytearray()
        self._has_input = True
        self._roots_asked = 0
        self._roots_awaited_until: float | None = None
        self._held_back: list[Message] = []

    def run(self) -> None:
        """Until the client's input ends and everything that it asked has been answered."""
        try:
            self._home.open()
            while self._has_input or any(lane.backlog or lane.owes_replies for lane in self._lanes.values()):
                self._step()
        except BrokenPipeError:
            pass  # the client has gone
        finally:
            for lane in self._lanes.values():
                lane.close()
            self._follower.leave()

    def _step(self) -> None:
        lanes = list(self._lanes.values())
        connected = {lane.daemon.reading: lane for lane in lanes if lane.daemon}
        bereft = [lane for lane in lanes if lane.is_in_use and not lane.daemon]
        has_room = sum(len(lane.backlog) for lane in lanes) < _BACKLOG
        ready, writable, _ = select.select(
            [*connected, _STDIN] if self._has_input and has_room else connected,
            [lane.daemon.writing for lane in lanes if lane.daemon and lane.backlog],
            [],
            _REDIAL_SECONDS if bereft or self._held_back else None,
        )
        for descriptor in connected.keys() & ready:
            connected[descriptor].receive()
        if _STDIN in ready:
            self._read_client()
        if self._held_back and (not self._has_input or time.monotonic() > (self._roots_awaited_until or 0)):
            self._stop_awaiting_roots()
        for lane in () if ready or writable else bereft:
            if not lane.daemon:
                lane.reopen_if_served()
        for lane in self._lanes.values():
            lane.flush()

    def _read_client(self) -> None:
        chunk = os.read(_STDIN, CHUNK)
        self._has_input = bool(chunk)
        for line in whole_lines(self._from_client, chunk or b"\n"):
            if line.strip():
                self._take(Message(line))

    def _take(self, message: Message) -> None:
        if not message.method and str(message.id).startswith(_ROOTS_REQUEST):
            if message.id == f"{_ROOTS_REQUEST}{self._roots_asked}":
                self._follower.note_roots(message.whole.get("result"))
                self._stop_awaiting_roots()
        elif self._held_back or (self._roots_awaited_until and message.method in _ABOUT_THE_PROJECT):
            self._held_back.append(message)
        else:
            self._lane_for(message).send(message)
            self._note(message)

    def _lane_for(self, message: Message) -> Lane:
        if message.method in _ABOUT_THE_PROJECT:
            return self._lane_to(self._follower.direct(message))
        request = message.params.get("requestId")
        if message.method == "notifications/cancelled" and isinstance(request, int | str):
            return next((lane for lane in self._lanes.values() if lane.unanswered.pop(request, None)), self._home)
        if message.method == "resources/unsubscribe":
            uri = str(message.params.get("uri"))
            return next((lane for lane in self._lanes.values() if uri in lane.subscriptions), self._home)
        return self._home

    def _note(self, message: Message) -> None:
        if message.method == "initialize":
            self._opening[:] = [message]
            self._follower.note_client(message.params.get("clientInfo"))
        elif message.method == "notifications/initialized":
            self._opening.append(message)
            self._ask_for_roots()
        elif message.method == "notifications/roots/list_changed":
            self._ask_for_roots()

    def _ask_for_roots(self) -> None:
        """Only the handshake era lets a server ask."""
        match self._opening:
            case [Message(params={"capabilities": {"roots": dict()}}), *_]:
                self._roots_asked += 1
                self._roots_awaited_until = time.monotonic() + _ROOTS_SECONDS
                request_id = f"{_ROOTS_REQUEST}{self._roots_asked}"
                _write(as_line({"jsonrpc": "2.0", "id": request_id, "method": "roots/list"}))

    def _stop_awaiting_roots(self) -> None:
        held, self._held_back, self._roots_awaited_until = self._held_back, [], None
        for message in held:
            self._take(message)

    def _lane_to(self, root: str) -> Lane:
        if root not in self._lanes:
            idle = [lane for lane in self._lanes.values() if not lane.is_in_use and lane is not self._home]
            if len(idle) >= _IDLE_LANES:
                self._lanes.pop(idle[0].root).close()
            self._lanes[root] = Lane(root, self._connect, self._opening, _write)
        return self._lanes[root]

    def _connect(self, root: str) -> Connection:
        return connect(root, self._options, self._fallback)


def _write(line: bytes) -> None:
    remaining = memoryview(line)
    while remaining:
        try:
            remaining = remaining[os.write(_STDOUT, remaining) :]
        except BlockingIOError:  # Node gives its children non-blocking pipes
            select.select([], [_STDOUT], [])
