"""The watcher: hears of outside edits, has them indexed and judged, and is the barrier that calls wait at.

Events are only hints. A named file is read, a named folder is scanned, and everything is swept on a timer.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio import to_thread

from pkd.client import system
from pkd.client.locations import STATE_FOLDER
from pkd.daemon.actor import Actor, log
from pkd.daemon.file_events import EventsLost, FileEvents
from pkd.daemon.indexer import Indexer
from pkd.daemon.mailbox import answer, refuse
from pkd.daemon.notices import Notices
from pkd.daemon.settling import Settling
from pkd.index.connections import is_damage
from pkd.model.errors import PkdError, StorageFailed
from pkd.model.values import Json
from pkd.store import layout
from pkd.store.project import Project
from pkd.store.worktrees import Whereabouts
from pkd.tools.call import Progress, no_progress

_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.025, 0.1
_LIVELY_SECONDS = 5  # after an event, more are likely
_FLOOD = 2000  # events; past that, one sweep is the surer way
_CHECK_SECONDS = 1
_SAVE_SECONDS = 0.03  # an editor may empty or remove a file just before it writes it
_SWEEP_SECONDS, _BLIND_SWEEP_SECONDS = 60, 2
_SWEEP_SHARE = 1 / 400  # of the time, at most, while events arrive


@dataclass
class _Work:
    since: float = 0  # the index was right until then
    paths: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    reload: bool = False
    reopen: bool = False
    discard: bool = False

    def __bool__(self) -> bool:
        return bool(self.paths or self.folders or self.reload or self.reopen)

    def include(self, other: "_Work") -> None:
        self.since = min(self.since, other.since) if self else other.since
        self.paths |= other.paths
        self.folders |= other.folders
        self.reload |= other.reload
        self.reopen |= other.reopen
        self.discard |= other.discard


class Watcher(Actor):
    """Owns the watches. It changes neither files nor rows: it tells the indexer what to read, and when to judge and
    alert. It makes no file in a project whose `.pkd/` has just been deleted, since the rest may be about to go."""

    def __init__(
        self,
        project: Project,
        indexer: Indexer,
        notices: Notices,
        whereabouts: Whereabouts,
        judge: Callable[[], Awaitable[None]],
        *,
        listen: bool,
    ) -> None:
        """Without `listen` it watches nothing, and only sweeps when it is asked."""
        self._project, self._indexer, self._notices, self._whereabouts = project, indexer, notices, whereabouts
        self._judge, self._listen = judge, listen
        self._events: FileEvents | None = None
        self._folders: set[str] = set()
        self._blind_because: str | None = None
        self._work = _Work(indexer.last_written(), reopen=True)
        self._waiters: list[asyncio.Future[None]] = []
        self._wake, self._has_news = asyncio.Event(), asyncio.Event()
        self._settling = Settling()
        self._working = False
        self._heard_a_burst = False  # of events that are not exact, so that some may be missing
        self._quiet_at = self._swept_at = self._heard_at = time.time()
        self._git_named_at = 0.0
        self.project_is_gone = anyio.Event()
        self.state_was_touched = asyncio.Event()  # as by a client that has made pipes there

    def status(self) -> Json:
        facts = {"folders": len(self._folders), "indexing": self._has_work(), "blind": self._blind_because}
        return super().status() | facts

    async def catch_up(self) -> None:
        """Return once every edit that the system has reported is indexed."""
        self._hear()
        if self._blind_because:
            self._work.include(_Work(self._swept_at, folders={layout.CONTEXT}, reload=True))
        if self._has_work():
            self._waiters.append(waiter := asyncio.Future[None]())
            self._wake.set()
            await waiter

    async def sweep(self, progress: Progress = no_progress, *, rebuild: bool = False) -> None:
        """Compare every file with the index, beside other work."""
        since, self._swept_at = self._swept_at, time.time()
        self._work.include(_Work(since, reload=True))
        await self.catch_up()
        listings = await to_thread.run_sync(self._scan, layout.CONTEXT)
        if self._listen and (unwatched := {listing.folder for listing in listings} - self._folders):
            self._work.include(_Work(since, folders=unwatched))
        await self._indexer.sweep(listings, since, no_progress if rebuild else progress)
        if rebuild:
            await self._indexer.rebuild(progress)
        self._indexer.note_git_moved()
        await self.catch_up()

    def reopen_index(self, *, discard: bool) -> None:
        self._work.include(_Work(time.time(), reopen=True, discard=discard))
        self._wake.set()

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._have_drift_told)
                if self._listen:
                    tasks.start_soon(self._check_regularly)
                    tasks.start_soon(self._sweep_regularly)
                await self._follow()
        finally:
            self._stop_listening()
            self._work.include(_Work(self._quiet_at, folders={layout.CONTEXT}))

    async def _follow(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._hear()
            if self._has_work() or self._waiters:
                await self._catch_up_once()
                continue
            if self._whereabouts.is_gone():
                self.project_is_gone.set()
            elif self._indexer.has_unjudged or self._indexer.untold is not None:
                self._has_news.set()
            is_lively = self._notices.has_listeners or time.time() - self._heard_at < _LIVELY_SECONDS
            self._wake.clear()
            # A timer costs a third of what a cancel scope does.
            timer = loop.call_later(_POLL_SECONDS if is_lively else _IDLE_POLL_SECONDS, self._wake.set)
            await self._wake.wait()
            timer.cancel()

    async def _catch_up_once(self) -> None:
        work, self._work, self._working = self._work, _Work(), True
        waiters, self._waiters = self._waiters, []
        failure: PkdError | None = StorageFailed("The watcher stopped.", "Try again.")
        try:
            await self._do(work)
            failure = None
        except (sqlite3.Error, OSError, PkdError) as error:
            if is_damage(error) and not work.discard:
                self.reopen_index(discard=True)
                self._waiters, waiters = self._waiters + waiters, []
                return
            log.error("The index cannot follow the files: %s", error)
            failure = (
                error
                if isinstance(error, PkdError)
                else StorageFailed.because(error, "The index cannot follow the files")
            )
        finally:
            self._working = False
            if failure:
                self._work.include(work)
            for waiter in waiters:
                refuse(waiter, failure) if failure else answer(waiter, None)
        if failure and not self._waiters:
            self._wake.clear()
            with anyio.move_on_after(_CHECK_SECONDS):
                await self._wake.wait()

    async def _do(self, work: _Work) -> None:
        indexer = self._indexer
        if self._whereabouts.is_gone():
            self.project_is_gone.set()
            return
        if work.reopen:
            await indexer.open(discard=work.discard)
        reloads = work.reopen or work.reload or any(map(layout.may_hold_definitions, work.folders))
        if reloads and await indexer.reload():
            self._watch(self._folders)
        stale = reloads and indexer.is_stale()
        for folder in _outermost({layout.CONTEXT} if work.reopen or stale else work.folders):
            await indexer.sweep(await self._watched_scan(folder), work.since)
        if stale:
            await indexer.rebuild()
        if any(self._is_missing_or_empty(path) for path in work.paths):
            await anyio.sleep(_SAVE_SECONDS)
            self._hear()  # a moved file's new name belongs in the same judgement
            work.paths, self._work.paths = work.paths | self._work.paths, set()
        await indexer.reread(sorted(work.paths), work.since)

    async def _have_drift_told(self) -> None:
        """Beside `_follow`, so that an edit is indexed while git is being asked about the one before."""
        indexer = self._indexer
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            if (git := self._project.git) and git.is_busy():
                continue
            try:
                await self._judge()
                drifts = indexer.untold
                if drifts is not None and not self._has_work() and self._settling.is_over(drifts, git):
                    self._settling.note_told(drifts)
                    await indexer.give_alerts()
            except (sqlite3.Error, OSError, PkdError) as error:
                log.error("Drift cannot be judged: %s", error)
                await anyio.sleep(_CHECK_SECONDS)

    def _has_work(self) -> bool:
        return self._working or bool(self._work)

    def _hear(self) -> None:
        since, self._quiet_at = self._quiet_at, time.time()
        try:
            events = self._events.take() if self._events else set()
        except EventsLost:
            self._stop_listening()
            self._work.include(_Work(since, folders={layout.CONTEXT}))
            self._indexer.note_git_moved()
            return
        if self._events and events:
            self._heard_at = self._quiet_at
            self._classify(events, work := _Work(since))
            self._heard_a_burst |= not self._events.is_exact and (len(events) > _FLOOD or len(work.paths) > 1)

    def _classify(self, events: set[str], work: _Work) -> None:
        root, git = f"{self._project.root}/", self._project.git
        for event in events:
            path = layout.manifest_of(event.removeprefix(root))
            if layout.is_indexed(path) and path not in self._folders:
                work.paths.add(path)
            elif layout.is_staged(path):
                continue
            elif git and event.startswith(f"{git.folder}/"):
                self._indexer.note_git_moved()
            elif path == STATE_FOLDER:
                self.state_was_touched.set()
            elif path == ".git":
                self._git_named_at, work.reload = time.time(), True
            elif layout.is_definition(path):
                work.reload = True
            elif path in self._folders or (layout.is_scanned(path) and self._is_or_was_a_folder(path)):
                work.folders.add(path)
        if work.paths:
            with suppress(sqlite3.Error):
                work.paths = self._indexer.edited_among(work.paths, sure=not (self._working or self._work.reopen))
        if len(work.paths) > _FLOOD:
            work.folders.add(layout.CONTEXT)
        if work:
            self._settling.note_edit()
            self._work.include(work)

    def _is_or_was_a_folder(self, path: str) -> bool:
        """One that a write made may be gone again before it was ever watched."""
        if os.path.isdir(f"{self._project.root}/{path}"):
            return True
        with suppress(sqlite3.Error), self._indexer.view() as view:
            return view.index.holds_files_under(path)
        return False

    async def _watched_scan(self, top: str) -> list[layout.Listing]:
        """A folder is watched before its last listing, so no file can arrive unseen between the two."""
        others = {folder for folder in self._folders if not f"{folder}/".startswith(f"{top}/")}
        watched = await to_thread.run_sync(layout.folders_under, self._project.disk, top) if self._listen else set()
        while True:
            self._watch(others | watched)
            listings = await to_thread.run_sync(self._scan, top)
            found = {listing.folder for listing in listings if not listing.is_link}
            if found <= watched or not self._listen:
                return listings
            watched = found

    def _scan(self, top: str) -> list[layout.Listing]:
        return list(layout.scan(self._project.disk, top))

    def _watch(self, folders: set[str]) -> None:
        if not self._listen:
            return
        root, git = self._project.root, self._project.git
        self._folders = folders
        self._hear()  # while the folders still have the names under which they were watched
        try:
            self._events = self._events or _new_events()
            singles = [str(root), *([str(git.folder)] if git else [])]
            self._events.watch(singles, [f"{root}/{each}" for each in folders])
        except FileNotFoundError:  # a folder went just now
            self._work.include(_Work(self._quiet_at, folders={layout.CONTEXT}))
        except OSError as error:
            self._stop_listening()
            reason = f"{error}; {system.advice_on_watches()}"
            if not self._blind_because:
                log.warning("Cannot watch for edits, so each call sweeps the files: %s", reason)
            self._blind_because = reason
        else:
            self._blind_because = None

    def _stop_listening(self) -> None:
        if self._events:
            self._events.close()
            self._events = None

    def _is_missing_or_empty(self, path: str) -> bool:
        try:
            return not os.lstat(f"{self._project.root}/{path}").st_size
        except OSError:
            return True

    async def _check_regularly(self) -> None:
        """For what gives no event: a deleted index, and a `git init` that is now complete."""
        lost_for = 0
        while True:
            await anyio.sleep(_CHECK_SECONDS)
            lost_for = lost_for + _CHECK_SECONDS if self._indexer.is_lost() else 0
            if lost_for >= self._whereabouts.removal_seconds:
                self.reopen_index(discard=False)
            if time.time() - self._git_named_at < 3 * _CHECK_SECONDS:
                self._work.include(_Work(self._quiet_at, reload=True))

    async def _sweep_regularly(self) -> None:
        took = 0.0
        while True:
            await anyio.sleep(_BLIND_SWEEP_SECONDS)
            overdue = time.time() - self._swept_at > max(_SWEEP_SECONDS, took / _SWEEP_SHARE)
            if overdue or self._heard_a_burst or self._blind_because:
                started, self._heard_a_burst = time.process_time(), False
                with suppress(PkdError, sqlite3.Error):  # the next call reports it
                    await self.sweep()
                took = min(time.process_time() - started, 2)


def _new_events() -> FileEvents:
    """Each system's library is imported only there."""
    if system.watches_whole_trees():
        from pkd.daemon.tree_events import TreeEvents

        return TreeEvents()
    from pkd.daemon.folder_events import FolderEvents

    return FolderEvents()


def _outermost(folders: set[str]) -> list[str]:
    tops = [folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)]
    return tops if len(tops) <= 4 else [layout.CONTEXT]
