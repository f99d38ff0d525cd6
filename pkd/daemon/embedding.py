"""Keeping the embedder told of new rows, so that their vectors are ready before anyone asks."""

import sqlite3
from contextlib import suppress

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.core import Core
from pkd.index.embeddable import mark_of
from pkd.search.meaning import meaning_of

_LOOK_SECONDS = 1  # a question looks for itself, so this only spares it the wait


class Embedding(Actor):
    def __init__(self, core: Core) -> None:
        self._core, self._meaning = core, meaning_of(core.project)
        self._logged: str | None = None

    async def run(self) -> None:
        try:
            while True:
                await anyio.sleep(_LOOK_SECONDS)
                if self._meaning.embedder.installation and self._core.is_indexed:
                    await self._keep_up()
        finally:
            with anyio.move_on_after(_LOOK_SECONDS, shield=True):
                await to_thread.run_sync(self._meaning.leave, abandon_on_cancel=True)

    async def _keep_up(self) -> None:
        with suppress(sqlite3.Error):  # the next call has the index mended
            mark = await self._core.read(lambda view: mark_of(view.index))
            if self._meaning.is_behind(mark):
                await to_thread.run_sync(self._meaning.keep_up, mark, abandon_on_cancel=True)
        if (problem := self._meaning.embedder.status()["problem"]) and problem != self._logged:
            log.warning("Search is by words alone: %s", problem)
        self._logged = problem
