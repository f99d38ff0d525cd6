"""The files of one schemas folder, read without trusting them."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from pkd.model import limits
from pkd.model.values import Json
from pkd.schema.locations import BUILTIN_SCHEMAS

BUILTIN_MARK = "builtin:"
_SUFFIXES = (".yaml.j2", ".yaml", ".yml")


class SourceError(Exception):
    """A reason that schemas cannot be generated, with the place to repair."""

    def __init__(self, message: str, path: str, line: int = 1) -> None:
        super().__init__(f"{path}:{line}: {message}")
        self.message, self.path, self.line = message, path, line

    def as_json(self) -> Json:
        return {"path": self.path, "line": self.line, "message": self.message}


@dataclass(frozen=True)
class File:
    """A path below a schemas folder, such as `src/incident.yaml.j2`."""

    folder: Path
    relative: str

    @property
    def builtin(self) -> bool:
        return self.folder == BUILTIN_SCHEMAS

    @property
    def path(self) -> Path:
        return self.folder / self.relative

    @property
    def shown(self) -> str:
        if self.builtin:
            return BUILTIN_MARK + self.relative.removeprefix("src/")
        return f"context/schemas/{self.relative}"

    def refusal(self, message: str, line: int = 1) -> SourceError:
        return SourceError(message, self.shown, line)

    def refuse_links(self) -> None:
        # Some installers link a package's files into place, so only a project's are held to this.
        project = self.folder.parent.parent
        below = (path for path in (self.path, *self.path.parents) if project in path.parents)
        if not self.builtin and any(map(os.path.islink, below)):
            raise self.refusal("The path passes through a symbolic link; use plain files and folders.")

    def read(self) -> str:
        """The text, with no byte-order mark and with LF line ends."""
        self.refuse_links()
        try:
            if not self.path.is_file():
                raise self.refusal("This is not a plain file.")
            with self.path.open("rb") as stream:
                data = stream.read(limits.TEMPLATE_OUTPUT + 1)
            if len(data) > limits.TEMPLATE_OUTPUT:
                raise self.refusal(f"The file is larger than {limits.TEMPLATE_OUTPUT:,} bytes.")
            return data.decode().removeprefix("\ufeff").replace("\r\n", "\n")
        except OSError as error:
            raise self.refusal(f"The file cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            raise self.refusal("The file is not UTF-8.", data.count(b"\n", 0, error.start) + 1) from None

    def source_named(self, name: str, *, beside: bool) -> "File | None":
        """The file that `name` means, from beside this one or from `src/`; None if outside `src/`."""
        folder, base = self.folder, posixpath.dirname(self.relative) if beside else "src"
        if name.startswith(BUILTIN_MARK):
            folder, base, name = BUILTIN_SCHEMAS, "src", name.removeprefix(BUILTIN_MARK)
        relative = posixpath.normpath(posixpath.join(base, name))
        return File(folder, relative) if relative.startswith("src/") else None

    def listing(self) -> list["File"]:
        """What this folder holds, hidden files aside."""
        self.refuse_links()
        try:
            names = sorted(name for name in os.listdir(self.path) if not name.startswith("."))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self.refusal(f"The folder cannot be read: {error.strerror}.") from None
        if odd := [name for name in names if not name.isprintable()]:
            raise self.refusal(f"The name {odd[0]!r} is not printable text; rename the file.")
        return [File(self.folder, posixpath.join(self.relative, name)) for name in names]


def kind_files(folder: Path) -> list[File]:
    """Every source outside `fragments/`."""
    found, folders = [], [File(folder, "src")]
    while folders:
        for file in folders.pop().listing():
            if file.relative.endswith(_SUFFIXES):
                found.append(file)
            elif os.path.isdir(file.path) and file.relative != "src/fragments":
                folders.append(file)
    return sorted(found, key=lambda file: file.relative)
