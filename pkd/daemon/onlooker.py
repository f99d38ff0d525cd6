"""Reading a project whose daemon cannot be reached, from the index that this daemon keeps current."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import anyio
from anyio import to_thread

from pkd.branches.survey import Survey
from pkd.daemon.notices import Notices
from pkd.drift.verdicts import Docket, Verdicts
from pkd.index.database import Database
from pkd.model.errors import DaemonUnreachable, PkdError
from pkd.model.values import Json
from pkd.rules.elsewhere import NOWHERE, Elsewhere
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store.git_process import GitRefused
from pkd.store.journal import first_commit
from pkd.store.project import Project
from pkd.tools.call import Progress, Result, no_progress

CANNOT_WRITE = "A daemon that cannot be reached from here holds this project, so nothing was written."

_RETRY_SECONDS = 0.01
_CHECKPOINT_SECONDS = 6


class Onlooker:
    """A Runtime that only takes snapshots, for one call."""

    def __init__(self, project: Project, notices: Notices) -> None:
        self.project, self._notices = project, notices
        self._database, self._verdicts = Database(project.state), Verdicts(project)
        self._elsewhere = NOWHERE

    async def aclose(self) -> None:
        await self._database.close()
        self._database.memory.close()

    async def catch_up(self, *, in_a_hurry: bool = False, keeps_asking: bool = False) -> None:
        self.project.reload()
        await self._until_checkpoint()
        self._verdicts, _ = await self.read(lambda view: self._verdicts.reviewed(view.index, Docket(everything=True)))
        if git := self.project.git:
            survey = Survey(self.project, git)
            try:
                self._elsewhere = (await self.read(lambda view: survey.look(view.index))).elsewhere
            except GitRefused as error:
                self._elsewhere = Elsewhere(problem=error.message)

    async def sweep(self, progress: Progress = no_progress, *, rebuild: bool = False) -> None:
        if rebuild:
            raise DaemonUnreachable("A daemon that cannot be reached from here holds the index.")
        await self.catch_up()

    def working_long(self) -> AbstractContextManager[None]:
        return nullcontext()

    async def read(self, job: Callable[[View], Result], *, slow: bool = False) -> Result:
        def run() -> Result:
            with self._database.snapshot() as index:
                return job(View(self.project, index, self._verdicts, self._elsewhere))

        try:
            return await to_thread.run_sync(run)
        except sqlite3.Error as error:
            raise DaemonUnreachable(f"A daemon holds this project, and its index cannot be read: {error}.") from error

    async def write(
        self, job: Callable[[Transaction], Json], actor: str, *, slow: bool = False, progress: Progress = no_progress
    ) -> Json:
        raise DaemonUnreachable(CANNOT_WRITE)

    async def consult_remote(self, *, tidy: bool) -> PkdError | None:
        return DaemonUnreachable("Only the daemon asks the remote.") if self._elsewhere.remote else None

    async def remember(self, key: str, value: str) -> None:
        """Memos only spare repeated work, and are the daemon's to keep."""

    def announce(self, notice: Json) -> None:
        self._notices.announce(notice)

    def health(self) -> Json:
        where = {"pid": os.getpid(), "root": str(self.project.root), "runtime": "in-process", "endpoint": None}
        return {"ok": not self.project.settings_error, **where, "actors": {}}

    async def _until_checkpoint(self) -> None:
        """The daemon commits its latest rows just before it empties its journal."""
        at_first = first_commit(self.project)
        with anyio.move_on_after(_CHECKPOINT_SECONDS):
            while at_first and first_commit(self.project) == at_first:
                await anyio.sleep(_RETRY_SECONDS)
