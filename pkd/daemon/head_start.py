"""The first index, built on another core while the daemon is still importing the MCP SDK."""

import asyncio
import gc
import os
from contextlib import suppress

import anyio

from pkd.client.ownership import Ownership
from pkd.index.database import BUILT_WITH, Database
from pkd.index.records import Batch
from pkd.store import layout
from pkd.store.project import Project


def build_in_child(project: Project, ownership: Ownership) -> int | None:
    """The pid of the child, or None where there is an index already. If the child fails, the daemon's own
    sweep does the work and says what is wrong."""
    if Database(project.state).path.exists():
        return None
    if pid := os.fork():
        return pid
    try:
        ownership.listener.close()  # the lock stays, so that no later daemon meets a half-built index
        gc.disable()
        with suppress(Exception):
            anyio.run(_build, project)
    finally:
        os._exit(0)


async def _build(project: Project) -> None:
    """One slice is parsed while SQLite stores the one before."""
    database, daemon = Database(project.state), os.getppid()
    await database.open()
    try:
        await database.execute("PRAGMA synchronous = OFF")  # closing flushes; a cut-off index is found damaged
        paths = [path for listing in layout.scan(project.disk) for path in listing.paths]
        storing, done = None, 0
        while done < len(paths) and os.getppid() == daemon:
            batch = Batch(project, database.numbers)
            done += batch.read_some(paths[done : done + Batch.FILES], {}, force=True)
            await (storing or asyncio.sleep(0))
            storing = asyncio.create_task(database.apply(batch))
            await asyncio.sleep(0)
        await (storing or asyncio.sleep(0))
        await database.execute("PRAGMA synchronous = NORMAL")
        if done == len(paths):
            await database.remember({BUILT_WITH: project.catalog.fingerprint})
    finally:
        await database.close()
