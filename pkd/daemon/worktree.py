"""One worktree's time in a daemon: from holding its lock and socket to letting them go."""

import fcntl
import os
import shlex
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import anyio
import orjson

from pkd import __version__
from pkd.client.locations import DAEMON_FILE, FAILURE_FILE
from pkd.client.ownership import Ownership, Terms
from pkd.daemon.actor import log
from pkd.daemon.archiver import Archiver
from pkd.daemon.core import Core
from pkd.daemon.embedding import Embedding
from pkd.daemon.gateway import Gateway
from pkd.daemon.historian import Historian
from pkd.daemon.logs import LogFile
from pkd.daemon.notices import Notices
from pkd.daemon.notifier import Notifier
from pkd.store.project import Project
from pkd.store.state import was_made_here

Companion = Callable[["Worktree"], Coroutine[Any, Any, None]]

_CHECK_SECONDS = 1
_IDLE_SECONDS = 30 * 60


@dataclass(eq=False)
class Worktree:
    """A project folder with its own actors, socket and log. Whoever runs it releases `ownership` afterwards."""

    project: Project
    ownership: Ownership
    idle_seconds: float | None = None  # set where it was opened on demand
    notifier: Notifier = field(default_factory=Notifier)
    companions: Sequence[Companion] = ()  # run beside the actors until it stops
    builder: int | None = None  # a child process that is building the first index

    @classmethod
    def on(
        cls,
        terms: Terms,
        project: Project,
        ownership: Ownership,
        companions: Sequence[Companion],
        builder: int | None = None,
    ) -> Self:
        notifier = Notifier(terms.notify_desktop, tuple(shlex.split(terms.notify_command or ""))).with_user_settings()
        return cls(project, ownership, _IDLE_SECONDS if terms.on_demand else None, notifier, companions, builder)

    def __post_init__(self) -> None:
        self.core = Core(self.project, Notices(), builder=self.builder)
        self.core.endpoint = self.ownership.socket_path
        self.gateway = Gateway(self.core, self.ownership.listener, self)
        self._stopping = anyio.Event()
        self._stopped_because = ""
        self._log = LogFile(self.project.state)
        self._card: int | None = None

    async def run(self) -> None:
        """Until it is stopped, is gone, or has been idle. Accepted writes are finished first."""
        try:
            with self._log.receiving():
                self._show_own_files()
                log.info("pkd %s serves %s on %s", __version__, self.project.root, self.core.endpoint)
                others = [Archiver(self.core), Historian(self.project), self.gateway]
                async with self.core.running(others), anyio.create_task_group() as tasks:
                    tasks.start_soon(self.notifier.run, self.core.notices, self.project.root)
                    tasks.start_soon(Embedding(self.core).supervise)
                    tasks.start_soon(self.gateway.answer_pipes, self.core.state_was_touched)
                    for task in (Worktree._leave_when_gone, Worktree._check_regularly, *self.companions):
                        tasks.start_soon(task, self)
                    await self._stopping.wait()
                    log.info("Stopping: %s", self._stopped_because)
                    await self.gateway.drain()
                    tasks.cancel_scope.cancel()
        finally:
            self._withdraw()
            self.project.close()

    def stop(self, reason: str) -> None:
        if not self._stopping.is_set():
            self._stopped_because = reason
            self._stopping.set()
            self._withdraw()

    def admits(self, *, is_newer: bool) -> bool:
        """Whether a new client is served. One that is not starts a daemon of its own."""
        if self.core.whereabouts.is_gone():
            self.stop("the project was moved or deleted")
        elif is_newer and self.idle_seconds is not None:
            self.stop("a newer version is installed")
        return not self._stopping.is_set()

    async def _leave_when_gone(self) -> None:
        await self.core.project_is_gone.wait()
        self.stop("the project was moved or deleted")

    async def _check_regularly(self) -> None:
        deleted_for = 0
        while self.admits(is_newer=False):
            has_card = self._card is not None and os.fstat(self._card).st_nlink > 0
            deleted_for = 0 if has_card else deleted_for + _CHECK_SECONDS
            if not os.path.exists(self.ownership.socket_path):
                self.gateway.listen_on(self.ownership.bind_again())
            elif self.idle_seconds is not None and self.gateway.idle_seconds > self.idle_seconds:
                self.stop("nobody is connected")
            elif deleted_for > _CHECK_SECONDS and was_made_here(self.project.state.path):
                self._show_own_files()  # a call, or the watcher, has made the folder again
            await anyio.sleep(_CHECK_SECONDS)

    def _show_own_files(self) -> None:
        """The card is locked while the worktree is served, so that a sandboxed client can tell a daemon from a
        passing caller."""
        self._hide_card()
        with suppress(OSError):
            self._log.open()
            self.project.state.file(FAILURE_FILE).unlink(missing_ok=True)
            self._card = os.open(self.project.state.file(DAEMON_FILE), os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
            os.write(
                self._card, orjson.dumps({"pid": os.getpid(), "socket": self.ownership.socket_path, "pipes": True})
            )
            fcntl.flock(self._card, fcntl.LOCK_EX)

    def _hide_card(self) -> None:
        if self._card is not None:
            os.close(self._card)
            self._card = None

    def _withdraw(self) -> None:
        self._hide_card()
        Path(self.ownership.socket_path).unlink(missing_ok=True)
