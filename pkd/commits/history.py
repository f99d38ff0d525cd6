"""One worktree's history: kept up with its HEAD, and waited for no longer than an answer can afford."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from pkd.commits.chronicle import Chronicle, Reach
from pkd.index.connections import is_damage
from pkd.store.blocking import about_to_block, is_hurried
from pkd.store.git import Git
from pkd.store.git_process import GitRefused
from pkd.store.project import Project

Result = TypeVar("Result")

STILL_READING = "Git's history is still being read, so commits may be missing."

_PATIENCE_SECONDS = 3  # counted from the start of the reading, so that only its first callers wait
_RETRY_SECONDS = 30


class Wait(Enum):
    """How long a caller waits for commits that are not read yet. Without a daemon, each waits for all."""

    FOR_A_FEW = auto()
    A_WHILE = auto()
    FOR_ALL = auto()


class Known(NamedTuple):
    reach: Reach | None  # None without git
    gap: str | None = None  # why commits may be missing, other than that the clone is shallow


class _Stopped(Exception):
    pass


class _Update:
    """One reading of history, up to the HEAD that `stamp` stands for."""

    def __init__(self, stamp: object) -> None:
        self.stamp, self.started = stamp, time.monotonic()
        self.known = Known(None, STILL_READING)
        self.is_over, self.is_over_or_long = threading.Event(), threading.Event()

    def is_current(self, stamp: object) -> bool:
        reach, gap = self.known
        if self.is_over.is_set() and gap and time.monotonic() > self.started + _RETRY_SECONDS:
            return False
        return stamp == self.stamp and not (reach and reach.cache.is_lost())


class History:
    """Any thread may ask. While HEAD stays, that runs no git."""

    def __init__(self, git: Git, state_folder: Path) -> None:
        self.is_followed = False  # a daemon reads on after a call has been answered
        self._root, self._folder, self._common_folder = git.root, str(git.folder), str(git.common_folder)
        self._chronicle = Chronicle.of(git, state_folder)
        self._update: _Update | None = None
        self._last_whole: Reach | None = None  # the chronicle's thread owns it
        self._is_stopped = False

    @property
    def gap(self) -> str | None:
        return self._update.known.gap if self._update else None

    def known(self, wait: Wait) -> Known:
        update = self.follow()
        wait = wait if self.is_followed else Wait.FOR_ALL
        if wait is Wait.FOR_A_FEW and (self._chronicle.is_reading_long or is_hurried()):
            return update.known
        event = update.is_over_or_long if wait is Wait.FOR_A_FEW else update.is_over
        seconds = None if wait is Wait.FOR_ALL else update.started + _PATIENCE_SECONDS - time.monotonic()
        if not event.is_set() and (seconds is None or seconds > 0):
            about_to_block()
            event.wait(seconds)
        return update.known

    def follow(self) -> _Update:
        """Have history read up to HEAD, unless it is. Does not wait."""
        stamp, update = self._stamp(), self._update
        if update is None or not update.is_current(stamp):
            update = self._update = _Update(stamp)
            self._chronicle.thread.submit(self._read, update)
        return update

    def stop(self) -> None:
        """A reading that is under way ends with its batch."""
        self._is_stopped = True

    def mend(self) -> None:
        self._chronicle.thread.submit(self._chronicle.forget)
        self._update = None

    def _read(self, update: _Update) -> None:
        def on_batch(so_far: Reach) -> None:
            if self._is_stopped or not threading.main_thread().is_alive():
                raise _Stopped
            update.known = Known(so_far, STILL_READING)
            self._chronicle.is_reading_long = True
            update.is_over_or_long.set()

        try:
            self._last_whole = self._chronicle.reach(self._root, self._last_whole, on_batch)
            update.known = Known(self._last_whole)
        except (GitRefused, OSError, sqlite3.Error) as error:
            update.known = Known(None, _unreadable(error))
            if is_damage(error):
                self.mend()
        finally:
            self._chronicle.is_reading_long = False
            update.is_over.set()
            update.is_over_or_long.set()

    def _stamp(self) -> object:
        """Changes whenever HEAD may have, wherever git keeps its refs."""
        head = _start_of(f"{self._folder}/HEAD")
        branch = head.removeprefix(b"ref: ").strip()
        loose = _start_of(f"{self._common_folder}/{os.fsdecode(branch)}") if head.startswith(b"ref: ") else head
        tables = ["packed-refs", "reftable/tables.list"] if not loose else []
        others = [f"{self._common_folder}/{name}" for name in ("shallow", *tables)]
        if not loose:
            others.append(f"{self._folder}/reftable/tables.list")
        return head, loose, [_version_of(path) for path in others]


_histories: WeakKeyDictionary[Git, History] = WeakKeyDictionary()


def history_of(project: Project) -> History | None:
    """None without git."""
    if not (git := project.git):
        return None
    return _histories.get(git) or _histories.setdefault(git, History(git, project.state.path))


def with_history(project: Project, wait: Wait, job: Callable[[Known], Result]) -> Result:
    """Run `job` on what is known of history. A damaged cache is made anew, and fails no answer."""
    if not (history := history_of(project)):
        return job(Known(None, _unreadable(project.git_error) if project.git_error else None))
    try:
        return job(history.known(wait))
    except sqlite3.Error as error:
        result = job(Known(None, _unreadable(error)))  # which raises again, if the fault is the index's
        if not is_damage(error):
            return result
    history.mend()
    return job(history.known(wait))


def _unreadable(error: Exception) -> str:
    return f"Git's history cannot be read, so commits are missing: {error}"


def _start_of(path: str) -> bytes:
    with suppress(OSError, ValueError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 1024)
        finally:
            os.close(descriptor)
    return b""


def _version_of(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
