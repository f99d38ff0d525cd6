"""The port, the tokens and the page's host.

The last port is taken again where it is free, so that tabs and bookmarks come back. While the daemon is down, anyone
may listen there, be sent a token, and leave a script behind in the browser. So the token is new each time, unless the
user names the port to keep a client's configuration working. And each run serves its page under a host name that
nobody could know before, where the browser keeps it apart from such scripts. Old tabs and bookmarks lead there. They
hold a key, which they never send, and by which the daemon proves itself to them.
"""

import errno
import hmac
import os
import re
import secrets
import socket
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import orjson

from pkd.client import system
from pkd.model.errors import InvalidArgument, StorageFailed
from pkd.model.values import Json
from pkd.store.state import StateFolder

LOOPBACK = "127.0.0.1"
MCP_PATH = "/mcp"
KEY_PATH = "/key"
PAGE_HOST = re.compile(r"pkd-[0-9a-f]{16}\.localhost")  # of any run; static/moving.js has it too

_KEPT_FILE = "http.json"
_OPENER_FILE = "open.html"
_PORTS_TRIED = 10
_NO_IPV6 = (errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT, errno.EADDRNOTAVAIL)
_SECRET = re.compile(r"[0-9a-f]{64}")


def _new_secret() -> str:
    return secrets.token_hex(32)


def _new_page_host() -> str:
    return f"pkd-{secrets.token_hex(8)}.localhost" if system.browsers_know_localhost_names() else LOOPBACK


class _Kept(NamedTuple):
    port: int = 0
    token: str | None = None
    key: str | None = None


@dataclass(frozen=True, repr=False)
class Address:
    listeners: list[socket.socket]
    port: int
    token: str
    key: str
    page_host: str  # public, but not known before this run holds the port
    page_token: str = field(default_factory=_new_secret)

    @classmethod
    def take(cls, state: StateFolder, port: int) -> Self:
        """Listen on `port`; given 0, on the last one or else on any."""
        kept, page_host = _kept(state), _new_page_host()
        try:
            # Without a host of its own, only a new port keeps this run's page apart.
            listeners = _listen(port) if port else _listen_anywhere(0 if page_host == LOOPBACK else kept.port)
        except OSError as error:
            if kept.port == port:
                state.file(_KEPT_FILE).unlink(missing_ok=True)  # its holder may have been sent the token
            problem = f"Port {port} cannot be used: {error.strerror}."
            raise InvalidArgument(problem, "Name another port, or none for a free one.") from None
        taken = listeners[0].getsockname()[1]
        token = kept.token if port == kept.port else None
        key = kept.key if taken == kept.port else None
        return cls(listeners, taken, token or _new_secret(), key or _new_secret(), page_host)

    @property
    def mcp_url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}{MCP_PATH}"

    @property
    def _page(self) -> str:
        return f"{self.page_host}:{self.port}"

    def greeting(self, challenge: str) -> Json:
        """Where the page is, and the proof that the daemon says so. static/daemon.js signs the same text."""
        proof = hmac.new(self.key.encode(), f"{self._page} {challenge}".encode(), "sha256")
        return {"host": self._page, "proof": proof.hexdigest()}

    def for_browser(self) -> Json:
        """What a browser keeps, in exchange for the token in its link."""
        return {"key": self.key, "token": self.page_token, "host": self._page}

    def publish(self, state: StateFolder) -> Json:
        """Keep the address, and describe it for the user's eyes only."""
        url = f"http://{self._page}/#token={self.token}"  # a browser sends a fragment to no server
        redirect = f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open pkd</a>\n'
        try:
            _write_private(state.file(_KEPT_FILE), orjson.dumps(_Kept(self.port, self.token, self.key)._asdict()))
            _write_private(opener := state.file(_OPENER_FILE), redirect.encode())
        except OSError as error:
            raise StorageFailed.because(error, "The token cannot be kept") from None
        return {"url": url, "mcp_url": self.mcp_url, "token": self.token, "opener": opener.as_uri()}


def _kept(state: StateFolder) -> _Kept:
    with suppress(OSError, ValueError):
        match orjson.loads(state.file(_KEPT_FILE).read_bytes()):
            case {"port": int(port), "token": str(token), **rest} if 0 < port < 1 << 16 and _SECRET.fullmatch(token):
                key = str(rest.get("key"))
                return _Kept(port, token, key if _SECRET.fullmatch(key) else None)
    return _Kept()


def _listen_anywhere(preferred: int) -> list[socket.socket]:
    for port in [preferred, *[0] * _PORTS_TRIED]:
        with suppress(OSError):
            return _listen(port)
    return _listen(0)


def _listen(port: int) -> list[socket.socket]:
    """On ::1 too, where there is one: a browser tries it first, so whoever held it would be taken for pkd."""
    with ExitStack() as on_failure:
        listeners = [on_failure.enter_context(_listener(socket.AF_INET, LOOPBACK, port))]
        try:
            listeners.append(_listener(socket.AF_INET6, "::1", listeners[0].getsockname()[1]))
        except OSError as error:
            if error.errno not in _NO_IPV6:
                raise
        on_failure.pop_all()
    return listeners


def _listener(family: socket.AddressFamily, host: str, port: int) -> socket.socket:
    # Without the protocol named, the event loop leaves Nagle's algorithm on, and each reply waits 40 ms.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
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
