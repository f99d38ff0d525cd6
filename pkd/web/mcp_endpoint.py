"""Streamable HTTP MCP. Each client gets a Session of its own, so each is told every notice once."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from dataclasses import astuple
from typing import NamedTuple
from uuid import uuid4

import anyio
import orjson
from anyio.abc import TaskGroup, TaskStatus
from mcp import types
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pkd.daemon.actor import log
from pkd.daemon.mcp_server import McpServer
from pkd.daemon.session import Backend, Options, Session
from pkd.model import limits
from pkd.model.errors import InvalidArgument, PkdError
from pkd.model.values import present
from pkd.registry import listed_tools

_CLIENTS = 256  # past that, the one that was heard from least recently is forgotten
_OPTIONS = ("tools", "actor", "read_only")


class _Client(NamedTuple):
    app: ASGIApp
    life: anyio.CancelScope


class McpEndpoint:
    def __init__(self, backend: Backend, tasks: TaskGroup) -> None:
        self._backend, self._tasks = backend, tasks
        self._clients: OrderedDict[Hashable, _Client] = OrderedDict()
        self._admitting = anyio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        unread: list[Message] = [{"type": "http.request", "body": await request.body()}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        try:
            app = await self._app_for(request)
        except PkdError as error:
            app = _refusal(400, f"{error.message} {error.remedy}")
        await app(scope, receive_again, _without_null_id(send))

    async def _app_for(self, request: Request) -> ASGIApp:
        key: Hashable = request.headers.get(MCP_SESSION_ID_HEADER)
        if key is None:
            options, (method, client) = _options(request), _introduction(await request.body())
            # The stateless era has no sessions: there, a client is known by its name and options.
            key = uuid4().hex if method == "initialize" else (client, *astuple(options))
            async with self._admitting:
                if key not in self._clients:
                    await self._tasks.start(self._attend, key, Session(self._backend, options))
        if key not in self._clients:
            return _refusal(404, "The session has ended; initialize a new one.")
        self._clients.move_to_end(key)
        return self._clients[key].app

    async def _attend(self, key: Hashable, session: Session, *, task_status: TaskStatus[None]) -> None:
        """One client's life: until it ends its session, or is forgotten."""
        life = anyio.CancelScope()

        def admit(app: ASGIApp) -> None:
            self._clients[key] = _Client(app, life)
            if len(self._clients) > _CLIENTS:
                _, stalest = self._clients.popitem(last=False)
                stalest.life.cancel()
            task_status.started()

        with life, closing(session):
            try:
                await (_keep_session(key, session, admit) if isinstance(key, str) else _keep_stateless(session, admit))
            except Exception:
                log.exception("An HTTP session failed")
            self._clients.pop(key, None)


async def _keep_session(session_id: str, session: Session, admit: Callable[[ASGIApp], None]) -> None:
    transport = StreamableHTTPServerTransport(mcp_session_id=session_id)
    try:
        async with transport.connect() as (incoming, outgoing):
            admit(transport.handle_request)
            await McpServer(session).run(incoming, outgoing)
    finally:
        with anyio.CancelScope(shield=True):
            await transport.terminate()


async def _keep_stateless(session: Session, admit: Callable[[ASGIApp], None]) -> None:
    mcp = McpServer(session)
    manager = StreamableHTTPSessionManager(mcp.server, stateless=True, max_request_body_size=limits.REQUEST_BYTES)
    async with manager.run():
        admit(manager.handle_request)
        await mcp.serve_subscriptions()


def _options(request: Request) -> Options:
    """The query string stands for the flags of `pkd mcp`. A misspelt `read_only` must not grant writes."""
    query = request.query_params
    if unknown := query.keys() - set(_OPTIONS):
        raise InvalidArgument(f"The URL has no option {min(unknown)!r:.80}.", f"Use: {', '.join(_OPTIONS)}.")
    options = Options(query.get("tools"), query.get("read_only", "0") not in ("0", "false"), query.get("actor"))
    listed_tools(options.tools, read_only=options.read_only)
    return options


def _introduction(body: bytes) -> tuple[str, str]:
    """A request's method and its client's name. What is malformed is left for the SDK to refuse."""
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(body):
            case {"method": str(method), "params": {"_meta": {types.CLIENT_INFO_META_KEY: {"name": str(name)}}}}:
                return method, name
            case {"method": str(method)}:
                return method, ""
    return "", ""


def _without_null_id(send: Send) -> Send:
    """The SDK refuses what it cannot parse with a null id, which JSON-RPC asks for and MCP forbids."""
    is_refusal = False

    async def mended(message: Message) -> None:
        nonlocal is_refusal
        if message.get("status", 200) >= 400:
            is_refusal = True
            del MutableHeaders(scope=message)["content-length"]
        elif is_refusal:
            with suppress(orjson.JSONDecodeError):
                message["body"] = orjson.dumps(present(orjson.loads(message.get("body", b""))))
        await send(message)

    return mended


def _refusal(status: int, problem: str) -> ASGIApp:
    error = {"code": types.INVALID_REQUEST, "message": problem}
    return JSONResponse({"jsonrpc": "2.0", "error": error}, status)
