"""The daemon's actors in the test's own process, with a clock that the test moves."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio
import pytest

import pkd.registry  # noqa: F401
from pkd.daemon.core import Core
from pkd.daemon.notices import Notices
from pkd.model.errors import PkdError
from pkd.model.times import Clock
from pkd.store.project import Project
from pkd.tools.call import Caller


class Time:
    def __init__(self):
        self.moment = datetime(2026, 6, 15, 12, tzinfo=UTC)

    def __call__(self):
        return self.moment

    def start_now(self):
        self.moment = datetime.now(UTC)

    def advance(self, **duration):
        self.moment += timedelta(**duration)


class Running:
    def __init__(self, core):
        self.core, self.root = core, core.project.root

    async def __call__(self, tool, /, **arguments):
        return await self.core.call(tool, arguments, Caller("tester"))

    async def refused(self, tool, /, **arguments):
        with pytest.raises(PkdError) as caught:
            await self(tool, **arguments)
        assert caught.value.remedy
        return caught.value

    async def rows(self, tool, /, **arguments):
        """Every page."""
        page = await self(tool, **arguments)
        more = await self.rows(tool, **arguments | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return page["result"] + more

    async def ids(self, tool, /, **arguments):
        return [row["id"] for row in await self.rows(tool, **arguments)]

    async def add(self, title="Some work", **fields):
        return (await self("create_workitem", title=title, **fields))["id"]

    async def finish(self, item):
        for state in ("in-progress", "review", "done"):
            await self("transition_workitem", id=item, to_state=state)

    async def file(self, entity_id):
        return self.root / (await self("get_entity", id=entity_id))["path"]

    async def settle(self):
        """A barrier: earlier edits are indexed, judged and announced."""
        await self.core.sweep()
        await self.core.give_alerts()

    async def drift(self):
        await self.settle()
        return {row["id"] or row["path"]: row["change"] for row in await self.rows("list_drift")}

    @property
    def alerts(self):
        return [notice for notice in self.core.notices.since(0) if notice["type"] == "drift"]

    async def until(self, condition):
        """Wait, without sweeping, for the watcher to hear of something that makes the coroutine true."""
        with anyio.fail_after(20):
            while True:
                changed = anyio.Event()
                with self.core.notices.listening(lambda notice, changed=changed: changed.set()):
                    if await condition():
                        return
                    with anyio.move_on_after(0.5):
                        await changed.wait()


@asynccontextmanager
async def running(root, time=None, disk=None, parsed=None, **options):
    """`parsed` is a list that gets the path of each file that is parsed."""
    project = Project(root, clock=Clock(time) if time else None, disk=disk)
    if parsed is not None:
        parse = project.parse
        project.parse = lambda path, content: parsed.append(path) or parse(path, content)
    try:
        async with Core(project, Notices(), **options).running() as core:
            await core.catch_up()
            yield Running(core)
    finally:
        project.close()
