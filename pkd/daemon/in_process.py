"""The same actors without a daemon, for sandboxes. The lock is taken for each call, so nobody is shut out."""

import os
import socket
import threading
from contextlib import aclosing, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from pkd.client.client import Client
from pkd.client.connection import Connection
from pkd.client.locations import DAEMON_FILE, daemon_card, is_locked, try_lock
from pkd.client.pipes import Pipes, dial_by_pipes
from pkd.daemon.core import Core
from pkd.daemon.gateway import Gateway
from pkd.daemon.notices import Notices
from pkd.daemon.onlooker import CANNOT_WRITE, Onlooker
from pkd.model.errors import DaemonUnreachable, ReadOnly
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
        root, state = str(self.project.root), self.project.state.path
        async with self._turn:
            if (lock := await self._lock(root)) is not None:
                return await self._call_under(lock, name, arguments, caller)
            if pipes := await to_thread.run_sync(dial_by_pipes, root):  # a daemon has started since we did
                return await to_thread.run_sync(_forward, pipes, name, arguments, caller)
            if is_locked(str(state / DAEMON_FILE)):
                async with aclosing(Onlooker(self.project, self.notices)) as onlooker:
                    return await Call(onlooker, caller)(name, arguments)
            if state.is_relative_to(root):
                raise DaemonUnreachable("The daemon stopped just now, so nothing was done.", "Try again.")
            return await self._read_by_own_index(name, arguments, caller)

    async def _read_by_own_index(self, name: str, arguments: Json, caller: Caller) -> Json:
        """Where the daemon's `.pkd/` cannot be written, this process has a state folder elsewhere."""
        lock = await self._lock(str(self.project.state.path))
        assert lock is not None
        try:
            return await self._call_under(lock, name, arguments, replace(caller, read_only=True))
        except ReadOnly:
            raise DaemonUnreachable(CANNOT_WRITE) from None

    async def _call_under(self, lock: int, name: str, arguments: Json, caller: Caller) -> Json:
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

    async def _lock(self, folder: str) -> int | None:
        """None where a daemon has it for good; another process like this one soon lets go."""
        with anyio.move_on_after(_PATIENCE_SECONDS):
            while (lock := try_lock(folder)) is None:
                if daemon_card(folder) or is_locked(str(self.project.state.path / DAEMON_FILE)):
                    return None
                await anyio.sleep(_RETRY_SECONDS)
            return lock
        raise DaemonUnreachable("Another process holds this project and does not let go.")


def _forward(pipes: Pipes, name: str, arguments: Json, caller: Caller) -> Json:
    options = {"actor": caller.actor, "read_only": caller.read_only, "conversation": caller.conversation}
    with closing(Client(Connection(pipes, {**options, "is_command": True}))) as daemon:
        return daemon.call(name, arguments)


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
