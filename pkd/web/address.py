"""The port, the token and the page's key.

The last port is taken again where it is free, so that tabs and bookmarks come back. While the daemon is down, anyone
may listen there and be sent a token, so the token is new each time, unless the user names the port to keep a
client's configuration working. A browser is therefore given a key, which it never sends: each run of the daemon
proves that it has the key too, and both then derive a token that ends with that run.
"""

import hmac
import os
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import orjson

from pkd.model.errors import InvalidArgument, StorageFailed
from pkd.model.values import Json
from pkd.store.state import StateFolder

LOOPBACK = "127.0.0.1"
MCP_PATH = "/mcp"
KEY_PATH = "/key"

_KEPT_FILE = "http.json"
_OPENER_FILE = "open.html"
_SECRET = re.compile(r"[0-9a-f]{64}")


def _new_secret() -> str:
    return secrets.token_hex(32)


class _Kept(NamedTuple):
    port: int = 0
    token: str | None = None
    key: str | None = None


@dataclass(frozen=True, repr=False)
class Address:
    listener: socket.socket
    port: int
    token: str
    key: str
    salt: str = field(default_factory=_new_secret)  # public, but not known before this run holds the port

    @classmethod
    def take(cls, state: StateFolder, port: int) -> Self:
        """Listen on `port`; given 0, on the last one or else on any."""
        kept = _kept(state)
        try:
            listener = _listen(port) if port else _listen_again(kept.port)
        except OSError as error:
            if kept.port == port:
                state.file(_KEPT_FILE).unlink(missing_ok=True)  # its holder may have been sent the token
            problem = f"Port {port} cannot be used: {error.strerror}."
            raise InvalidArgument(problem, "Name another port, or none for a free one.") from None
        taken = listener.getsockname()[1]
        token = kept.token if port == kept.port else None
        key = kept.key if taken == kept.port else None
        return cls(listener, taken, token or _new_secret(), key or _new_secret())

    @property
    def origin(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def mcp_url(self) -> str:
        return self.origin + MCP_PATH

    @property
    def page_token(self) -> str:
        return self._signed("page")

    def greeting(self, challenge: str) -> Json:
        """What shows a browser that this is the daemon whose key it has. It gives nothing away."""
        return {"salt": self.salt, "proof": self._signed(f"daemon {challenge}")}

    def publish(self, state: StateFolder) -> Json:
        """Keep the address, and describe it for the user's eyes only."""
        url = f"{self.origin}/#token={self.token}"  # a browser sends a fragment to no server
        redirect = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open pkd</a>\n'
        try:
            _write_private(state.file(_KEPT_FILE), orjson.dumps(_Kept(self.port, self.token, self.key)._asdict()))
            _write_private(opener := state.file(_OPENER_FILE), redirect.encode())
        except OSError as error:
            raise StorageFailed.because(error, "The token cannot be kept") from None
        return {"url": url, "mcp_url": self.mcp_url, "token": self.token, "opener": opener.as_uri()}

    def _signed(self, purpose: str) -> str:
        """static/daemon.js signs the same text."""
        return hmac.new(self.key.encode(), f"{purpose} {self.port} {self.salt}".encode(), "sha256").hexdigest()


def _kept(state: StateFolder) -> _Kept:
    with suppress(OSError, ValueError):
        match orjson.loads(state.file(_KEPT_FILE).read_bytes()):
            case {"port": int(port), "token": str(token), **rest} if 0 < port < 1 << 16 and _SECRET.fullmatch(token):
                key = str(rest.get("key"))
                return _Kept(port, token, key if _SECRET.fullmatch(key) else None)
    return _Kept()


def _listen_again(port: int) -> socket.socket:
    try:
        return _listen(port)
    except OSError:
        return _listen(0)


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
