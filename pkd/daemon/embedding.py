"""Keeping the embedder told of new rows, so that their vectors are ready before anyone asks."""

import sqlite3
from contextlib import suppress

import anyio
from anyio import to_thread

from pkd.daemon.actor import log
from pkd.daemon.core import Core
from pkd.index.embeddable import mark_of
from pkd.model.errors import PkdError
from pkd.search.meaning import meaning_of

_LOOK_SECONDS = 1  # a question looks for itself, so this only spares it the wait


async def keep_embedding(core: Core) -> None:
    meaning, logged = meaning_of(core.project), None
    try:
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            if meaning.embedder.installation is None or not core.is_indexed:
                continue
            with suppress(sqlite3.Error, OSError, PkdError):  # the next call has the index mended
                mark = await core.read(lambda view: mark_of(view.index))
                if meaning.is_behind(mark):
                    await to_thread.run_sync(meaning.keep_up, mark, abandon_on_cancel=True)
            if (problem := meaning.embedder.status()["problem"]) and problem != logged:
                log.warning("Search is by words alone: %s", problem)
            logged = problem
    finally:
        with anyio.move_on_after(_LOOK_SECONDS, shield=True):
            await to_thread.run_sync(meaning.leave, abandon_on_cancel=True)
