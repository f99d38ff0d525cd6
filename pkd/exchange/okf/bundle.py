"""A bundle as it is read: its files, its concepts, and where their links lead."""

import itertools
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import unquote

from pkd.exchange.files import Files
from pkd.model import limits
from pkd.model.document import Document, decode
from pkd.model.errors import BrokenFile, LimitExceeded, NotFound, PkdError, UnsafePath
from pkd.model.values import Json, as_text, at_path
from pkd.store.disk import Disk
from pkd.store.project import Project

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

VERSION = "0.3"
INDEX, LOG = "index.md", "log.md"
SOURCES = "sources.resource"

_PATH_FIELDS = (SOURCES, "resource", "computation", "executor.resource", "attester.resource", "superseded_by")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_MOST_FILES = 200_000
_FILE_BYTES = 4 * limits.FILE_BYTES  # a concept says some things twice: for pkd, and for other readers


class Problem(NamedTuple):
    path: str
    error: str
    line: int = 1


class Pointer(NamedTuple):
    """A link, or the value of a path field, that is not a URL."""

    written: str
    target: str | None  # in the bundle, whether or not a file is there; None where it leads outside
    field: str | None = None


@dataclass
class Bundle:
    folder: str  # as its user knows it
    name: str  # as entities may: with nothing of this machine's layout
    paths: set[str] = field(default_factory=set)  # of every file and folder in it
    documents: dict[str, Document] = field(default_factory=dict)  # the Markdown files that can be read
    unreadable: list[Problem] = field(default_factory=list)
    symlinks: list[str] = field(default_factory=list)
    _bytes: int = 0

    @classmethod
    def read(cls, project: Project, given: str) -> Self:
        files, folder = folder_in(project, given)
        bundle = cls(files.shown(folder), files.stored(folder))
        if not files.is_folder(folder):
            raise NotFound(f"There is no folder {bundle.folder}.", "Give the bundle's folder.")
        for path in bundle._walk(files.disk, folder):
            try:
                content = files.disk.read(f"{folder}/{path}", _FILE_BYTES)
            except (OSError, PkdError) as error:
                bundle.unreadable.append(Problem(path, _said(error)))
            else:
                bundle._add(path, content or b"")
        return bundle

    @classmethod
    def of(cls, folder: str, documents: dict[str, Document]) -> Self:
        """Raises LimitExceeded for one that pkd could not read again."""
        bundle = cls(folder, folder, documents=documents)
        for path, document in documents.items():
            bundle._count(path)
            bundle._weigh(len(document.header) + len(document.tail))
        return bundle

    @cached_property
    def concepts(self) -> dict[str, Document]:
        return {path: each for path, each in sorted(self.documents.items()) if not is_reserved(path) and type_of(each)}

    @cached_property
    def declared_version(self) -> str | None:
        index = self.documents.get(INDEX)
        return text_in(index.data, "okf_version") if index else None

    @cached_property
    def is_current(self) -> bool:
        """Whether it asks for the rules of 0.3 or later. One that declares nothing may be of any age."""
        return self.declared_version not in (None, "0.1", "0.2")

    def pointers(self, path: str) -> Iterator[Pointer]:
        """Resolved as text, so nothing that a bundle points at is ever opened."""
        document = self.documents[path]
        fields = [(name, value) for name in _PATH_FIELDS for value in at_path(document.data, name)]
        for name, written in [*fields, *((None, href) for href in _links(document.body))]:
            if not isinstance(written, str) or _SCHEME.match(written) or not written.partition("#")[0]:
                continue
            target = _resolved(posixpath.dirname(path), written)
            if name and target not in self.paths and not self.is_current:
                target = _resolved("", written) or target  # 0.2 wrote path fields from the root
            yield Pointer(written, target, name)

    def _walk(self, disk: Disk, top: str) -> Iterator[str]:
        """Notes every path, and yields those of the Markdown files."""
        waiting = [""]
        while waiting:
            folder = waiting.pop()
            try:
                entries = disk.entries(f"{top}/{folder}".removesuffix("/"))
            except OSError as error:
                self.unreadable.append(Problem(folder or ".", _said(error)))
                continue
            for entry in (each for each in entries if not each.name.startswith(".")):
                self._count(path := folder + os.fsencode(entry.name).decode(errors="replace"))
                if path != folder + entry.name:
                    self.unreadable.append(Problem(path, "The name is not UTF-8."))
                elif entry.is_symlink():
                    self.symlinks.append(path)
                elif entry.is_dir():
                    waiting.append(f"{path}/")
                elif entry.is_file() and path.endswith(".md"):
                    yield path

    def _count(self, path: str) -> None:
        self.paths.add(path)
        if len(self.paths) > _MOST_FILES:
            raise LimitExceeded(f"A bundle holds at most {_MOST_FILES:,} files.")

    def _weigh(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.UNPACKED_BYTES:
            raise LimitExceeded(f"A bundle holds at most {limits.UNPACKED_BYTES // limits.MEGABYTE} MB of Markdown.")

    def _add(self, path: str, content: bytes) -> None:
        self._weigh(len(content))
        try:
            text = decode(content)
            self.documents[path] = Document.parse(text) or Document("", "", "", text, {})
        except BrokenFile as error:
            self.unreadable.append(Problem(path, error.message, error.line))


def folder_in(project: Project, given: str) -> tuple[Files, str]:
    """Raises UnsafePath where the folder is the root, is outside the project, or is or lies behind a link."""
    files, folder = Files.holding(str(project.root), given)
    if not folder:
        raise UnsafePath(f"{given!r} is not a folder inside the project.", "Give the bundle a folder of its own.")
    return files, folder


def copy_bundle(location: str, copy: str) -> None:
    """Of files that are no Markdown, only the names are ever read. Links stay links."""
    copied = itertools.count(1)

    def copy_file(source: str, target: str) -> None:
        if next(copied) > _MOST_FILES:
            raise LimitExceeded(f"A bundle holds at most {_MOST_FILES:,} files.")
        if source.endswith(".md") and os.path.isfile(source):
            shutil.copyfile(source, target)
        else:
            Path(target).touch()

    shutil.copytree(location, copy, symlinks=True, ignore=shutil.ignore_patterns(".*"), copy_function=copy_file)


def is_reserved(path: str) -> bool:
    return posixpath.basename(path) in (INDEX, LOG)


def type_of(document: Document) -> str | None:
    return text_in(document.data, "type")


def text_in(data: Json, key: str) -> str | None:
    """An empty value is the same as none."""
    value = data.get(key)
    return None if value is None or isinstance(value, dict | list) else as_text(value).strip() or None


def _resolved(folder: str, written: str) -> str | None:
    path = unquote(re.split(r"[#?]", written, maxsplit=1)[0])
    target = posixpath.normpath(path.lstrip("/") if path.startswith("/") else posixpath.join(folder, path))
    return None if target.partition("/")[0] == ".." else target


def _links(body: str) -> Iterator[str]:
    if "](" in body or "]:" in body:  # parsing is the slow part, and many bodies have no link
        inline = (child for token in _markdown().parse(body) for child in token.children or ())
        yield from (str(token.attrs["href"]) for token in inline if token.type == "link_open")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # too slow to load at every start of the daemon

    return MarkdownIt("commonmark").enable("table")


def _said(error: OSError | PkdError) -> str:
    return f"It cannot be read: {error.strerror}." if isinstance(error, OSError) else error.message
