"""File events on Linux, straight from the kernel's queue.

The kernel queues an event before the write that caused it returns. So a call that reads the queue itself sees every
earlier save, which it would not if a thread read the queue for it.
"""

import os
from collections.abc import Collection
from contextlib import suppress

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from pkd.daemon.file_events import EventsLost

_OF_FILES = flags.CREATE | flags.MODIFY | flags.ATTRIB | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE
_HEARD = _OF_FILES | flags.DELETE_SELF | flags.MOVE_SELF | flags.ONLYDIR
_OVERFLOW = -1  # in place of a watch's number


class FolderEvents:
    """Each folder is watched by itself, so no link is followed out of the project."""

    is_exact = True

    def __init__(self) -> None:
        self._queue = INotify()
        self._folders: dict[int, str] = {}  # by the number of its watch, which a folder keeps when it moves

    def watch(self, singles: Collection[str], tree: Collection[str]) -> None:
        folders = {}
        for folder in [*singles, *tree]:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # its parent's watch tells of that
                folders[self._queue.add_watch(folder, _HEARD)] = folder
        for number in self._folders.keys() - folders.keys():
            with suppress(OSError):  # it went with its folder
                self._queue.rm_watch(number)
        self._folders = folders

    def take(self) -> set[str]:
        paths = set()
        for number, _, _, name in self._queue.read(timeout=0):
            if number == _OVERFLOW or not (name.isascii() or _is_utf8(name)):
                raise EventsLost
            if folder := self._folders.get(number):
                paths.add(f"{folder}/{name}" if name else folder)
        return paths

    def close(self) -> None:
        self._queue.close()


def _is_utf8(name: str) -> bool:
    return os.fsencode(name).decode(errors="replace") == name
