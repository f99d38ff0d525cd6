"""HTTP is off, and none of its libraries is loaded, until someone asks for it."""

from typing import TYPE_CHECKING

import anyio

from pkd.daemon.actor import log
from pkd.daemon.sdk import load_sdk
from pkd.model.errors import InvalidArgument, PkdError
from pkd.model.values import Json
from pkd.web.address import Address

if TYPE_CHECKING:  # the daemon starts on its first index before it imports the MCP SDK
    from pkd.daemon.worktree import Worktree


class HttpSwitch:
    def __init__(self, port: int | None, actor: str | None) -> None:
        """With a `port`, HTTP is on from the start. 0 stands for any."""
        self._first_port, self._actor = port, actor
        self._address: Address | None = None
        self.failure: PkdError | None = None

    async def run(self, worktree: "Worktree") -> None:
        """A companion of the worktree."""
        self._state, self._turned_on = worktree.project.state, anyio.Event()
        worktree.gateway.open_http = self._turn_on
        try:
            if self._first_port is not None:
                self._turn_on(self._first_port, self._actor)
        except PkdError as error:
            self.failure = error
            worktree.stop(error.message)
        await self._turned_on.wait()

        await load_sdk()
        from pkd.web.server import serve

        assert self._address
        await serve(worktree, self._address, lambda: self._actor or "web")

    def _turn_on(self, port: int, actor: str | None) -> Json:
        """The page acts in the name of whoever asked last."""
        if self._address is None:
            self._address = Address.take(self._state, port)
            log.info("HTTP is on, with MCP at %s", self._address.mcp_url)
            self._turned_on.set()
        elif port and port != self._address.port:
            raise InvalidArgument(f"HTTP is already on port {self._address.port}.", "Use it, or run `pkd stop` first.")
        self._actor = actor
        return self._address.publish(self._state)
