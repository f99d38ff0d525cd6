"""The first index, built on another core while the daemon is still importing the MCP SDK."""

import asyncio
import gc
import os
import sys
from contextlib import suppress

import anyio

from pkd.client.ownership import Ownership
from pkd.index.database import BUILT_WITH, Database
from pkd.index.records import Batch
from pkd.store import layout
from pkd.store.disk import opened
from pkd.store.project import Project

_UNFINISHED = "unfinished.sqlite"
_GIL_SLICE_SECONDS = 0.0005  # so that SQLite's thread gets its next slice at once


def build_in_child(project: Project, ownership: Ownership) -> int | None:
    """The pid of the child, or None where there is a usable index already. If the child fails, the daemon's own
    sweep does the work and says what is wrong."""
    if Database(project.state).is_usable():
        return None
    if pid := os.fork():
        return pid
    try:
        ownership.listener.close()  # the lock stays, so that no later daemon builds beside this
        gc.disable()
        sys.setswitchinterval(_GIL_SLICE_SECONDS)
        with suppress(Exception):
            anyio.run(_build, project)
    finally:
        os._exit(0)


async def _build(project: Project) -> None:
    """One slice is parsed while SQLite stores the one before."""
    database, daemon = Database(project.state, _UNFINISHED), os.getppid()
    await database.open(discard=True)
    try:
        await database.write_unsafely()
        paths = [path for listing in layout.scan(project.disk) for path in listing.paths]
        storing, done = None, 0
        while done < len(paths) and os.getppid() == daemon:
            batch = Batch(project, database.numbers)
            done += batch.read(paths[done : done + Batch.FILES], {}, force=True)
            await (storing or asyncio.sleep(0))
            storing = asyncio.create_task(database.apply(batch))
            await asyncio.sleep(0)
        await (storing or asyncio.sleep(0))
        await database.remember({BUILT_WITH: project.catalog.fingerprint})
    finally:
        await database.close()
    if done == len(paths):
        with opened(str(database.path)) as descriptor:
            project.disk.flush(descriptor)
        finished = Database(project.state)
        finished.delete()  # a write-ahead log may have outlived its index
        database.path.rename(finished.path)
