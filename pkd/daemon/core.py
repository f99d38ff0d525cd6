"""The actors of one project, wired together: what the tools run on."""

import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Self

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.alerts import Alerts
from pkd.daemon.indexer import Indexer
from pkd.daemon.notices import Notices
from pkd.daemon.watcher import Watcher
from pkd.daemon.writer import Writer
from pkd.drift.ledger import Ledger
from pkd.index.database import Database, is_damage
from pkd.model.errors import StorageFailed
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store.journal import Journal, current_boot
from pkd.store.project import Project
from pkd.tools.call import Call, Progress, Result, no_progress


class Core:
    """The caller holds the project's lock for as long as this runs."""

    def __init__(
        self,
        project: Project,
        notices: Notices,
        *,
        listen: bool = True,
        boot: str | None = None,
        builder: int | None = None,
    ) -> None:
        self.project, self.notices = project, notices
        self.endpoint: str | None = None
        self.database, self.ledger = Database(project.state), Ledger(project)
        self._journal = Journal(project.disk, project.state, boot or current_boot())
        self._indexer = Indexer(project, self.database, self.ledger, notices, builder)
        self._alerts = Alerts(project, self.database, self.ledger, self._indexer, notices)
        self._writer = Writer(project, self._journal, self.database, self.ledger, self._indexer)
        self._watcher = Watcher(project, self.database, self.ledger, self._indexer, self._alerts, listen=listen)
        self.actors: list[Actor] = [self._indexer, self._watcher, self._writer]

    @asynccontextmanager
    async def running(self, others: Sequence[Actor] = ()) -> AsyncIterator[Self]:
        """Files first, then the index, then whoever brings calls. Accepted writes finish before it ends."""
        self._recover()
        self.actors += others
        try:
            async with anyio.create_task_group() as tasks:
                for actor in self.actors:
                    tasks.start_soon(actor.supervise)
                try:
                    yield self
                finally:
                    self._writer.close()
                    tasks.cancel_scope.cancel()
        finally:
            self._journal.close()
            await self.database.close()

    async def call(
        self, name: str, arguments: Json, actor: str, read_only: bool = False, progress: Progress = no_progress
    ) -> Json:
        call = Call(self, actor, read_only, progress)
        try:
            return await call(name, arguments)
        except sqlite3.Error as error:
            if not (is_damage(error) or self.database.is_lost()):
                raise StorageFailed(f"The index cannot be used: {error}.") from error
            self._watcher.reopen_index(discard=is_damage(error))
        # An index error ends a write before its commit, so it is safe to repeat.
        return await call(name, arguments)

    async def catch_up(self) -> None:
        await self._watcher.catch_up()

    async def sweep(self, progress: Progress = no_progress, *, rebuild: bool = False) -> None:
        await self._watcher.sweep(progress, rebuild=rebuild)
        async with self._indexer.lock:
            if self.ledger.is_behind:
                await self._indexer.judge()

    async def give_alerts(self) -> None:
        """Without waiting for edits to settle."""
        await self.catch_up()
        if not (self.project.git and self.project.git.is_busy()):
            await self._alerts.give()

    async def read(self, job: Callable[[View], Result], *, slow: bool = False) -> Result:
        def run() -> Result:
            with self.database.snapshot() as index:
                return job(View(self.project, index, self.ledger.verdicts))

        return await to_thread.run_sync(run) if slow else run()

    async def write(self, job: Callable[[Transaction], Json], actor: str, *, slow: bool = False) -> Json:
        return await self._writer.submit(job, actor, slow=slow)

    async def remember(self, key: str, value: str) -> None:
        with suppress(sqlite3.Error):  # memos only spare repeated work
            await self.database.remember({key: value})

    def announce(self, notice: Json) -> None:
        log.info("%s", notice["message"])
        self.notices.announce(notice)

    def health(self) -> Json:
        actors = {actor.name: actor.status() for actor in self.actors}
        return {
            "ok": all(actor["state"] != "restarting" for actor in actors.values()) and not self.project.settings_error,
            "pid": os.getpid(),
            "root": str(self.project.root),
            "runtime": "daemon" if self.endpoint else "in-process",
            "endpoint": self.endpoint,
            "actors": actors,
        }

    def _recover(self) -> None:
        try:
            for kept in self._journal.recover():
                message = f"A file was edited while pkd was writing it. The edit stands; pkd's version is in {kept}."
                self.announce({"type": "recovery", "message": message, "path": kept})
        except OSError as error:
            log.error("An interrupted write cannot be finished yet; the next write tries again: %s", error)
