"""The turns in which work is started: one worktree at a time, and with the remote's consent where one arbitrates."""

import fcntl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from functools import partial

import anyio
from anyio import to_thread

from pkd.branches import tidying
from pkd.branches.remote import Remote, RemoteUnreachable
from pkd.daemon.actor import log
from pkd.daemon.indexer import Indexer
from pkd.daemon.lookout import Lookout
from pkd.model.errors import PkdError, StorageFailed
from pkd.model.values import Json
from pkd.rules.turns import RemoteClaimsNeeded, Turn
from pkd.store.disk import opened
from pkd.store.git import Git
from pkd.store.git_process import GitRefused
from pkd.store.project import Project

_LOCK_RETRY_SECONDS = 0.002
_LOCK_SECONDS = 120
_ROUNDS = 25  # of losing a claim to another machine, and trying for the next


class Turnstile:
    def __init__(self, project: Project, indexer: Indexer, lookout: Lookout) -> None:
        self._project, self._indexer, self._lookout = project, indexer, lookout
        self._queue = anyio.Lock(fast_acquire=True)

    async def in_turn(self, write: Callable[[Turn], Awaitable[Json]]) -> Json:
        """Run a write that starts or releases work, as often as it takes to win the claims that it needs."""
        if not (git := self._project.git):
            return await write(Turn())
        async with self._taking_turn(git) as remote:
            if not remote:
                return await write(Turn())
            unreachable = await self._fetch(remote)
            try:
                return await self._with_claims(write, remote, unreachable)
            finally:
                if not unreachable:
                    await self._tidy(remote)

    async def consult_remote(self, *, tidy: bool) -> RemoteUnreachable | None:
        """Learn of other machines' claims, if a remote arbitrates. Returns what prevents that."""
        if not (self._indexer.elsewhere.remote and (git := self._project.git)):
            return None
        async with self._taking_turn(git) as remote:
            unreachable = await self._fetch(remote) if remote else None
            if remote and tidy and not unreachable:
                await self._tidy(remote)
            return unreachable

    @asynccontextmanager
    async def _taking_turn(self, git: Git) -> AsyncIterator[Remote | None]:
        """The lock is on a folder that every worktree shares, and that need not be writable."""
        async with self._queue:
            with opened(str(git.common_folder / "refs")) as folder:
                await _lock(folder)
                with anyio.CancelScope(shield=True):  # a write goes on without its caller, and so must its turn
                    await self._look()
                    name = self._indexer.elsewhere.remote
                    yield Remote(git, name) if name else None

    async def _look(self) -> None:
        await self._lookout.catch_up(fully=True)
        if problem := self._indexer.elsewhere.problem:
            raise GitRefused(f"Other branches' claims cannot be checked. {problem}")

    async def _with_claims(
        self, write: Callable[[Turn], Awaitable[Json]], remote: Remote, unreachable: RemoteUnreachable | None
    ) -> Json:
        turn, was_refused = Turn(), False
        for _ in range(_ROUNDS):
            try:
                return await write(turn)
            except RemoteClaimsNeeded as needed:
                if unreachable:
                    raise unreachable from None
                refusal = await self._take(remote, needed.holders, turn)
                if refusal and was_refused:  # once may be a rival who has let go again
                    raise refusal from None
                was_refused = refusal is not None
        raise RemoteUnreachable("Other machines keep taking the work first.", "Try again.")

    async def _fetch(self, remote: Remote) -> RemoteUnreachable | None:
        try:
            await to_thread.run_sync(remote.fetch)
        except RemoteUnreachable as error:
            return error
        await self._look()
        return None

    async def _take(self, remote: Remote, holders: Mapping[str, str], turn: Turn) -> RemoteUnreachable | None:
        """Returns a refusal that no rival's claim explains. Fetches afterwards either way: to see who won, or that
        the work was merged and its ref tidied meanwhile."""
        seen, branch, refusal = self._commits_of(holders), self._indexer.elsewhere.here.branch, None
        try:
            await to_thread.run_sync(remote.take, holders, branch, self._project.clock.now(), seen)
            turn.granted.update(holders)
        except RemoteUnreachable as error:
            refusal = error
        if unreachable := await self._fetch(remote):
            raise unreachable
        return refusal if self._commits_of(holders) == seen else None

    def _commits_of(self, ids: Collection[str]) -> dict[str, str]:
        claims = self._indexer.elsewhere.remote_claims
        return {each: claims[each].commit for each in ids if each in claims}

    async def _tidy(self, remote: Remote) -> None:
        try:
            await self._indexer.read(partial(tidying.tidy, remote), slow=True)
            await self._look()
        except PkdError as error:
            log.info("Claims that are over stay on the remote until the next try: %s", error)


async def _lock(descriptor: int) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await anyio.sleep(_LOCK_RETRY_SECONDS)
    raise StorageFailed("Another worktree is claiming work, and does not finish.", "Try again.")
