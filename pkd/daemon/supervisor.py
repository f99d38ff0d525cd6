"""A daemon's life: from holding the lock and the socket to letting them go."""

import fcntl
import os
import signal
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
import orjson

from pkd import __version__
from pkd.client.locations import DAEMON_FILE, project_key
from pkd.client.ownership import Ownership
from pkd.daemon.actor import log
from pkd.daemon.archiver import Archiver
from pkd.daemon.core import Core
from pkd.daemon.gateway import Gateway
from pkd.daemon.notices import Notices
from pkd.daemon.notifier import Notifier
from pkd.store.project import Project

Companion = Callable[["Daemon"], Coroutine[Any, Any, None]]

_CHECK_SECONDS = 1


@dataclass
class Daemon:
    project: Project
    ownership: Ownership
    idle_seconds: float | None = None  # set for a daemon that was started on demand
    notifier: Notifier = field(default_factory=Notifier)
    companions: Sequence[Companion] = ()  # run beside the actors until the daemon stops
    builder: int | None = None  # a child process that is building the first index

    async def run(self) -> None:
        self._stopping = anyio.Event()
        self._card: int | None = None
        self.core = Core(self.project, Notices(), builder=self.builder)
        self.core.endpoint = self.ownership.socket_path
        self.gateway = Gateway(self.core, self.ownership.listener, self._make_way)
        self._show_card()
        log.info("pkd %s serves %s on %s", __version__, self.project.root, self.core.endpoint)
        try:
            async with self.core.running([Archiver(self.core), self.gateway]), anyio.create_task_group() as tasks:
                tasks.start_soon(self.notifier.run, self.core.notices, self.project.root)
                for task in (Daemon._obey_signals, Daemon._check_regularly, *self.companions):
                    tasks.start_soon(task, self)
                await self._stopping.wait()
                self._withdraw()
                await self.gateway.drain()
                tasks.cancel_scope.cancel()
        finally:
            self._withdraw()
            self.project.close()
            self.ownership.release()

    def stop(self, reason: str) -> None:
        log.info("Stopping: %s", reason)
        self._stopping.set()

    def _make_way(self) -> bool:
        if self.idle_seconds is not None:
            self.stop("a newer version is installed")
        return self.idle_seconds is not None

    async def _obey_signals(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                self.stop(signal.Signals(number).name)

    async def _check_regularly(self) -> None:
        root = str(self.project.root)
        key = project_key(root)
        while not self._stopping.is_set():
            if not os.path.isdir(root) or project_key(root) != key:
                self.stop("the project was moved or deleted")
            elif not os.path.exists(self.ownership.socket_path):
                self.gateway.listen_on(self.ownership.bind_again())
            elif self.idle_seconds is not None and self.gateway.idle_seconds > self.idle_seconds:
                self.stop("nobody is connected")
            elif self._card is None or not os.fstat(self._card).st_nlink:
                self._show_card()
            await anyio.sleep(_CHECK_SECONDS)

    def _show_card(self) -> None:
        """Locked while the daemon lives, so that a sandboxed client can tell it from a passing caller."""
        self._hide_card()
        with suppress(OSError):
            self._card = os.open(self.project.state.file(DAEMON_FILE), os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
            os.write(self._card, orjson.dumps({"pid": os.getpid(), "socket": self.ownership.socket_path}))
            fcntl.flock(self._card, fcntl.LOCK_EX)

    def _hide_card(self) -> None:
        if self._card is not None:
            os.close(self._card)
            self._card = None

    def _withdraw(self) -> None:
        self._hide_card()
        Path(self.ownership.socket_path).unlink(missing_ok=True)
