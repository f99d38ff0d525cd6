"""Newline-delimited JSON-RPC on a stream, with a limit on a line's length and on the requests under way."""

import asyncio
import re
from collections import Counter
from contextlib import suppress

import orjson

from pkd.model import limits
from pkd.model.values import Json, present

RequestId = int | str

PARSE_ERROR, INVALID_REQUEST = -32700, -32600

_IN_FLIGHT = 32  # requests a connection; past that it is not read, so a client that never reads costs little
_REQUEST_ID = re.compile(rb'"id"\s*:\s*(\d{1,18}|"[\w.:-]{1,80}")')


class Wire:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, source: asyncio.ReadTransport
    ) -> None:
        """`source` is the transport that feeds the reader."""
        self._reader, self._writer, self._source = reader, writer, source
        self._awaited: Counter[RequestId] = Counter()
        self.unanswered = 0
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
                await self.refuse(b"", INVALID_REQUEST, "Send one JSON object a line; batches are not supported.")
            except orjson.JSONDecodeError as error:
                if line.strip():
                    await self.refuse(line, PARSE_ERROR, f"Not valid JSON: {error.msg}")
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
        self._source.pause_reading()
        self._reader.feed_eof()

    def close(self) -> None:
        self._writer.close()
        self._source.close()

    async def next_message(self) -> Json | None:
        """Like `read`, once there is room for another request."""
        await self._until_fewer_than(_IN_FLIGHT)
        return await self.read()

    def expect_answer(self, request: RequestId) -> None:
        self._awaited[request] += 1
        self.unanswered += 1

    def settle(self, request: RequestId) -> None:
        """It was answered or cancelled."""
        if count := self._awaited.pop(request, 0):
            self.unanswered -= 1
        if count > 1:
            self._awaited[request] = count - 1
        self._answered.set()

    async def until_all_answered(self) -> None:
        await self._until_fewer_than(1)

    async def _until_fewer_than(self, count: int) -> None:
        while self.unanswered >= count:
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
            await self.refuse(start + end + line[-200:], INVALID_REQUEST, problem)
            start = None

    async def refuse(self, line: bytes, code: int, problem: str) -> None:
        """The id is looked for outside `params`, where a tool's own `id` argument is. MCP allows no null id."""
        head, _, rest = line.partition(b'"params"')
        match = _REQUEST_ID.search(head) or _REQUEST_ID.search(rest[rest.rfind(b"}", 0, rest.rfind(b"}")) :])
        request_id = None
        with suppress(orjson.JSONDecodeError):
            request_id = orjson.loads(match[1]) if match else None
        await self.write(present(jsonrpc="2.0", id=request_id, error={"code": code, "message": problem}))
