"""What keeps an open page live."""

import anyio
import orjson
from starlette.types import Receive, Scope, Send

from pkd.daemon.core import Core
from pkd.daemon.session import Session
from pkd.model.values import Json

NOTICES_PATH = "/notices"

_HEARTBEAT_SECONDS = 2  # static/live.js takes a longer silence for a hung daemon


class NoticeStream:
    """One JSON notice a line, for as long as the page is open."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def forward(notice: Json) -> None:
            line = orjson.dumps(notice, option=orjson.OPT_APPEND_NEWLINE)
            await send({"type": "http.response.body", "body": line, "more_body": True})

        async def beat() -> None:
            await forward({"type": "connected"})
            while True:
                await anyio.sleep(_HEARTBEAT_SECONDS)
                await forward({"type": "alive"})

        headers = [(b"content-type", b"application/x-ndjson"), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(Session(self._core, on_notice=forward).deliver)
            tasks.start_soon(beat)
            while (await receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()
