"""The files of another tree: a worktree's as they are now, a commit's or a stash's. None is trusted."""

import os
from collections.abc import Collection, Iterator, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from pkd.branches.stashes import Stash
from pkd.branches.trees import Stamps
from pkd.model import limits
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import PkdError
from pkd.store import git_process, layout, packs
from pkd.store.disk import Disk
from pkd.store.git_objects import GitObjects
from pkd.store.project import Project

_SUFFIX = ".md"


class File(NamedTuple):
    path: str
    content: bytes | None  # None where it cannot be read


class Source(Protocol):
    """A file goes by its name without `.md`, which is its entity's id wherever it is moved or packed."""

    def logs(self) -> Collection[str]:
        """The names of its log entries, less those of the base commit."""

    def files(self, names: Collection[str]) -> dict[str, File]:
        """Those that it holds and that are not private. A commit may leave out what the base holds too."""


def logs_in_commit(project: Project, commit: str) -> frozenset[str]:
    asked = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", log_folder(project)]
    return frozenset(map(layout.name_of, git_process.fields(git_process.answer(project.root, asked))))


def removes_logs(project: Project, old: str, new: str) -> bool:
    options = ["-r", "--name-only", "--no-renames", "--diff-filter=D"]
    asked = ["--literal-pathspecs", "diff-tree", *options, old, new, "--", log_folder(project)]
    return bool(git_process.run(project.root, asked))


class CommitFiles:
    """What a commit holds otherwise than the base does."""

    def __init__(self, project: Project, objects: GitObjects, base: str, commit: str) -> None:
        self._project, self._objects, self._base, self._commit = project, objects, base, commit
        self._unpacked: dict[str, dict[str, bytes]] = {}

    def logs(self) -> Collection[str]:
        packed = (member.path for member, _ in self._packed.values())
        folder = f"{log_folder(self._project)}/"
        return [layout.name_of(path) for path in (*self._plain.values(), *packed) if path.startswith(folder)]

    def files(self, names: Collection[str]) -> dict[str, File]:
        found = {}
        for name in names:
            if path := self._plain.get(name):
                found[name] = File(path, self._objects.blob(self._blobs[path], limits.FILE_BYTES))
            elif name in self._packed:
                member, manifest = self._packed[name]
                found[name] = File(member.path, self._members_of(manifest).get(member.path))
        return found

    @cached_property
    def _blobs(self) -> dict[str, str]:
        options = ["-r", "-z", "--no-renames", "--relative", "--diff-filter=AM"]
        asked = ["diff-tree", *options, self._base, self._commit, "--", layout.CONTEXT]
        fields = git_process.fields(git_process.answer(self._project.root, asked))
        changes = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: blob for (_, mode, _, blob, _), path in changes if mode.startswith("100") and path.isprintable()}

    @cached_property
    def _plain(self) -> dict[str, str]:
        return {
            layout.name_of(path): path for path in self._blobs if path.endswith(_SUFFIX) and layout.is_indexed(path)
        }

    @cached_property
    def _packed(self) -> dict[str, tuple[packs.Member, packs.Manifest]]:
        return {layout.name_of(member.path): (member, each) for each in self._manifests() for member in each.members}

    def _manifests(self) -> Iterator[packs.Manifest]:
        for path in filter(layout.is_manifest, self._blobs):
            with suppress(PkdError):
                content = self._objects.blob(self._blobs[path], limits.MANIFEST_BYTES)
                if content and (manifest := packs.parse_manifest(path, content)):
                    yield manifest

    def _members_of(self, manifest: packs.Manifest) -> dict[str, bytes]:
        if manifest.path not in self._unpacked:
            self._unpacked[manifest.path] = {}
            blob = self._blobs.get(manifest.pack_path)
            if blob and (content := self._objects.blob(blob, limits.UNPACKED_BYTES)):
                with suppress(packs.DamagedPack):
                    self._unpacked[manifest.path] = packs.unpack(manifest, content)
        return self._unpacked[manifest.path]


class StashFiles:
    """What a stash has put aside, less the private files that `git stash --all` takes too."""

    def __init__(self, project: Project, objects: GitObjects, stash: Stash) -> None:
        self._project = project
        commits = filter(None, [stash.commit, stash.untracked])
        self._parts = [CommitFiles(project, objects, stash.parent, commit) for commit in commits]

    def logs(self) -> Collection[str]:
        return [name for part in self._parts for name in part.logs()]

    def files(self, names: Collection[str]) -> dict[str, File]:
        found = {name: file for part in self._parts for name, file in part.files(names).items()}
        return {name: file for name, file in found.items() if not self._project.is_private(file.path)}


class _Folder(NamedTuple):
    stamp: str
    logs: list[str]
    folders: list[str]


class WorktreeFiles:
    """Lasts from one look to the next, so that only the folders that changed are listed again."""

    def __init__(self, project: Project, root: Path, in_base: Set[str]) -> None:
        self._project, self._root, self._in_base = project, root, in_base
        self._disk = Disk(str(root))
        self._folders: dict[str, _Folder] = {}
        self._paths: dict[str, str] = {}  # by name

    def look(self, stamps: Stamps) -> None:
        before, self._folders, waiting = self._folders, {}, [log_folder(self._project)]
        while waiting:
            folder = waiting.pop()
            stamp = stamps.note(self._root / folder)
            is_as_before = stamp and folder in before and before[folder].stamp == stamp
            self._folders[folder] = before[folder] if is_as_before else self._listed(folder, stamp)
            waiting += self._folders[folder].folders

    def logs(self) -> Collection[str]:
        return [name for folder in self._folders.values() for name in folder.logs]

    def files(self, names: Collection[str]) -> dict[str, File]:
        """Raises GitRefused where git does not say which are private."""
        paths = {name: path for name in names if (path := self._path_of(name))}
        private = self._ignored(paths.values())
        return {name: File(path, self._content(path)) for name, path in paths.items() if path not in private}

    def stamp(self, name: str, stamps: Stamps) -> str:
        """Empty where the file must be read to tell."""
        path = self._path_of(name)
        return stamps.note(self._root / path) if path else ""

    def _listed(self, folder: str, stamp: str) -> _Folder:
        try:
            location = self._disk.locate_folder(folder)
            listed = os.listdir(location)
        except (OSError, PkdError):
            return _Folder(stamp, [], [])
        logs, folders = [], []
        for entry in listed:
            if entry.endswith(_SUFFIX):
                if (name := entry[: -len(_SUFFIX)]) not in self._in_base and entry[0] != "." and entry.isprintable():
                    logs.append(name)
                    self._paths[name] = f"{folder}/{entry}"
            elif entry.isprintable() and os.path.isdir(f"{location}/{entry}"):
                folders.append(f"{folder}/{entry}")
        return _Folder(stamp, logs, folders)

    def _path_of(self, name: str) -> str | None:
        if (known := self._paths.get(name)) and os.path.lexists(self._root / known):
            return known
        if "/" in name or not name.isprintable():
            return None
        prefix = name.partition("-")[0]
        for home in {contract.directory for contract in self._project.catalog if contract.prefix == prefix}:
            for folder in sorted(layout.folders_under(self._disk, home)):
                if os.path.lexists(self._root / (path := f"{folder}/{name}{_SUFFIX}")):
                    self._paths[name] = path
                    return path
        return None

    def _ignored(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        asked = os.fsencode("".join(f"{path}\0" for path in paths))
        return set(git_process.fields(git_process.answer(self._root, ["check-ignore", "--stdin", "-z"], asked)))

    def _content(self, path: str) -> bytes | None:
        try:
            return self._disk.read(path)
        except (OSError, PkdError):
            return None


def log_folder(project: Project) -> str:
    return project.catalog.named(LOG_ENTRY).directory
