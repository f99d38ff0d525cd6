"""The daemon: one process for all the worktrees of a repository that are in use. It ends with the last."""

import json
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from pkd.client.ownership import REFUSED, TAKEN, Ownership, Terms
from pkd.client.repository import Door
from pkd.daemon.actor import log
from pkd.daemon.start_failures import record_failure
from pkd.daemon.worktree import Companion, Worktree
from pkd.index import building
from pkd.store.project import Project

_LONGEST_REQUEST = 1 << 16
_REQUEST_SECONDS = 5


class Daemon:
    """Worktrees share the process and nothing else: one that fails, or is let go, leaves the others as they are."""

    def __init__(
        self,
        first: Worktree,
        door: Door | None,
        new_companion: Callable[[], Companion],
        *,
        ends_with_first: bool = False,
    ) -> None:
        """A service manager expects the process to end when the worktree that it started does."""
        self._first, self._door, self._new_companion, self._ends_with_first = (
            first,
            door,
            new_companion,
            ends_with_first,
        )
        self._held: dict[Ownership, Worktree | None] = {first.ownership: first}  # None until it is open
        self._stopped_because: str | None = None
        self._first_is_indexed, self._is_empty = anyio.Event(), anyio.Event()
        self._first_failed = False

    async def run(self) -> bool:
        """Says whether the first worktree ended well."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._obey_signals)
            tasks.start_soon(self._serve_first)
            tasks.start_soon(self._await_first_index)
            if self._door:
                tasks.start_soon(self._answer_door, self._door.listener, tasks)
            await self._is_empty.wait()
            tasks.cancel_scope.cancel()
        return not self._first_failed

    def stop(self, reason: str) -> None:
        self._stopped_because = reason
        self._shut_door()
        for worktree in filter(None, self._held.values()):
            worktree.stop(reason)

    async def _serve_first(self) -> None:
        with self._holding(self._first.ownership):
            await self._first.run()
        self._first_is_indexed.set()
        if self._ends_with_first:
            self.stop("the service has stopped")

    async def _serve_another(self, ownership: Ownership, terms: Terms) -> None:
        with self._holding(ownership):
            project = await to_thread.run_sync(Project, Path(ownership.root))
            if not (project.state.path / building.FILE).exists():
                await self._first_is_indexed.wait()  # so that it can start from that index
            worktree = self._held[ownership] = Worktree.on(terms, project, ownership, [self._new_companion()])
            if self._stopped_because:
                worktree.stop(self._stopped_because)
            await worktree.run()

    @contextmanager
    def _holding(self, ownership: Ownership) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.exception("%s cannot be served", ownership.root)
            record_failure(ownership.root, error)
            self._first_failed |= ownership is self._first.ownership
        finally:
            self._let_go(ownership)

    def _let_go(self, ownership: Ownership) -> None:
        """The door is shut before the last lock is free, so the next client starts a fresh daemon."""
        del self._held[ownership]
        if not self._held:
            self._shut_door()
            self._is_empty.set()
        ownership.release()

    def _shut_door(self) -> None:
        if door := self._door:
            self._door = None
            anyio.notify_closing(door.listener)
            door.shut()

    async def _await_first_index(self) -> None:
        with suppress(Exception):  # its own callers are told
            await self._first.core.until_indexed()
        self._first_is_indexed.set()

    async def _obey_signals(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                self.stop(signal.Signals(number).name)

    async def _answer_door(self, listener: socket.socket, tasks: TaskGroup) -> None:
        listener.setblocking(False)
        while self._door:
            with suppress(BlockingIOError, ConnectionError, anyio.ClosedResourceError):
                await anyio.wait_readable(listener)
                if self._door:
                    tasks.start_soon(self._take_worktree, listener.accept()[0], tasks)

    async def _take_worktree(self, caller: socket.socket, tasks: TaskGroup) -> None:
        with caller, suppress(OSError), anyio.move_on_after(_REQUEST_SECONDS):
            await anyio.wait_readable(caller)
            request, descriptors, _, _ = socket.recv_fds(caller, _LONGEST_REQUEST, 2)
            if not request:
                return  # it only asked whether anyone is here
            root, terms = json.loads(request)
            ownership = Ownership.inherit(root, *descriptors)
            if not self._door:
                ownership.release()
            elif _can_be_served_from_here(ownership):
                self._held[ownership] = None
                tasks.start_soon(self._serve_another, ownership, Terms(**terms))
                caller.send(TAKEN)
            else:
                ownership.release()
                caller.send(REFUSED)


def _can_be_served_from_here(ownership: Ownership) -> bool:
    """In a sandbox or a container, the same path may be read-only, or another folder."""
    with suppress(OSError):
        is_same = os.path.samestat(os.stat(ownership.root), os.fstat(ownership.lock))
        return is_same and os.access(ownership.root, os.W_OK)
    return False
