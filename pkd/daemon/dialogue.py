"""One connection's messages. Tool calls that have a precedent are answered here, and the SDK gets everything else."""

from functools import partial
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from pkd.client.client import ENVELOPE, NAME
from pkd.daemon.precedent import Precedent
from pkd.daemon.sdk import load_sdk
from pkd.daemon.session import Session
from pkd.daemon.wire import RequestId, Wire
from pkd.model.values import Json, present
from pkd.tools.call import no_progress
from pkd.tools.definition import TOOLS

if TYPE_CHECKING:
    from pkd.daemon.sdk_streams import SdkStreams

_OWN_CLIENT = Precedent(ENVELOPE, NAME, {"resultType": "complete"})


class Dialogue:
    def __init__(self, session: Session, wire: Wire) -> None:
        self._session, self._wire = session, wire
        self._precedent = _OWN_CLIENT
        self._sdk: SdkStreams | None = None
        self._has_only_discovered = False
        self._answering: dict[RequestId, anyio.CancelScope] = {}

    async def run(self) -> None:
        """Until the client's messages end, and all that it asked is answered."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._session.deliver)
                while (message := await self._wire.next_message()) is not None:
                    if not self._take(message, tasks):
                        if self._has_only_discovered and message.get("method") == "initialize":
                            await self._forget_discovery()
                        self._note_method(message.get("method"))
                        self._sdk = self._sdk or await self._start_sdk(tasks)
                        await self._sdk.bring(message)
                await self._wire.until_all_answered()
                tasks.cancel_scope.cancel()
        finally:
            self._session.close()

    def _take(self, message: Json, tasks: TaskGroup) -> bool:
        """Deal with a message here, if that may be done."""
        match message:
            case {"jsonrpc": "2.0", "id": int() | str() as request, "method": "tools/call", "params": dict(params)}:
                # Calls start in the order in which they came, so none overtakes one that the SDK still has.
                sdk_is_idle = self._wire.unanswered == len(self._answering)
                is_plain = self._precedent.covers(params) and self._knows(params["name"])
                if not (sdk_is_idle and is_plain) or request in self._answering or isinstance(request, bool):
                    return False
                self._wire.expect_answer(request)
                self._answering[request] = anyio.CancelScope()
                tasks.start_soon(self._answer, request, params, self._precedent)
                return True
            case {"method": "notifications/cancelled", "params": {"requestId": int() | str() as request}}:
                if scope := self._answering.get(request):
                    scope.cancel()
                return scope is not None
        return False

    def _note_method(self, method: object) -> None:
        if method != "notifications/cancelled":
            self._has_only_discovered = method == "server/discover" and (self._has_only_discovered or not self._sdk)

    async def _forget_discovery(self) -> None:
        """The SDK lets a first request choose the era for good, but a client whose `server/discover` took too long
        falls back to the handshake."""
        await self._wire.until_all_answered()
        if self._sdk:
            await self._sdk.aclose()
        self._sdk = None

    def _knows(self, tool: str) -> bool:
        """A command's mistake gets pkd's own refusal, with its near misses."""
        return tool in TOOLS or self._precedent is _OWN_CLIENT

    async def _answer(self, request: RequestId, params: Json, precedent: Precedent) -> None:
        meta = params.get("_meta", {})
        progress = partial(self._report_progress, meta["progressToken"]) if "progressToken" in meta else no_progress
        with self._answering[request]:
            body, failed = await self._session.call(
                params["name"], params.get("arguments", {}), precedent.client, meta, progress
            )
            await self._wire.write({"jsonrpc": "2.0", "id": request, "result": precedent.reply(body, failed)})
        del self._answering[request]
        self._wire.settle(request)

    async def _report_progress(self, token: int | str, done: float, total: float | None, message: str) -> None:
        params = present(progressToken=token, progress=done, total=total, message=message)
        await self._wire.write({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})

    async def _start_sdk(self, tasks: TaskGroup) -> "SdkStreams":
        await load_sdk()
        from pkd.daemon.mcp_server import McpServer
        from pkd.daemon.sdk_streams import SdkStreams

        streams = SdkStreams(self._wire)
        tasks.start_soon(McpServer(self._session, self._follow).run, streams.incoming, streams)
        return streams

    def _follow(self, precedent: Precedent) -> None:
        self._precedent = precedent
