"""A wire in the shape of the two streams that the SDK's server runs on."""

from typing import Self

import anyio
import orjson
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from pkd.daemon.wire import INVALID_REQUEST, Wire
from pkd.model.values import Json

_OPEN_ENDED = "subscriptions/listen"


class SdkStreams:
    """The SDK reads `incoming`, and writes to this."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._to_sdk, self.incoming = anyio.create_memory_object_stream[SessionMessage]()

    async def bring(self, message: Json) -> None:
        try:
            parsed = self._parse(message)
        except ValidationError:
            line = orjson.dumps({"id": message.get("id")})
            await self._wire.refuse(line, INVALID_REQUEST, "Not a JSON-RPC message.")
        else:
            await self._to_sdk.send(SessionMessage(parsed))

    async def send(self, item: SessionMessage) -> None:
        message = item.message
        if isinstance(message, types.JSONRPCResponse):
            await self._wire.write({"jsonrpc": "2.0", "id": message.id, "result": message.result})
        else:
            fields = message.model_dump(by_alias=True, mode="json", exclude_unset=True)
            await self._wire.write({"jsonrpc": "2.0"} | fields)
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError) and message.id is not None:
            self._wire.settle(message.id)

    async def aclose(self) -> None:
        """The connection's owner closes the wire."""
        self._to_sdk.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        pass

    def _parse(self, message: Json) -> types.JSONRPCMessage:
        if "id" in message and "method" in message:
            request = types.JSONRPCRequest.model_validate(message)
            if request.method != _OPEN_ENDED:
                self._wire.expect_answer(request.id)
            return request
        parsed = types.jsonrpc_message_adapter.validate_python(message, by_name=False)
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": int() | str() as cancelled}}:
                self._wire.settle(cancelled)
        return parsed
