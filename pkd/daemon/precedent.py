"""What lets a tool call skip the SDK, which costs as much as a quick tool does.

The SDK decides who may call, in which version of the protocol, and how a result is framed. Once it has answered one
call, later calls that say the same about their client are answered in the same frame without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import orjson

from pkd.model.values import Json

_RESERVED = "io.modelcontextprotocol/"  # the keys of `_meta` that the protocol gives a meaning
_PLAIN_PARAMS = frozenset({"name", "arguments", "_meta"})


@dataclass(frozen=True, slots=True)
class Precedent:
    envelope: Json  # the reserved part of the call's `_meta`
    client: str
    frame: Json  # what the reply held beside the tool's result

    @classmethod
    def set_by(cls, params: Mapping[str, Any], client: str, reply: Json) -> Self:
        frame = {key: value for key, value in reply.items() if key not in ("content", "isError")}
        return cls(_envelope(params.get("_meta") or {}), client, frame)

    def covers(self, params: Json) -> bool:
        """Whether these parameters of `tools/call` are well formed, and differ only in the tool and its arguments."""
        meta = params.get("_meta", {})
        return (
            params.keys() <= _PLAIN_PARAMS
            and type(params.get("name")) is str
            and type(params.get("arguments", {})) is dict
            and type(meta) is dict
            and type(meta.get("progressToken", 0)) in (int, str)
            and _envelope(meta) == self.envelope
        )

    def reply(self, body: bytes, failed: bool) -> Json:
        content = [{"type": "text", "text": body.decode()}]
        return {"content": content, "isError": failed, **self.frame, "structuredContent": orjson.Fragment(body)}


def _envelope(meta: Mapping[str, Any]) -> Json:
    return {key: value for key, value in meta.items() if key.startswith(_RESERVED)}
