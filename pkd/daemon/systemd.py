"""Telling systemd that the daemon is ready, is still well, and is stopping: the sd_notify protocol."""

import os
import socket
from dataclasses import dataclass
from typing import Self

import anyio

from pkd.daemon.actor import log
from pkd.daemon.worktree import Worktree

_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
_FEEDS_A_PERIOD = 4  # so that one restart of an actor, or one slow moment, is survived


@dataclass(frozen=True)
class ServiceManager:
    address: str
    watchdog_seconds: float | None = None

    @classmethod
    def from_environment(cls) -> Self | None:
        """The variables are taken away, so that no child process speaks for the daemon."""
        address, period, pid = (os.environ.pop(name, "") for name in _VARIABLES)
        if not address.startswith(("/", "@")):
            return None
        is_watched = period.isdecimal() and pid in ("", str(os.getpid()))
        return cls("\0" + address[1:] if address[0] == "@" else address, int(period) / 1e6 if is_watched else None)

    async def keep_informed(self, worktree: Worktree) -> None:
        """Runs on the event loop, so the watchdog goes hungry when that hangs, as when an actor keeps failing."""
        self._send("READY=1")  # calls are taken from now on, and wait for the first index
        try:
            while self.watchdog_seconds:
                # Bad settings do not count: a restart would not mend them.
                failing = [actor.name for actor in worktree.core.actors if actor.state == "restarting"]
                self._send(f"STATUS=Restarting the {', '.join(failing)}" if failing else "WATCHDOG=1\nSTATUS=Serving")
                await anyio.sleep(self.watchdog_seconds / _FEEDS_A_PERIOD)
            await anyio.sleep_forever()
        finally:
            self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self.address)
        except OSError as error:
            log.warning("systemd cannot be told %s: %s", message.partition("=")[0], error)
