"""The port and the token. While the daemon is down, anyone may listen on its old port and be sent the old token,
so both are new each time, unless the user names the port to keep a client's configuration working."""

import os
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import orjson

from pkd.model.errors import InvalidArgument, StorageFailed
from pkd.model.values import Json
from pkd.store.state import StateFolder

LOOPBACK = "127.0.0.1"
MCP_PATH = "/mcp"

_KEPT_FILE = "http.json"
_OPENER_FILE = "open.html"
_TOKEN = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True, repr=False)
class Address:
    listener: socket.socket
    port: int
    token: str

    @classmethod
    def take(cls, state: StateFolder, port: int) -> Self:
        """Listen on `port`; given 0, on any."""
        try:
            listener = _listen(port)
        except OSError as error:
            if _kept(state)[0] == port:
                state.file(_KEPT_FILE).unlink(missing_ok=True)  # its holder may have been sent the token
            problem = f"Port {port} cannot be used: {error.strerror}."
            raise InvalidArgument(problem, "Name another port, or none for a free one.") from None
        last_port, token = _kept(state)
        if not token or port != last_port:
            token = secrets.token_hex(32)
        return cls(listener, listener.getsockname()[1], token)

    @property
    def origin(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def mcp_url(self) -> str:
        return self.origin + MCP_PATH

    def publish(self, state: StateFolder) -> Json:
        """Keep the address, and describe it for the user's eyes only."""
        url = f"{self.origin}/#token={self.token}"  # a browser sends a fragment to no server
        redirect = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open pkd</a>\n'
        try:
            _write_private(state.file(_KEPT_FILE), orjson.dumps({"port": self.port, "token": self.token}))
            _write_private(opener := state.file(_OPENER_FILE), redirect.encode())
        except OSError as error:
            raise StorageFailed.because(error, "The token cannot be kept") from None
        return {"url": url, "mcp_url": self.mcp_url, "token": self.token, "opener": opener.as_uri()}


def _kept(state: StateFolder) -> tuple[int, str | None]:
    with suppress(OSError, ValueError):
        match orjson.loads(state.file(_KEPT_FILE).read_bytes()):
            case {"port": int(port), "token": str(token)} if 0 < port < 1 << 16 and _TOKEN.fullmatch(token):
                return port, token
    return 0, None


def _listen(port: int) -> socket.socket:
    # Without the protocol named, the event loop leaves Nagle's algorithm on, and each reply waits 40 ms.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((LOOPBACK, port))
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


def _write_private(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    draft.replace(path)
