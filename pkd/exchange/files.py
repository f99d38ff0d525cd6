"""The files that an import reads: the project's, or copies of others that a command has put in transit."""

import hashlib
import os
import posixpath
from collections.abc import Iterator

from pkd.exchange.transit import TRANSIT
from pkd.model import limits
from pkd.model.errors import LimitExceeded, UnsafePath
from pkd.store.disk import Disk

STANDARD_INPUT = "standard input"

_LARGEST_FILE = 1024 * limits.MEGABYTE


class Files:
    """Everything below one folder, by paths from there. It is only read, and no symbolic link is followed."""

    def __init__(self, root: str, *, is_project: bool) -> None:
        self.disk, self.is_project = Disk(root), is_project
        self.were_read: set[str] = set()

    @classmethod
    def of_the_machine(cls) -> "Files":
        return cls("", is_project=False)

    @classmethod
    def holding(cls, root: str, given: str) -> tuple["Files", str]:
        """Where a tool finds the path that it was given, and under which name. Raises UnsafePath for one that is
        outside the project, or is or lies behind a link."""
        path = posixpath.normpath(given)
        path = "" if path in (".", root) else path.removeprefix(f"{root}/")
        if path.startswith("/") or path.partition("/")[0] == "..":
            raise UnsafePath(
                f"{given!r:.200} is not inside the project.", "Copy it into the project, or use the `pkd` command."
            )
        if path and os.path.islink(Disk(root).locate(path)):
            raise UnsafePath(f"{path!r} is a symbolic link, which pkd does not follow.", path=path)
        if path.startswith(f"{TRANSIT}/"):
            folder, _, path = path.removeprefix(f"{TRANSIT}/").partition("/")
            return cls(f"{root}/{TRANSIT}/{folder}", is_project=False), path
        return cls(root, is_project=True), path

    def shown(self, path: str) -> str:
        """As the user knows it."""
        whole = path or "." if self.is_project or path == STANDARD_INPUT else f"/{path}"
        return os.fsencode(whole).decode(errors="replace")

    def stored(self, path: str) -> str:
        """As entities may name it: with nothing of this machine's layout."""
        return self.shown(path if self.is_project else posixpath.basename(path)).lstrip("/")

    def place(self, folder: str) -> str:
        """What tells a folder from any other."""
        if self.is_project:
            return self.shown(folder)
        return f"outside-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"

    def is_file(self, path: str) -> bool:
        return bool(path) and os.path.isfile(location := self.disk.locate(path)) and not os.path.islink(location)

    def is_folder(self, path: str) -> bool:
        return not path or (os.path.isdir(location := self.disk.locate(path)) and not os.path.islink(location))

    def read(self, path: str) -> bytes:
        self.were_read.add(path)
        try:
            return self.disk.read(path, _LARGEST_FILE) or b""
        except (LimitExceeded, UnsafePath) as error:
            raise type(error)(f"{self.shown(path)}: {error.message}") from None

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """By name, without hidden ones."""
        found = self.disk.entries(folder) if folder else list(os.scandir(self.disk.root or "/"))
        return sorted((entry for entry in found if not entry.name.startswith(".")), key=lambda entry: entry.name)

    def below(self, folder: str, suffix: str) -> Iterator[str]:
        """The files at any depth whose names end so."""
        for entry in self.entries(folder) if self.is_folder(folder) else ():
            path = posixpath.join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                yield from self.below(path, suffix)
            elif entry.name.lower().endswith(suffix):
                yield path

    def named_by(self, settings: str, written: str) -> str:
        """The folder that a settings file names. It must lie beside or below that file."""
        inner = posixpath.normpath(written.strip().replace("\\", "/"))
        if inner.startswith("/") or inner.partition("/")[0] == "..":
            problem = f"{self.shown(settings)} names {written.strip()!r:.200}, which is outside its own folder."
            raise UnsafePath(problem, "Give the path of that folder itself.")
        return posixpath.join(posixpath.dirname(settings), "" if inner == "." else inner).rstrip("/")
