"""The same actors without a daemon, for sandboxes. The lock is taken for each call, so nobody is shut out."""

import os
import socket
import threading
from contextlib import aclosing
from functools import partial
from pathlib import Path

import anyio

from pkd.client.locations import DAEMON_FILE, is_locked, try_lock
from pkd.daemon.core import Core
from pkd.daemon.gateway import Gateway
from pkd.daemon.notices import Notices
from pkd.daemon.onlooker import Onlooker
from pkd.model.errors import DaemonUnreachable
from pkd.model.values import Json
from pkd.store.project import Project
from pkd.tools.call import Call, Caller

_RETRY_SECONDS = 0.01
_PATIENCE_SECONDS = 120


class InProcess:
    """Serves one client's calls, one at a time. Each starts the actors, and sweeps the files first."""

    def __init__(self, project: Project) -> None:
        self.notices = Notices()
        self.project = project
        self._turn = anyio.Lock()

    async def call(self, name: str, arguments: Json, caller: Caller) -> Json:
        async with self._turn:
            if (lock := await self._lock()) is None:
                async with aclosing(Onlooker(self.project, self.notices)) as onlooker:
                    return await Call(onlooker, caller)(name, arguments)
            try:
                async with Core(self.project, self.notices, listen=False).running() as core:
                    try:
                        await core.give_alerts()
                        return await core.call(name, arguments, caller)
                    except Exception as error:
                        failure = error  # raised outside the task group, so that it is not wrapped
                raise failure
            finally:
                os.close(lock)

    async def _lock(self) -> int | None:
        """None where a daemon has it for good; another process like this one soon lets go."""
        with anyio.move_on_after(_PATIENCE_SECONDS):
            while (lock := try_lock(str(self.project.root))) is None:
                if is_locked(str(self.project.state.path / DAEMON_FILE)):
                    return None
                await anyio.sleep(_RETRY_SECONDS)
            return lock
        raise DaemonUnreachable("Another process holds this project and does not let go.")


def serve_in_thread(root: str) -> socket.socket:
    """One end of a connection whose other end is served until it closes."""
    ours, theirs = socket.socketpair()
    project = Project(Path(root))

    async def serve() -> None:
        try:
            await Gateway(InProcess(project)).serve(theirs)
        finally:
            project.close()

    # asyncio's own loop wakes itself by `send`, which Codex's sandbox refuses.
    run = partial(anyio.run, serve, backend_options={"use_uvloop": True})
    threading.Thread(target=run, name="pkd").start()
    return ours
