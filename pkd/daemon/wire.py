"""Newline-delimited JSON-RPC on a stream, in the shape of the two streams that the SDK's server runs on."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from typing import Any, Self

import anyio
import orjson
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from pkd.model import limits
from pkd.model.values import Json

_IN_FLIGHT = 32  # requests a connection; past that it is not read, so a client that never reads costs little
_REQUEST_ID = re.compile(rb'"id"\s*:\s*(\d{1,18}|"[\w.:-]{1,80}")')
_OPEN_ENDED = "subscriptions/listen"


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._unanswered: Counter[Any] = Counter()
        self._answered = asyncio.Event()
        self._pushed_back: Json | None = None

    async def read(self) -> Json | None:
        """The next message; None at the end of input. What is not a message is answered with an error."""
        if (message := self._pushed_back) is not None:
            self._pushed_back = None
            return message
        while line := await self._line():
            try:
                if isinstance(message := orjson.loads(line), dict):
                    return message
                await self._refuse(
                    b"", types.INVALID_REQUEST, "Send one JSON object a line; batches are not supported."
                )
            except orjson.JSONDecodeError as error:
                if line.strip():
                    await self._refuse(line, types.PARSE_ERROR, f"Not valid JSON: {error.msg}")
        return None

    def push_back(self, message: Json) -> None:
        self._pushed_back = message

    async def write(self, message: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
            with suppress(ConnectionError):
                await self._writer.drain()

    def end_input(self) -> None:
        """Read no more, but answer what was read."""
        self._writer.transport.pause_reading()  # type: ignore[attr-defined]
        self._reader.feed_eof()

    async def receive(self) -> SessionMessage:
        while True:
            await self._until_fewer_than(_IN_FLIGHT)
            if (message := await self.read()) is None:
                await self._until_fewer_than(1)  # the SDK would cancel what is still running
                raise anyio.EndOfStream
            try:
                parsed = self._parse(message)
            except ValidationError:
                await self._refuse(
                    orjson.dumps({"id": message.get("id")}), types.INVALID_REQUEST, "Not a JSON-RPC message."
                )
            else:
                return SessionMessage(parsed)

    async def send(self, item: SessionMessage) -> None:
        message = item.message
        if isinstance(message, types.JSONRPCResponse):
            await self.write({"jsonrpc": "2.0", "id": message.id, "result": message.result})
        else:
            await self.write({"jsonrpc": "2.0"} | message.model_dump(by_alias=True, mode="json", exclude_unset=True))
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._settle(message.id)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """The connection's owner closes the stream."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        pass

    def _parse(self, message: Json) -> types.JSONRPCMessage:
        if "id" in message and "method" in message:
            request = types.JSONRPCRequest.model_validate(message)
            if request.method != _OPEN_ENDED:
                self._unanswered[request.id] += 1
            return request
        parsed = types.jsonrpc_message_adapter.validate_python(message, by_name=False)
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": int() | str() as cancelled}}:
                self._settle(cancelled)
        return parsed

    def _settle(self, request_id: object) -> None:
        if (count := self._unanswered.pop(request_id, 0)) > 1:
            self._unanswered[request_id] = count - 1
        self._answered.set()

    async def _until_fewer_than(self, count: int) -> None:
        while self._unanswered.total() >= count:
            self._answered.clear()
            await self._answered.wait()

    async def _line(self) -> bytes:
        """Empty at the end of input. A line past the limit is skipped without being held."""
        start = None
        while True:
            try:
                line = await self._reader.readuntil()
            except asyncio.LimitOverrunError as overrun:
                skipped = await self._reader.readexactly(overrun.consumed)
                start, end = start or skipped[:200], skipped[-200:]
                continue
            except asyncio.IncompleteReadError as last:
                return b"" if start else last.partial
            except ConnectionError:
                return b""
            if start is None:
                return line
            problem = f"A request holds at most {limits.REQUEST_BYTES // limits.MEGABYTE} MB."
            await self._refuse(start + end + line[-200:], types.INVALID_REQUEST, problem)
            start = None

    async def _refuse(self, line: bytes, code: int, problem: str) -> None:
        """The id is looked for outside `params`, where a tool's own `id` argument is."""
        head, _, rest = line.partition(b'"params"')
        match = _REQUEST_ID.search(head) or _REQUEST_ID.search(rest[rest.rfind(b"}", 0, rest.rfind(b"}")) :])
        request_id = None
        with suppress(orjson.JSONDecodeError):
            request_id = orjson.loads(match[1]) if match else None
        await self.write({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": problem}})
