"""The door of a repository's daemon: a socket through which it is handed the other worktrees."""

import fcntl
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pkd import __version__
from pkd.client.locations import is_git_top, listen_at, private_folder, project_key


class Door:
    """Whoever listens here serves the repository. It guards nothing: each worktree has a lock of its own."""

    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        self._path: str = listener.getsockname()
        self._status = os.stat(self._path)

    @classmethod
    def inherit(cls, listener: int) -> "Door":
        os.set_inheritable(listener, False)
        return cls(socket.socket(fileno=listener))

    def shut(self) -> None:
        with suppress(OSError), _one_at_a_time(os.path.dirname(self._path)):
            if os.path.samestat(os.stat(self._path), self._status):
                os.unlink(self._path)
        self.listener.close()


def knock(root: str) -> socket.socket | Door | None:
    """A connection to the repository's daemon; else a new door, which the caller must serve or shut. None outside a
    repository, or where no socket can be had."""
    import zlib  # most processes find a daemon without knocking

    with suppress(OSError):
        if (top := git_top(root)) and (folder := private_folder()):
            # Another installation may have other code, or go with its worktree.
            installation = zlib.crc32(os.fsencode(f"{__version__} {sys.prefix}"))
            path = os.path.join(folder, f"{project_key(common_folder_of(top))}-{installation:x}.door")
            with _one_at_a_time(folder):
                stream = socket.socket(socket.AF_UNIX)
                if stream.connect_ex(path) == 0:
                    return stream
                stream.close()
                return Door(listen_at(path))
    return None


def git_top(folder: str) -> str | None:
    """The top of the worktree that holds a folder. Running git would take longer than a whole command."""
    while not is_git_top(folder):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def common_folder_of(top: str) -> str:
    """Git's folder that all worktrees share."""
    if not os.path.isfile(dot_git := os.path.join(top, ".git")):
        return dot_git
    own = os.path.join(top, _first_line(dot_git).removeprefix("gitdir: "))
    pointer = os.path.join(own, "commondir")
    return os.path.join(own, _first_line(pointer)) if os.path.isfile(pointer) else own


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096).strip().replace(b"\0", b""))


@contextmanager
def _one_at_a_time(folder: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
