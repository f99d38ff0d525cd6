"""The one seam for file I/O. Paths are relative to the root, and no symbolic link is ever followed."""

import errno
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pkd.client import system
from pkd.model import limits
from pkd.model.errors import LimitExceeded, UnsafePath

_WORTH_ONE_FLUSH = 64  # files; past this, flushing the file system once is cheaper than each file


def checked_parts(path: str) -> list[str]:
    parts = path.split("/")
    if any(map(_is_odd, parts)):
        raise UnsafePath(f"{path!r} is not a plain path inside the project.", path=path)
    return parts


def _is_odd(name: str) -> bool:
    return "\0" in name or name.lower() in ("", ".", "..", ".git")


class Disk:
    def __init__(self, root: str) -> None:
        self.root = root
        self._plain_folders: dict[str, tuple[int, int]] = {}

    def locate(self, path: str) -> str:
        """The absolute path, once no folder on the way to it is a link."""
        folder, _, name = path.rpartition("/")
        if (known := self._plain_folders.get(folder)) is None or known != self._identity(folder) or _is_odd(name):
            location = self.root
            for part in checked_parts(path)[:-1]:
                if os.path.islink(location := f"{location}/{part}"):
                    raise UnsafePath(f"{path!r} lies behind a symbolic link, which pkd does not follow.", path=path)
            if folder and (identity := self._identity(folder)):
                self._plain_folders[folder] = identity  # while the path leads here, one stat proves it plain
        return f"{self.root}/{path}"

    def locate_folder(self, folder: str) -> str:
        """The absolute path, once neither the folder nor any on the way to it is a link."""
        return os.path.dirname(self.locate(f"{folder}/any"))

    def _identity(self, folder: str) -> tuple[int, int] | None:
        try:
            status = os.stat(f"{self.root}/{folder}")
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> bytes | None:
        """None where there is no such file."""
        location = self.locate(path)
        try:
            # O_NONBLOCK: opening a named pipe must not hang.
            descriptor = os.open(location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise UnsafePath("The file is a symbolic link, which pkd does not follow.") from None
            raise
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return None
            if status.st_size > limit:
                raise LimitExceeded(f"The file is larger than {limit // limits.MEGABYTE} MB.", limit=limit)
            return os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """Empty where there is no such folder."""
        try:
            with os.scandir(self.locate_folder(folder)) as entries:
                return list(entries)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def stage(self, path: str, content: bytes, like: str) -> None:
        """Write a new file, with the permissions of the file `like` where there is one."""
        location = self.locate(path)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        try:
            descriptor = os.open(location, flags, 0o666)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(location), exist_ok=True)
            descriptor = os.open(location, flags, 0o666)
        try:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, stat.S_IMODE(os.lstat(f"{self.root}/{like}").st_mode))
            self.append(descriptor, content)
        finally:
            os.close(descriptor)

    def rename(self, source: str, path: str) -> None:
        """Between two names in one folder."""
        os.replace(f"{self.root}/{source}", self.locate(path))

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(self.locate(path))

    def append(self, descriptor: int, content: bytes) -> None:
        remaining = memoryview(content)
        while remaining:
            remaining = remaining[os.write(descriptor, remaining) :]

    def truncate(self, descriptor: int, size: int) -> None:
        os.ftruncate(descriptor, size)

    def flush(self, descriptor: int) -> None:
        system.flush(descriptor)

    def flush_data(self, descriptor: int) -> None:
        """Without the file's times."""
        system.flush_data(descriptor)

    def flush_paths(self, paths: Collection[str]) -> None:
        """Make these files, or their absence, and the folders that lead to them survive a power cut."""
        folders = {"/".join(parts[:end]) for parts in map(checked_parts, paths) for end in range(len(parts))}
        if len(paths) > _WORTH_ONE_FLUSH:
            with opened(f"{self.root}/context") as descriptor:
                if system.flush_file_system(descriptor):
                    paths = [path for path in paths if not path.startswith("context/")]
        for path in [*paths, *folders]:
            with suppress(FileNotFoundError, NotADirectoryError), opened(f"{self.root}/{path}") as descriptor:
                self.flush(descriptor)


@contextmanager
def opened(location: str) -> Iterator[int]:
    descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
