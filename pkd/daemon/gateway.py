"""The gateway: MCP connections on the project's socket."""

import asyncio
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol, cast

import anyio

from pkd import __version__
from pkd.client.connection import HELLO, NOTICE
from pkd.daemon.actor import Actor, log
from pkd.daemon.dialogue import Dialogue
from pkd.daemon.pipe_calls import waiting_calls, wire_on
from pkd.daemon.session import Backend, Options, Session
from pkd.daemon.wire import Wire
from pkd.model import limits
from pkd.model.errors import DaemonUnreachable, PkdError
from pkd.model.values import Json
from pkd.registry import listed_tools
from pkd.tools.definition import TOOLS

_DRAIN_SECONDS = 5
_PIPES_SECONDS = 2


class Host(Protocol):
    """What a gateway belongs to."""

    def admits(self, *, is_newer: bool) -> bool: ...

    def stop(self, reason: str) -> None: ...


class Gateway(Actor):
    """Owns the connections. Each is served by a task of its own, whose failure ends only that one."""

    def __init__(self, backend: Backend, listener: socket.socket | None = None, host: Host | None = None) -> None:
        self._backend, self._listener, self._host = backend, listener, host
        self.open_http: Callable[[int, str | None], Json] = _no_http  # given a port and an actor, gives the address
        self._wires: set[Wire] = set()
        self._clients = 0  # wires and HTTP requests
        self._awaiting_replies = 0
        self._emptied = anyio.Event()
        self._last_seen = time.monotonic()
        self._draining = False

    def status(self) -> Json:
        return super().status() | {"connections": len(self._wires)}

    @property
    def idle_seconds(self) -> float:
        return 0 if self._clients else time.monotonic() - self._last_seen

    async def run(self) -> None:
        async with anyio.create_task_group() as connections:
            while self._listener and not self._draining:
                self._listener.setblocking(False)
                with suppress(BlockingIOError, ConnectionError, anyio.ClosedResourceError):
                    await anyio.wait_readable(self._listener)
                    connections.start_soon(self.serve, self._listener.accept()[0])

    def listen_on(self, listener: socket.socket) -> None:
        """Replace a socket whose file was deleted, as cleaners of /tmp do."""
        old, self._listener = self._listener, listener
        if old:
            anyio.notify_closing(old)
            old.close()

    @contextmanager
    def attending(self, *, endless: bool = False) -> Iterator[None]:
        """A client keeps an on-demand daemon alive. `drain` waits for it, unless it only listens."""
        self._clients += 1
        self._awaiting_replies += not endless
        try:
            yield
        finally:
            self._clients -= 1
            self._awaiting_replies -= not endless
            self._last_seen = time.monotonic()
            if not self._awaiting_replies:
                self._emptied.set()

    async def drain(self) -> None:
        """Stop reading, and wait for the replies to what was read."""
        self._draining, self._emptied = True, anyio.Event()
        for wire in self._wires:
            wire.end_input()
        with anyio.move_on_after(_DRAIN_SECONDS if self._awaiting_replies else 0):
            await self._emptied.wait()

    async def serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=limits.REQUEST_BYTES)
        await self._serve(Wire(reader, writer, cast(asyncio.ReadTransport, writer.transport)), is_sandboxed=False)

    async def answer_pipes(self, touched: asyncio.Event) -> None:
        """Serve the clients that cannot use the socket. They touch `.pkd/`, which a blind watcher does not hear."""
        async with anyio.create_task_group() as connections:
            while not self._draining:
                touched.clear()
                for requests, replies in waiting_calls(self._backend.project.state.path):
                    connections.start_soon(partial(self._serve, is_sandboxed=True), await wire_on(requests, replies))
                with anyio.move_on_after(_PIPES_SECONDS):
                    await touched.wait()

    async def _serve(self, wire: Wire, *, is_sandboxed: bool) -> None:
        self._wires.add(wire)
        try:
            with self.attending():
                if not self._draining and (session := await self._greet(wire, is_sandboxed)):
                    await Dialogue(session, wire).run()
        except Exception:
            log.exception("A connection failed")
        finally:
            wire.close()
            self._wires.discard(wire)

    async def _greet(self, wire: Wire, is_sandboxed: bool) -> Session | None:
        """pkd's own clients open with their options; any other client goes straight to MCP."""
        if (hello := await wire.read()) is None:
            return None
        if hello.get("method") != HELLO:
            wire.push_back(hello)
            return Session(self._backend)
        params, reply = hello["params"], {"jsonrpc": "2.0", "id": hello["id"]}
        if self._host and params.get("stop"):
            self._host.stop("`pkd stop` was run")
            await wire.write(reply | {"result": {"repeatable": [], "stopping": True}})
            return None
        if self._host and not self._host.admits(is_newer=_release(params["version"]) > _release(__version__)):
            return None
        flags: Json = {name: bool(params.get(name)) for name in ("read_only", "for_people", "is_command")}
        texts: Json = {name: params.get(name) for name in ("tools", "actor", "conversation")}
        options = Options(**texts, **flags)
        try:
            listed_tools(options.tools, read_only=options.read_only)
            # Only here, on the user's private socket, can HTTP be turned on and its token be had.
            open_http = _no_http if is_sandboxed else self.open_http
            http = {"http": open_http(params["http"], options.actor)} if "http" in params else {}
        except PkdError as error:
            await wire.write(reply | {"result": error.as_json()})
            return None

        async def forward(notice: Json) -> None:
            await wire.write({"jsonrpc": "2.0", "method": NOTICE, "params": notice})

        session = Session(self._backend, options, forward if params.get("watch") else None)
        repeatable = [name for name, tool in TOOLS.items() if tool.is_read_only]
        await wire.write(reply | {"result": {"repeatable": repeatable} | http})
        return session


def _no_http(port: int, actor: str | None) -> Json:
    raise DaemonUnreachable("HTTP needs a daemon, and none can be had from here.", "Run `pkd serve --http` to see why.")


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
