"""The lookout: knows what the other trees hold."""

import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from pkd.branches.survey import Look, Survey
from pkd.branches.telling import Telling
from pkd.daemon.actor import Actor, log
from pkd.daemon.indexer import Indexer
from pkd.daemon.notices import Notices
from pkd.model.errors import PkdError
from pkd.model.values import Json
from pkd.rules.elsewhere import NOWHERE, Elsewhere
from pkd.store.git import Git
from pkd.store.git_process import GitRefused
from pkd.store.project import Project

_FRESH_SECONDS = 0.04  # for which one check serves
_BUSY_SHARE = 1 / 3  # of the time, at most, goes on looking while other trees keep changing


class Lookout(Actor):
    """Watches nothing: a call checks a few timestamps, and waits for a new look only if one has changed."""

    def __init__(
        self, project: Project, indexer: Indexer, notices: Notices, until_indexed: Callable[[], Awaitable[None]]
    ) -> None:
        self._project, self._indexer, self._notices, self._until_indexed = project, indexer, notices, until_indexed
        self._survey: Survey | None = None
        self._look: Look | None = None
        self._looking, self._is_nudged = anyio.Lock(fast_acquire=True), anyio.Event()
        self._edits_seen = -1
        self._looked_at = self._good_until = self._last_took = 0.0
        self._telling = Telling()

    def status(self) -> Json:
        elsewhere = self._indexer.elsewhere
        return super().status() | {"entities": len(elsewhere.tidings), "skipped": sum(elsewhere.skipped.values())}

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_looking, self._notices.until_listened_to)
            await self._keep_looking(self._until_nudged)

    def nudge(self) -> None:
        """Catch up soon, for a caller who cannot wait."""
        self._is_nudged.set()

    async def catch_up(self, *, fully: bool = False) -> None:
        """Return once all is known that happened elsewhere until a moment ago; with `fully`, until now."""
        if not fully and time.monotonic() < self._good_until and not self._has_own_news():
            return
        asked_at = time.monotonic()
        async with self._looking:
            if self._looked_at < asked_at or self._has_own_news():
                await self._check()

    async def _keep_looking(self, until_wanted: Callable[[], Awaitable[None]]) -> None:
        while True:
            await until_wanted()
            with suppress(PkdError, sqlite3.Error):  # the next call reports it
                await self._until_indexed()
                await self.catch_up()
            await anyio.sleep(_FRESH_SECONDS)

    async def _until_nudged(self) -> None:
        await self._is_nudged.wait()
        self._is_nudged = anyio.Event()

    def _has_own_news(self) -> bool:
        return self._edits_seen != self._indexer.outside_edits

    async def _check(self) -> None:
        started, git, look = time.monotonic(), self._project.git, self._look
        if git is None:
            self._survey, self._look, self._indexer.elsewhere = None, None, NOWHERE
            self._edits_seen = self._indexer.outside_edits
        elif look is None or self._is_outdated(look, git):
            try:
                await self._look_again(git)
            except GitRefused as error:  # this tree can still be read
                self._indexer.elsewhere, self._edits_seen = (
                    Elsewhere(problem=error.message),
                    self._indexer.outside_edits,
                )
        self._looked_at, ended = started, time.monotonic()
        # One slow check, such as the first or one that a garbage collection met, is no reason to rest.
        usual, self._last_took = min(ended - started, self._last_took), ended - started
        self._good_until = max(started + _FRESH_SECONDS, ended + min(usual * (1 / _BUSY_SHARE - 1), 1))

    def _is_outdated(self, look: Look, git: Git) -> bool:
        survey = self._survey
        if not (survey and survey.suits(git)):
            self._survey = None
            return True
        if self._has_own_news() and survey.depends_on_files_here:
            return True
        self._edits_seen = self._indexer.outside_edits
        return look.stamps.have_changed()

    async def _look_again(self, git: Git) -> None:
        await self._until_indexed()  # what a checkout here took away may be elsewhere now
        survey = self._survey or Survey(self._project, git)
        after_edits, edits, before = self._has_own_news(), self._indexer.outside_edits, self._indexer.elsewhere
        self._survey = self._look = None  # a look that fails leaves nothing to build on
        with anyio.CancelScope(shield=True):
            look = await self._indexer.read(lambda view: survey.look(view.index, after_edits=after_edits), slow=True)
        self._survey, self._look, self._edits_seen = survey, look, edits
        self._indexer.elsewhere = look.elsewhere
        for notice in await self._indexer.read(self._telling.losses):
            log.info("%s", notice["message"])
            self._notices.announce(notice)
        if self._notices.has_listeners and (change := self._telling.change(before, look.elsewhere)):
            self._notices.publish(change)
