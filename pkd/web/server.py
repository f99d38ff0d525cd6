"""uvicorn as one task of the daemon."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import anyio
import uvicorn
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.inbound import MCP_METHOD_HEADER
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from pkd.daemon.worktree import Worktree
from pkd.model import limits
from pkd.web.address import MCP_PATH, Address
from pkd.web.guard import Guard
from pkd.web.mcp_endpoint import McpEndpoint
from pkd.web.notice_stream import NOTICES_PATH
from pkd.web.site import Site

_CLOSING_SECONDS = 1


async def serve(worktree: Worktree, address: Address, actor: Callable[[], str]) -> None:
    """Until cancelled."""
    async with anyio.create_task_group() as tasks:
        site, mcp = Site(worktree.core, address, actor), McpEndpoint(worktree.core, tasks)

        async def admitted(scope: Scope, receive: Receive, send: Send) -> None:
            with worktree.gateway.attending(endless=_only_listens(scope)):
                await (mcp if scope["path"] == MCP_PATH else site.app)(scope, receive, send)

        app = Guard(address, RequestBodyLimitMiddleware(admitted, limits.REQUEST_BYTES), site.for_strangers)
        # No access log: it would hold search words. No proxy headers: nothing stands in front.
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_config=None, access_log=False, proxy_headers=False, server_header=False
        )
        server = _Server(config)
        try:
            await server.serve(address.listeners)
        finally:
            await server.hang_up()


def _only_listens(scope: Scope) -> bool:
    if scope["method"] == "GET":
        return scope["path"] in (MCP_PATH, NOTICES_PATH)
    return Headers(scope=scope).get(MCP_METHOD_HEADER) == "subscriptions/listen"


class _Server(uvicorn.Server):
    """The daemon handles the signals and says when to stop, so there is nothing to poll for."""

    def capture_signals(self) -> Any:
        return nullcontext()

    async def main_loop(self) -> None:
        await anyio.sleep_forever()

    async def hang_up(self) -> None:
        """The gateway has waited for the replies that were owed. What is left are streams, which never end."""
        for listening in getattr(self, "servers", ()):
            listening.close()
        for connection in list(self.server_state.connections):
            connection.transport.close()
        if self.server_state.tasks:
            with anyio.CancelScope(shield=True):
                await asyncio.wait(self.server_state.tasks, timeout=_CLOSING_SECONDS)
