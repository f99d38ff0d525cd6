"""The watcher: hears of outside edits, has them indexed and judged, and is the barrier that calls wait at.

Events are only hints. A named file is read, a named folder is scanned, and everything is swept on a timer.
"""

import asyncio
import os
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.alerts import Alerts
from pkd.daemon.file_events import EventsLost, FileEvents
from pkd.daemon.indexer import Indexer
from pkd.drift.ledger import Ledger
from pkd.index.database import Database, is_damage
from pkd.model.errors import StorageFailed
from pkd.model.values import Json
from pkd.store import layout
from pkd.store.project import Project
from pkd.tools.call import Progress, no_progress

_POLL_SECONDS = 0.025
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
    def __init__(
        self, project: Project, database: Database, ledger: Ledger, indexer: Indexer, alerts: Alerts, *, listen: bool
    ) -> None:
        self._project, self._database, self._ledger = project, database, ledger
        self._indexer, self._alerts, self._listen = indexer, alerts, listen
        self._events: FileEvents | None = None
        self._folders: set[str] = set()
        self._blind_because: str | None = None
        self._work = _Work(database.last_written(), reopen=True)
        self._waiters: list[asyncio.Future[None]] = []
        self._wake = asyncio.Event()
        self._working = False
        self._git_is_busy = False
        self._heard_a_burst = False  # watchfiles can drop an event that arrives just as the others are taken
        self._quiet_at = self._swept_at = time.time()
        self._git_named_at = 0.0

    def status(self) -> Json:
        return super().status() | {
            "folders": len(self._folders),
            "indexing": self._has_work(),
            "blind": self._blind_because,
        }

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
        await self._indexer.sweep(listings, since, progress, rebuild=rebuild)
        self._ledger.git_moved = self._project.git is not None
        await self.catch_up()

    def reopen_index(self, *, discard: bool) -> None:
        self._work.include(_Work(time.time(), reopen=True, discard=discard))

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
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
            elif self._alerts.are_due(self._git_is_busy):
                await self._alerts.give()
            else:
                self._wake.clear()
                timer = loop.call_later(_POLL_SECONDS, self._wake.set)  # a third of the cost of a cancel scope
                await self._wake.wait()
                timer.cancel()

    async def _catch_up_once(self) -> None:
        work, self._work, self._working = self._work, _Work(), True
        waiters, self._waiters = self._waiters, []
        failure = None
        try:
            await self._do(work)
        except (sqlite3.Error, OSError) as error:
            self._work.include(work)
            if (is_damage(error) and not work.discard) or (self._database.is_lost() and not work.reopen):
                self.reopen_index(discard=is_damage(error))
                self._waiters += waiters
                return
            log.error("The index cannot follow the files: %s", error)
            failure = StorageFailed(f"The index cannot follow the files: {error}.")
        except BaseException:
            self._work.include(work)
            failure = StorageFailed("The watcher stopped.", "Call again.")
            raise
        finally:
            self._working = False
            for waiter in set(waiters).difference(self._waiters):
                if not waiter.done():
                    waiter.set_exception(failure) if failure else waiter.set_result(None)
        if failure:
            self._wake.clear()
            with anyio.move_on_after(_CHECK_SECONDS):
                await self._wake.wait()

    async def _do(self, work: _Work) -> None:
        project, indexer = self._project, self._indexer
        if work.reopen:
            await indexer.open(discard=work.discard)
        reloads = work.reopen or work.reload or any(map(layout.may_hold_definitions, work.folders))
        if reloads:
            async with indexer.lock:
                if await to_thread.run_sync(lambda: project.reload() | project.look_for_git()):
                    self._ledger.reset()
                    self._watch(self._folders)
        stale = reloads and indexer.is_stale()
        for folder in _outermost({layout.CONTEXT} if work.reopen or stale else work.folders):
            await indexer.sweep(await self._watched_scan(folder), work.since, rebuild=stale)
        if any(self._is_missing_or_empty(path) for path in work.paths):
            await anyio.sleep(_SAVE_SECONDS)
            self._hear()  # a moved file's new name belongs in the same judgement
            work.paths, self._work.paths = work.paths | self._work.paths, set()
        await indexer.reread(sorted(work.paths), work.since)
        self._git_is_busy = bool(project.git and project.git.is_busy())
        if self._ledger.is_behind and not self._git_is_busy:
            async with indexer.lock:
                await indexer.judge()

    def _has_work(self) -> bool:
        return self._working or bool(self._work) or (self._ledger.is_behind and not self._git_is_busy)

    def _hear(self) -> None:
        since, self._quiet_at = self._quiet_at, time.time()
        try:
            events = self._events.take() if self._events else set()
        except EventsLost:
            self._stop_listening()
            self._work.include(_Work(since, folders={layout.CONTEXT}))
            self._ledger.git_moved, self._git_is_busy = True, False
            return
        if events:
            self._classify(events, _Work(since))

    def _classify(self, events: set[str], work: _Work) -> None:
        root, git = f"{self._project.root}/", self._project.git
        for event in events:
            path = layout.manifest_of(event.removeprefix(root))
            if layout.is_indexed(path) and path not in self._folders:
                work.paths.add(path)
            elif layout.is_staged(path):
                continue
            elif git and event.startswith(f"{git.folder}/"):
                self._ledger.git_moved, self._git_is_busy = True, False
            elif path == ".git":
                self._git_named_at, work.reload = time.time(), True
            elif layout.is_definition(path):
                work.reload = True
            elif path in self._folders or (layout.is_scanned(path) and os.path.isdir(event)):
                work.folders.add(path)
        if work.paths:
            with suppress(sqlite3.Error):
                work.paths = self._indexer.really_changed(work.paths, sure=not (self._working or self._work.reopen))
        self._heard_a_burst |= len(work.paths) > 1
        if work:
            self._alerts.hold()
            self._work.include(work)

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
        try:
            events = FileEvents(
                [str(root), *(f"{root}/{each}" for each in folders), *([str(git.folder)] if git else [])]
            )
        except FileNotFoundError:  # a folder went just now
            self._work.include(_Work(self._quiet_at, folders={layout.CONTEXT}))
            return
        except OSError as error:
            events, reason = None, f"{error}; raise fs.inotify.max_user_watches or max_user_instances"
            if not self._blind_because:
                log.warning("Cannot watch for edits, so each call sweeps the files: %s", reason)
            self._blind_because = reason
        else:
            self._blind_because = None
        self._hear()
        self._stop_listening()
        self._events = events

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
        """For what gives no event: a deleted index, a stale lock of git's, a `git init` that is now complete."""
        while True:
            await anyio.sleep(_CHECK_SECONDS)
            self._git_is_busy = self._git_is_busy and bool(self._project.git and self._project.git.is_busy())
            if not self._has_work() and self._database.is_lost():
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
                with suppress(StorageFailed, sqlite3.Error):  # the next call reports it
                    await self.sweep()
                took = min(time.process_time() - started, 2)


def _outermost(folders: set[str]) -> list[str]:
    tops = [folder for folder in folders if not any(folder.startswith(f"{other}/") for other in folders)]
    return tops if len(tops) <= 4 else [layout.CONTEXT]
