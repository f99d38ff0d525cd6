"""File system events, on demand.

watchfiles' iterators wait for a quiet step, so a query could overtake the save before it. Its backend can
be asked at any moment for what it has gathered, which costs microseconds and needs no thread of ours.
"""

import os
from collections.abc import Collection

from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError


class EventsLost(Exception):
    pass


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


class FileEvents:
    def __init__(self, folders: Collection[str]) -> None:
        """Each folder is watched by itself: a recursive watch would follow links out of the project, and
        miss the first files of a new folder. Raises OSError at the system's limit on watches."""
        present = [folder for folder in folders if os.path.isdir(folder)]
        try:
            self._backend = RustNotify(present, False, False, 0, False, True)
        except WatchfilesRustInternalError as error:
            raise OSError(str(error)) from error

    def take(self) -> set[str]:
        """The paths that changed since the last call."""
        try:
            events = self._backend.watch(0, 0, 0, _Rounds())
        except _NothingYet:
            return set()
        except (WatchfilesRustInternalError, OSError) as error:  # a file name that is not UTF-8, for one
            raise EventsLost from error
        if isinstance(events, str):
            raise EventsLost
        return {path for _, path in events}

    def close(self) -> None:
        self._backend.close()
