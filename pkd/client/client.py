"""A small MCP client for the command line. It speaks the stateless protocol, which needs no handshake."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from pkd import __version__
from pkd.client.connection import NOTICE, Connection, Refusal
from pkd.model.errors import OutcomeUnknown

Json = dict[str, Any]
OnProgress = Callable[[float, float | None, str], None]

NAME = "pkd-cli"
ENVELOPE: Json = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": NAME, "version": __version__},
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_id = 0
        self._notices: list[Json] = []

    def call(self, tool: str, arguments: Json | None = None, on_progress: OnProgress | None = None) -> Json:
        """A tool's result. Raises Refusal with its error."""
        meta = ENVELOPE | ({"progressToken": 1} if on_progress else {})
        params = {"name": tool, "arguments": arguments or {}, "_meta": meta}
        result = self._request("tools/call", params, on_progress)
        body: Json = result["structuredContent"]
        if result.get("isError"):
            raise Refusal(body)
        return body

    def rows(self, tool: str, arguments: Json | None = None) -> Iterator[Json]:
        """Every row of a listing, page after page."""
        page = self.call(tool, arguments)
        yield from page["result"]
        while page["next_cursor"]:
            page = self.call(tool, (arguments or {}) | {"cursor": page["next_cursor"]})
            yield from page["result"]

    def notices(self) -> Iterator[Json]:
        """For a connection that was opened with `watch`. Raises ConnectionError when the daemon goes."""
        while True:
            while self._notices:
                yield self._notices.pop(0)
            self._receive(None)

    def close(self) -> None:
        self._connection.close()

    def _request(self, method: str, params: Json, on_progress: OnProgress | None = None) -> Json:
        self._last_id += 1
        try:
            self._connection.send({"id": self._last_id, "method": method, "params": params})
            while "method" in (reply := self._receive(on_progress)):
                pass
        except ConnectionError:
            raise OutcomeUnknown("The daemon stopped before it answered.") from None
        if "error" in reply:
            raise Refusal({"error": reply["error"]["message"], "code": "invalid_request"})
        result: Json = reply["result"]
        return result

    def _receive(self, on_progress: OnProgress | None) -> Json:
        message: Json = json.loads(self._connection.read_line())
        params = message.get("params", {})
        if message.get("method") == NOTICE:
            self._notices.append(params)
        elif message.get("method") == "notifications/progress" and on_progress:
            on_progress(params["progress"], params.get("total"), params.get("message", ""))
        return message
