"""Edits to people's own text files. All are worked out before the first is written, so a refusal changes nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pkd.model.document import decode
from pkd.model.errors import BrokenFile, PkdError, StorageFailed, UnsafePath
from pkd.store.disk import Disk

Edit = Callable[[str | None], str | None]  # None stands for no file

_BOM = "\ufeff"
_LEFT_ALONE = "Nothing was changed. Correct the file, or make this change by hand."


class Change(NamedTuple):
    action: str
    target: str


class Edits:
    """To the files in and below one folder. Symbolic links are followed only while they stay inside it."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(os.path.realpath(folder))
        self._disk = Disk(str(self.folder))
        self._found: dict[str, str | None] = {}
        self._wanted: dict[str, str | None] = {}

    def resolve(self, name: str) -> str:
        target = Path(os.path.realpath(self.folder / name))
        if not target.is_relative_to(self.folder):
            remedy = "Replace the link by a plain file or folder, or make this change by hand."
            raise UnsafePath(f"{name} leads out of {self.folder} through a symbolic link.", remedy, path=name)
        return str(target.relative_to(self.folder))

    def read(self, name: str) -> str | None:
        """The text as the edits so far leave it, without its BOM."""
        path = self.resolve(name)
        if path not in self._found:
            with naming(name):
                content = self._disk.read(path)
                if content is None and os.path.lexists(self.folder / path):
                    raise BrokenFile("It is not a plain file.")
                self._found[path] = self._wanted[path] = None if content is None else decode(content)
        text = self._wanted[path]
        return text and text.removeprefix(_BOM)

    def read_if_possible(self, name: str) -> str:
        """Empty for a file that is missing, or that could not be edited."""
        try:
            return self.read(name) or ""
        except PkdError:
            return ""

    def has_bom(self, name: str) -> bool:
        """Of a file that has been read."""
        return (self._found[self.resolve(name)] or "").startswith(_BOM)

    def change(self, name: str, edit: Edit) -> None:
        before, path = self.read(name), self.resolve(name)
        with naming(name):
            after = edit(before)
        bom = _BOM if self.has_bom(name) else ""
        self._wanted[path] = None if after is None else bom + after

    def save(self, mode: int | None = None) -> list[Change]:
        """`mode` is for new files; the others keep theirs."""
        changes = []
        for path, text in self._wanted.items():
            if text == (found := self._found[path]):
                continue
            with naming(path):
                if text is None:
                    self._delete(path)
                else:
                    self._write(path, text, mode if found is None else None)
            action = "deleted" if text is None else "created" if found is None else "updated"
            changes.append(Change(action, str(self.folder / path)))
        return changes

    def _write(self, path: str, text: str, mode: int | None) -> None:
        staged = str(Path(path).with_name(f".pkd-{os.getpid()}.tmp"))
        try:
            self._disk.stage(staged, text.encode(), like=path)
            if mode:
                os.chmod(self.folder / staged, mode)
            self._disk.flush_paths([staged])
            self._disk.rename(staged, path)
        finally:
            self._disk.remove(staged)

    def _delete(self, path: str) -> None:
        self._disk.remove(path)
        with suppress(OSError):  # the folder holds other files
            for folder in Path(path).parents[:-1]:
                (self.folder / folder).rmdir()


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Errors say which file they are about."""
    try:
        yield
    except OSError as error:
        raise StorageFailed(f"{name}: {error.strerror}.", "Correct that, then run this again.", path=name) from None
    except PkdError as error:
        line = f":{error.line}" if isinstance(error, BrokenFile) else ""
        error.message, error.remedy = f"{name}{line}: {error.message}", _LEFT_ALONE
        error.details["path"] = name
        raise
