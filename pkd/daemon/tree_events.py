"""File events on macOS, with one watch for a whole tree. They arrive some milliseconds after the save.

watchfiles' iterators wait for a quiet step. Its backend can be asked at any moment for what it has gathered, which
costs microseconds and needs no thread of ours.
"""

import os
from collections.abc import Collection

from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from pkd.daemon.file_events import EventsLost


class _NothingYet(Exception):
    pass


class _Rounds:
    """`watch` asks this whether to stop once a round, and returns events after two rounds that agree.
    Answering yes would discard the events, so the way out is an exception."""

    def __init__(self) -> None:
        self._count = 0

    def is_set(self) -> bool:
        self._count += 1
        if self._count > 3:
            raise _NothingYet
        return False


class TreeEvents:
    is_exact = False  # watchfiles can drop an event that arrives just as the others are taken

    def __init__(self) -> None:
        self._backends: list[RustNotify] = []
        self._watched: dict[str, int] = {}  # each folder's inode

    def watch(self, singles: Collection[str], tree: Collection[str]) -> None:
        flat, deep = (list(filter(os.path.isdir, each)) for each in (singles, sorted(tree)[:1]))
        if (watched := {folder: os.stat(folder).st_ino for folder in flat + deep}) == self._watched:
            return
        try:
            backends = [RustNotify(each, False, False, 0, each is deep, True) for each in (flat, deep) if each]
        except WatchfilesRustInternalError as error:
            raise OSError(str(error)) from error
        self.close()
        self._backends, self._watched = backends, watched

    def take(self) -> set[str]:
        return {path for backend in self._backends for path in _gathered_by(backend)}

    def close(self) -> None:
        while self._backends:
            self._backends.pop().close()


def _gathered_by(backend: RustNotify) -> set[str]:
    try:
        events = backend.watch(0, 0, 0, _Rounds())
    except _NothingYet:
        return set()
    except (WatchfilesRustInternalError, OSError) as error:  # a file name that is not UTF-8, for one
        raise EventsLost from error
    if isinstance(events, str):
        raise EventsLost
    return {path for _, path in events}
