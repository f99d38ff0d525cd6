"""Reaching a project's daemon, starting one if need be."""

import json
import os
import socket
import time
from collections.abc import Callable

from pkd import __version__
from pkd.client.locations import daemon_card, is_private, runtime_folders, socket_name
from pkd.client.ownership import Ownership, Terms
from pkd.client.pipes import Pipes, dial_by_pipes
from pkd.model.errors import NoProject, PkdError

HELLO = "pkd/hello"
NOTICE = "pkd/notice"

Fallback = Callable[[str], socket.socket]

_RETRY_SECONDS = 0.005
_PATIENCE_SECONDS = 15
_STARTS = 3


class Refusal(PkdError):
    """Any refusal of the daemon's, as a client receives it."""

    def __init__(self, body: dict[str, object]) -> None:
        details = body.get("details")
        super().__init__(str(body.get("error")), str(body.get("remedy") or ""))
        self.code, self.details = str(body.get("code")), details if isinstance(details, dict) else {}


class Connection:
    """Lines to and from a daemon that has been told this client's options."""

    def __init__(self, stream: socket.socket | Pipes, options: dict[str, object]) -> None:
        """Raises ConnectionError where the daemon goes before it answers."""
        self._stream = stream
        self.reading, self.writing = (
            (stream.reading, stream.writing) if isinstance(stream, Pipes) else [stream.fileno()] * 2
        )
        self.received = bytearray()
        try:
            self.send({"id": HELLO, "method": HELLO, "params": options | {"version": __version__}})
            greeting = json.loads(self.read_line())["result"]
            if "error" in greeting:
                raise Refusal(greeting)
        except BaseException:
            stream.close()
            raise
        self.repeatable: frozenset[str] = frozenset(greeting["repeatable"])
        self.is_stopping: bool = greeting.get("stopping", False)  # where the option `stop` asked for it
        self.http: dict[str, str] = greeting.get("http", {})  # its address, where the option `http` asked for it

    def send(self, message: dict[str, object]) -> None:
        """By `write`, which Codex's sandbox allows where it refuses `send`."""
        remaining = memoryview(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        while remaining:
            remaining = remaining[os.write(self.writing, remaining) :]

    def read_line(self) -> bytes:
        searched = 0
        while (end := self.received.find(b"\n", searched)) < 0:
            searched = len(self.received)
            if not (chunk := os.read(self.reading, 1 << 16)):
                raise ConnectionResetError("the daemon closed the connection")
            self.received += chunk
        line = bytes(self.received[: end + 1])
        del self.received[: end + 1]
        return line

    def close(self) -> None:
        self._stream.close()


def connect(root: str, options: dict[str, object], fallback: Fallback, *, start: bool = True) -> Connection:
    """To the daemon; to a new one where `start` allows; else to what `fallback` serves in this process."""
    for _ in range(_STARTS):
        if not os.path.isdir(root):
            raise NoProject(f"{root} was moved or deleted.", "Connect again from where the project is now.")
        if (stream := (start and _dial_or_start(root)) or reach(root)) is None:
            break
        try:
            return Connection(stream, options)
        except ConnectionError:
            continue  # it was stopping, or made way for this version
    return Connection(fallback(root), options)


def reach(root: str) -> socket.socket | Pipes | None:
    """A running daemon, from a sandbox too."""
    return dial(root) or dial_by_pipes(root)


def dial(root: str) -> socket.socket | None:
    """A running daemon's socket. Only a private folder can hold one, whatever a file in the project claims."""
    for folder in _folders_to_try(root) if os.path.isdir(root) else ():
        if is_private(folder):
            try:
                stream = socket.socket(socket.AF_UNIX)
            except OSError:
                return None
            if stream.connect_ex(os.path.join(folder, socket_name(root))) == 0:
                return stream
            stream.close()
    return None


def _folders_to_try(root: str) -> list[str]:
    shown = str(daemon_card(root).get("socket", ""))  # it may have had another environment
    return [*([os.path.dirname(shown)] if shown else []), *runtime_folders()]


def _dial_or_start(root: str) -> socket.socket | None:
    if not os.access(root, os.W_OK):
        return dial(root)  # a daemon started here could not write, and would shut out those who can
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (stream := dial(root)) is None and time.monotonic() < deadline:
        try:
            if ownership := Ownership.take(root):
                ownership.hand_to_daemon(Terms(on_demand=True))
                return dial(root)
        except OSError:
            return None
        if daemon_card(root):
            return dial(root)
        time.sleep(_RETRY_SECONDS)  # the lock's holder is starting, stopping, or making one call
    return stream
