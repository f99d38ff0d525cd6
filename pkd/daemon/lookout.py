"""The lookout: knows what the other trees hold, and gives the turns in which work is started."""

import fcntl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
from anyio import to_thread

from pkd.branches import remote, tidying
from pkd.branches.remote import Remote, RemoteUnreachable
from pkd.branches.survey import Look, Survey
from pkd.branches.telling import Telling
from pkd.daemon.actor import Actor, log
from pkd.daemon.indexer import Indexer
from pkd.daemon.notices import Notices
from pkd.model.errors import PkdError, StorageFailed
from pkd.model.values import Json
from pkd.rules.elsewhere import NOWHERE
from pkd.rules.turns import RemoteClaimsNeeded, Turn
from pkd.rules.view import View
from pkd.store.disk import opened
from pkd.store.git import Git
from pkd.store.project import Project

_FRESH_SECONDS = 0.04  # for which one check serves
_BUSY_SHARE = 1 / 3  # of the time, at most, goes on looking while other trees keep changing
_LOCK_RETRY_SECONDS = 0.002
_LOCK_SECONDS = 120
_ROUNDS = 25  # of losing a claim to another machine, and trying for the next


class Lookout(Actor):
    """Watches nothing: a call checks a few timestamps, and waits for a new look only if one has changed."""

    def __init__(
        self, project: Project, indexer: Indexer, notices: Notices, until_indexed: Callable[[], Awaitable[None]]
    ) -> None:
        self._project, self._indexer, self._notices, self._until_indexed = project, indexer, notices, until_indexed
        self._survey: Survey | None = None
        self._look: Look | None = None
        self._looking, self._turn = anyio.Lock(fast_acquire=True), anyio.Lock(fast_acquire=True)
        self._edits_seen = -1
        self._looked_at = self._good_until = 0.0
        self._telling = Telling()

    def status(self) -> Json:
        elsewhere = self._indexer.elsewhere
        return super().status() | {"entities": len(elsewhere.tidings), "skipped": sum(elsewhere.skipped.values())}

    async def run(self) -> None:
        """Only for clients that listen."""
        while True:
            await self._notices.until_listened_to()
            with suppress(PkdError):  # the next call reports it
                await self._until_indexed()
                await self.catch_up()
            await anyio.sleep(_FRESH_SECONDS)

    async def catch_up(self, *, fully: bool = False) -> None:
        """Return once all is known that happened elsewhere until a moment ago; with `fully`, until now."""
        if not fully and time.monotonic() < self._good_until and not self._has_own_news():
            return
        asked_at = time.monotonic()
        async with self._looking:
            if self._looked_at < asked_at or self._has_own_news():
                await self._check()

    async def in_turn(self, write: Callable[[Turn], Awaitable[Json]]) -> Json:
        """Run a write that starts or releases work, as often as it takes to win the claims that it needs."""
        if not (git := self._project.git):
            return await write(Turn())
        async with self._taking_turn(git):
            unreachable, turn = await self._fetch(git), Turn()
            try:
                for _ in range(_ROUNDS):
                    try:
                        return await write(turn)
                    except RemoteClaimsNeeded as needed:
                        if unreachable:
                            raise unreachable from None
                        await self._take(git, needed.holders, turn)
                raise RemoteUnreachable("Other machines keep taking the work first.", "Try again.")
            finally:
                if not unreachable:
                    await self._tidy(git)

    async def consult_remote(self, *, tidy: bool) -> RemoteUnreachable | None:
        """Learn of other machines' claims, if a remote arbitrates. Returns what prevents that."""
        if not (self._indexer.elsewhere.remote and (git := self._project.git)):
            return None
        async with self._taking_turn(git):
            unreachable = await self._fetch(git)
            if tidy and not unreachable:
                await self._tidy(git)
            return unreachable

    def _has_own_news(self) -> bool:
        return self._edits_seen != self._indexer.outside_edits

    async def _check(self) -> None:
        started, git, look = time.monotonic(), self._project.git, self._look
        if git is None:
            self._survey, self._look, self._indexer.elsewhere = None, None, NOWHERE
            self._edits_seen = self._indexer.outside_edits
        elif look is None or self._is_outdated(look, git):
            await self._look_again(git)
        self._looked_at, ended = started, time.monotonic()
        rest = 0 if look is None else min((ended - started) * (1 / _BUSY_SHARE - 1), 1)
        self._good_until = max(started + _FRESH_SECONDS, ended + rest)

    def _is_outdated(self, look: Look, git: Git) -> bool:
        survey = self._survey
        if not (survey and survey.suits(git)):
            self._survey = None
            return True
        if self._has_own_news() and survey.depends_on_files_here:
            return True
        self._edits_seen = self._indexer.outside_edits
        return look.stamps.have_changed()

    async def _look_again(self, git: Git) -> None:
        await self._until_indexed()  # what a checkout here took away may be elsewhere now
        survey = self._survey or Survey(self._project, git)
        after_edits, edits, before = self._has_own_news(), self._indexer.outside_edits, self._indexer.elsewhere
        self._survey = self._look = None  # a look that fails leaves nothing to build on
        with anyio.CancelScope(shield=True):
            look = await self._indexer.read(lambda view: survey.look(view.index, after_edits=after_edits), slow=True)
        self._survey, self._look, self._edits_seen = survey, look, edits
        self._indexer.elsewhere = look.elsewhere
        for notice in await self._indexer.read(self._telling.losses):
            log.info("%s", notice["message"])
            self._notices.announce(notice)
        if self._notices.has_listeners and (change := self._telling.change(before, look.elsewhere)):
            self._notices.publish(change)

    @asynccontextmanager
    async def _taking_turn(self, git: Git) -> AsyncIterator[None]:
        """The lock is on a folder that every worktree shares, and that need not be writable."""
        async with self._turn:
            with opened(str(git.common_folder / "refs")) as folder:
                deadline = time.monotonic() + _LOCK_SECONDS
                while not _try_lock(folder):
                    if time.monotonic() > deadline:
                        raise StorageFailed("Another worktree is claiming work, and does not finish.", "Try again.")
                    await anyio.sleep(_LOCK_RETRY_SECONDS)
                with anyio.CancelScope(shield=True):  # a write goes on without its caller, and so must its turn
                    await self.catch_up(fully=True)
                    yield

    def _remote(self, git: Git) -> Remote | None:
        name = self._indexer.elsewhere.remote
        return Remote(git, name) if name else None

    async def _fetch(self, git: Git) -> RemoteUnreachable | None:
        if arbiter := self._remote(git):
            try:
                await to_thread.run_sync(arbiter.fetch)
            except RemoteUnreachable as error:
                return error
            await self.catch_up(fully=True)
        return None

    async def _take(self, git: Git, holders: Mapping[str, str], turn: Turn) -> None:
        """Fetches afterwards either way: to see who won, or that the work was merged and its ref tidied meanwhile."""
        arbiter, seen = self._remote(git), self._commits_of(holders)
        assert arbiter
        refusal, branch = None, self._indexer.elsewhere.here.branch
        try:
            await to_thread.run_sync(arbiter.take, holders, branch, self._project.clock.now(), seen)
            turn.granted.update(holders)
        except RemoteUnreachable as error:
            refusal = error
        if unreachable := await self._fetch(git):
            raise unreachable
        if refusal and self._commits_of(holders) == seen and not self._indexer.elsewhere.tidings.keys() & holders:
            raise refusal

    def _commits_of(self, ids: Mapping[str, str]) -> dict[str, str]:
        claims = self._indexer.elsewhere.remote_claims
        return {each: claims[each].commit for each in ids if each in claims}

    async def _tidy(self, git: Git) -> None:
        if (arbiter := self._remote(git)) and self._look:
            try:
                await self._indexer.read(partial(_tidy, git, arbiter, self._look.remote_trunk), slow=True)
                await self.catch_up(fully=True)
            except PkdError as error:
                log.info("Claims that are over stay on the remote until the next try: %s", error)


def _tidy(git: Git, arbiter: Remote, trunk: str | None, view: View) -> None:
    if over := {claim.id: claim.commit for claim in tidying.claims_over(view, trunk)}:
        arbiter.give_up(over)
    standing = view.elsewhere.remote_claims.keys() - over.keys()
    arbiter.forget_own(remote.own_ids(git) - standing)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
