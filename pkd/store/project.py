"""One project: its root and everything that is read from it once and shared."""

import threading
from collections.abc import Callable
from pathlib import Path

from pkd.model.entity import Entity
from pkd.model.errors import BrokenFile, InvalidSettings, PkdError
from pkd.model.findings import ERROR, Finding
from pkd.model.times import Clock
from pkd.model.values import did_you_mean
from pkd.schema.catalog import Catalog
from pkd.schema.reading import read_entity
from pkd.store import layout
from pkd.store.disk import Disk
from pkd.store.git import Git
from pkd.store.git_process import GitRefused
from pkd.store.settings import FILE, Settings, read_settings
from pkd.store.state import StateFolder


class Project:
    def __init__(self, root: Path, *, clock: Clock | None = None, disk: Disk | None = None) -> None:
        self.root = root
        self.clock = clock or Clock()
        self.disk = disk or Disk(str(root))
        self.git: Git | None = None  # also None while git refuses: `answering_git` tells the two apart
        self.git_error: GitRefused | None = None
        self._discovery = threading.Lock()
        self._discover_git()
        self._git_last_looked_for: Git | None = self.git
        self.state = StateFolder(root, self.git)
        self.settings = Settings()
        self.settings_error: InvalidSettings | None = None
        self._definitions: object = None
        self.catalog = self._read_catalog() or Catalog(self._definition_files()[0])

    def close(self) -> None:
        if self.git:
            self.git.close()

    def reload(self) -> bool:
        """Read the settings and schemas again, and say whether they changed. Bad settings leave the last good."""
        catalog = self._read_catalog()
        self.catalog = catalog or self.catalog
        return catalog is not None

    def look_for_git(self) -> bool:
        """Notice a repository that came or went, or a git that began or ceased to refuse, and say if there was one."""
        self._discover_git()
        before, self._git_last_looked_for = self._git_last_looked_for, self.git
        return before is not self.git

    def answering_git(self) -> Git | None:
        """None only outside a repository. While git refuses, each call asks it again, and raises its GitRefused."""
        if self.git_error:
            self._discover_git()
        with self._discovery:
            if self.git_error:
                raise GitRefused(self.git_error.message)
            return self.git

    def parse(self, path: str, content: bytes | str) -> Entity | None:
        return read_entity(self.catalog, path, content.encode() if isinstance(content, str) else content)

    def parse_or_none(self, path: str, content: bytes | str | None) -> Entity | None:
        """None also where there is no content, or it is broken."""
        try:
            return None if content is None else self.parse(path, content)
        except BrokenFile:
            return None

    def is_private(self, path: str) -> bool:
        """Whether git ignores the file; without git, whether it lies in a folder named private. Raises GitRefused
        where that cannot be told."""
        if not (git := self.answering_git()):
            return "/private/" in path
        try:
            return git.ignores(path)
        except GitRefused:
            self.disk.locate(path)  # git refuses a path behind a symbolic link, for which this has the better error
            raise

    def privacy(self) -> Callable[[str], bool]:
        """`is_private` as of now, for asking about many existing files."""
        if not (git := self.git):
            return self.is_private  # which raises, if git refuses, only once it is asked
        ignored = git.ignored()
        repositories = tuple(path for path in ignored if path.endswith("/"))
        return lambda path: path in ignored or path.startswith(repositories)

    def _discover_git(self) -> None:
        try:
            found, error = Git.discover(self.root), None
        except GitRefused as refusal:
            found, error = None, refusal
        with self._discovery:
            if not (found and self.git and found.folder == self.git.folder):
                self.close()
                self.git, self.git_error = found, error

    def _read_catalog(self) -> Catalog | None:
        """None where nothing has changed, or the settings cannot be used."""
        files, unreadable = self._definition_files()
        try:
            settings, catalog = read_settings(self.disk), None
            if self._definitions != (files, unreadable, settings):
                catalog = Catalog(files, settings.adjust)
                catalog.findings += unreadable
                _check_kinds(settings, catalog)
        except InvalidSettings as error:
            self.settings_error = error
            return None
        self.settings, self.settings_error, self._definitions = settings, None, (files, unreadable, settings)
        return catalog

    def _definition_files(self) -> tuple[dict[str, bytes], list[Finding]]:
        files, unreadable = {}, []
        for folder in layout.DEFINITION_FOLDERS:
            try:
                paths = [f"{folder}/{entry.name}" for entry in self.disk.entries(folder)]
            except (OSError, PkdError):
                continue  # the scan reports the folder
            for path in sorted(filter(layout.is_definition, paths)):
                try:
                    files[path] = self.disk.read(path) or b""
                except (OSError, PkdError) as error:
                    unreadable.append(Finding("invalid_schema", ERROR, path, 1, str(error)))
        return files, unreadable


def _check_kinds(settings: Settings, catalog: Catalog) -> None:
    names = {contract.name.lower(): contract.name for contract in catalog}
    for kind in (*settings.validation, *settings.archive_kinds):
        if kind not in names:
            raise InvalidSettings(
                f"{FILE}: there is no kind {kind!r}.{did_you_mean(kind, names.values())}", path=FILE, key=kind
            )
