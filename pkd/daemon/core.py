"""The actors of one project, wired together: what the tools run on."""

import os
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Self

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.discretion import Discretion
from pkd.daemon.indexer import Indexer
from pkd.daemon.long_work import LongWork
from pkd.daemon.lookout import Lookout
from pkd.daemon.notices import Notices
from pkd.daemon.plans import Order
from pkd.daemon.start_failures import why_none_starts
from pkd.daemon.turnstile import Turnstile
from pkd.daemon.watcher import Watcher
from pkd.daemon.writer import Writer
from pkd.index.connections import is_damage
from pkd.model.errors import NoProject, PkdError, StorageFailed
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.turns import Turn, TurnNeeded
from pkd.rules.view import View
from pkd.search.meaning import meaning_of
from pkd.store.blocking import hurried
from pkd.store.journal import THIS_BOOT, Journal
from pkd.store.project import Project
from pkd.store.worktrees import Whereabouts
from pkd.tools.call import Call, Caller, Progress, Result, no_progress

_JUDGEMENT_SECONDS = 0.01  # how long a quick read waits for verdicts beside long work


class Core:
    """The caller holds the project's lock for as long as this runs."""

    def __init__(
        self,
        project: Project,
        notices: Notices,
        *,
        listen: bool = True,
        boot: str | None = THIS_BOOT,
        builder: int | None = None,
    ) -> None:
        self.project, self.notices = project, notices
        self.endpoint: str | None = None
        self.whereabouts = Whereabouts(project)
        self._journal = Journal(project, boot)
        self._indexer = Indexer(project, notices, builder)
        self._writer = Writer(self._journal, self._indexer, self.whereabouts.is_gone)
        self._discretion = Discretion(self, self._indexer)
        self._watcher = Watcher(project, self._indexer, notices, self.whereabouts, self._judge, listen=listen)
        self._lookout = Lookout(project, self._indexer, notices, self._watcher.catch_up)
        self._turnstile = Turnstile(project, self._indexer, self._lookout)
        self._long_work = LongWork()
        self.actors: list[Actor] = [self._indexer, self._watcher, self._writer, self._lookout]
        self.project_is_gone, self.state_was_touched = self._watcher.project_is_gone, self._watcher.state_was_touched

    @asynccontextmanager
    async def running(self, others: Sequence[Actor] = ()) -> AsyncIterator[Self]:
        """Files first, then the index, then whoever brings calls; and the end in reverse, with accepted writes done."""
        await self._recover()
        self.actors += others
        try:
            async with anyio.create_task_group() as indexing:
                indexing.start_soon(self._supervise_indexer, indexer_scope := anyio.CancelScope(shield=True))
                try:
                    async with anyio.create_task_group() as tasks:
                        for actor in self.actors[1:]:
                            tasks.start_soon(actor.supervise)
                        try:
                            yield self
                        finally:
                            self._writer.close()
                            tasks.cancel_scope.cancel()
                finally:
                    indexer_scope.cancel()
        finally:
            self._journal.close()
            await self._indexer.close()

    async def call(self, name: str, arguments: Json, caller: Caller) -> Json:
        return await self._on_a_sound_index(partial(Call(self, caller), name, arguments))

    async def look(self, job: Callable[[View], Result]) -> Result:
        """Run `job` as a slow reading tool is run. For a page, all of which must show one moment."""

        async def caught_up() -> Result:
            await self.catch_up()
            if self.project.settings_error:
                raise self.project.settings_error.with_traceback(None)
            return await self.read(job, slow=True)

        return await self._on_a_sound_index(caught_up)

    async def _on_a_sound_index(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        if self.whereabouts.is_gone():
            raise NoProject(
                f"{self.project.root} was moved or deleted.", "Connect again from where the project is now."
            )
        if self._indexer.is_lost():
            self._watcher.reopen_index(discard=False)
        try:
            return await attempt()
        except sqlite3.Error as error:
            if not (is_damage(error) or self._indexer.is_lost()):
                raise StorageFailed.because(error, "The index cannot be used") from error
            self._watcher.reopen_index(discard=is_damage(error))
        # An index error ends a write before its commit, so it is safe to repeat.
        return await attempt()

    async def until_indexed(self) -> None:
        await self._watcher.catch_up()

    async def catch_up(self, *, in_a_hurry: bool = False, keeps_asking: bool = False) -> None:
        await self._watcher.catch_up()
        is_pressed = in_a_hurry and self._long_work.is_under_way
        if is_pressed and keeps_asking:
            self._lookout.nudge()
        else:
            await self._lookout.catch_up(fully=not keeps_asking)
        if (self._indexer.has_unjudged or self._discretion.is_due) and not self._git_is_busy():
            with anyio.move_on_after(_JUDGEMENT_SECONDS if is_pressed else None):
                await self._judge()

    async def sweep(self, progress: Progress = no_progress, *, rebuild: bool = False) -> None:
        with self.working_long():
            await self._watcher.sweep(progress, rebuild=rebuild)
            await self._judge()

    async def give_alerts(self) -> None:
        """Without waiting for edits to settle."""
        await self.catch_up()
        if not self._git_is_busy():
            await self._indexer.give_alerts()

    def working_long(self) -> AbstractContextManager[None]:
        return self._long_work.doing()

    async def read(self, job: Callable[[View], Result], *, slow: bool = False) -> Result:
        if slow or not self._long_work.is_under_way:
            return await self._indexer.read(job, slow=slow)
        with hurried():
            return await self._indexer.read(job)

    async def write(
        self, job: Callable[[Transaction], Json], actor: str, *, slow: bool = False, progress: Progress = no_progress
    ) -> Json:
        async def attempt(turn: Turn | None) -> Json:
            return await self._writer.write(Order(job, actor, turn), slow=slow, progress=progress)

        with suppress(TurnNeeded):
            return await attempt(None)
        return await self._turnstile.in_turn(attempt)

    async def consult_remote(self, *, tidy: bool) -> PkdError | None:
        return await self._turnstile.consult_remote(tidy=tidy)

    async def remember(self, key: str, value: str) -> None:
        with suppress(sqlite3.Error):  # memos only spare repeated work
            await self._indexer.remember({key: value})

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
            "embedder": self._embedder_status(),
        } | present(no_daemon_because=None if self.endpoint else why_none_starts(str(self.project.root)))

    @property
    def is_indexed(self) -> bool:
        """Whether there is an index to read without waiting."""
        return not self._watcher.status()["indexing"] and not self._indexer.is_lost()

    def _embedder_status(self) -> Json:
        meaning = meaning_of(self.project)
        if self.is_indexed and meaning.embedder.installation:
            with suppress(sqlite3.Error), self._indexer.view() as view:
                return meaning.status(view.index)
        return meaning.status(None)

    async def _supervise_indexer(self, scope: anyio.CancelScope) -> None:
        """Under a scope of its own, because the writer needs the indexer until its last write is done."""
        with scope:
            await self._indexer.supervise()

    async def _judge(self) -> None:
        await self._indexer.judge()
        await self._discretion.hide_logs()

    def _git_is_busy(self) -> bool:
        return self.project.git is not None and self.project.git.is_busy()

    async def _recover(self) -> None:
        try:
            for message, kept in await to_thread.run_sync(self._journal.recover):
                self.announce({"type": "recovery", "message": message, "path": kept})
        except OSError as error:
            log.error("An interrupted write cannot be finished yet; the next write tries again: %s", error)
