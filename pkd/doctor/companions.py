"""What a commit of git's index would leave behind. `git commit -a`, `git commit PATH` and `git add -p` take no new
files, but a change is whole only with its companions: its log entries, the other entities that those seal, a moved
file's other path, and a pack with its manifest."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename, dirname

from pkd.archive.packing import CREATED
from pkd.index import census, log_files, tiers
from pkd.index.log_files import LogFile
from pkd.index.reader import Row
from pkd.model.seals import RESTORED, TOMBSTONE, Seal, earlier_digests
from pkd.model.values import counted
from pkd.rules.view import View
from pkd.store import layout
from pkd.store.git import Git

_PATHS_ASKED_ABOUT = 100


@dataclass
class Gap:
    """One change of which git has only a part."""

    code: str
    path: str
    message: str
    id: str | None = None
    companions: list[str] = field(default_factory=list)  # what to `git add`; none where a person must choose


def _file_of(row: Row) -> str:
    """The plain file, or the manifest of the pack."""
    return layout.manifest_of(row.location.partition("::")[0]) if row.location else row.path


class Companions:
    """Works out the gaps as if each companion were staged once it is found, since it may have companions itself.
    Private files are never companions, nor are later changes to the same entities."""

    def __init__(self, view: View, git: Git) -> None:
        self._view, self._git = view, git
        self._staged, self._in_head = git.staged(), git.committed()
        self._is_private = view.project.privacy()
        self._added: dict[str, bool] = {}  # the companions so far, each with whether the file exists
        self._gaps: dict[tuple[str, str], Gap] = {}
        self._undecided: dict[str, Gap] = {}
        on_disk = view.index.revisions_under(layout.CONTEXT)
        self._vanished = {basename(path): path for path in self._staged if path not in on_disk}
        self._uncommitted_logs: dict[str, LogFile] = {}
        self._sealed_by: dict[str, list[str]] = defaultdict(list)
        for entity_id, log in log_files.sealing(view.index):
            if not ((log.path in self._in_head or log.file in self._in_head) and self._has_log(log)):
                self._uncommitted_logs[log.id] = log
                self._sealed_by[log.id].append(entity_id)
        self._changed = sorted({each for ids in self._sealed_by.values() for each in ids})
        self._waiting: list[str] = []

    def gaps(self) -> list[Gap]:
        found = -1
        while found < len(self._added):
            found = len(self._added)
            self._complete_packs()
            self._complete_moves()
            self._waiting = list(self._changed)
            while self._waiting:
                self._complete_entity(self._waiting.pop())
        return [*self._gaps.values(), *self._undecided.values()]

    def _complete_packs(self) -> None:
        members = defaultdict(list)
        for manifest, path in tiers.packed_paths(self._view.index):
            members[manifest].append(path)
        for manifest, paths in members.items():
            files = [layout.pack_of(manifest), manifest]
            if all(file in self._in_head and self._has(file) for file in files) or not all(map(self._is_public, files)):
                continue
            gone = [path for path in paths if not self._has(path)]
            if any(map(self._has, files)):
                message = "Git has only a part of what packing changed."
            elif gone and self._git.has_ever_tracked(self._likeliest_tracked(gone)):
                message = f"Git has the deletion of {counted(len(gone), 'packed file')}, but not their pack."
            else:
                continue
            deleted = [path for path in paths if self._vanished.get(basename(path)) == path]
            self._add(Gap("missing_pack", files[0], message), [*files, *deleted, *self._packing_logs[manifest]])

    def _complete_moves(self) -> None:
        staged_names = set(map(basename, self._staged))
        for entity_id, path in census.plain_paths(self._view.index):
            name = basename(path)
            if entity_id not in name or (path in self._in_head and self._has(path)):
                continue
            if self._has(path) and (old := self._vanished.get(name)):
                gap = Gap("partial_change", path, f"Git has this moved file, but also still {old}.", entity_id)
                self._add(gap, [old, *self._folder_keeper(old)])
            elif name not in staged_names and self._is_public(path):
                old = self._deleted.get(name)
                if old and old != path and not self._staged_cold_copy(self._view.index.copies(entity_id)):
                    gap = Gap("partial_change", path, f"Git has the deletion of {old}, but not this file.", entity_id)
                    self._add(gap, [path, *self._folder_keeper(old)])

    def _complete_entity(self, entity_id: str) -> None:
        self._undecided.pop(entity_id, None)
        copies, seals = self._view.index.copies(entity_id), self._view.index.seals(entity_id)
        row = copies[0] if copies else None
        if row and not self._has(_file_of(row)) and self._is_private(_file_of(row)):
            return
        path = row.path if row else self._vanished.get(f"{entity_id}.md") or self._deleted.get(f"{entity_id}.md")
        if path is None:
            return  # made and deleted since the last commit
        staged, working = self._staged_digest(entity_id, copies), row.digest if row else TOMBSTONE
        behind_staged = self._history_of(staged, seals)
        if logs := self._files_of(self._uncommitted_logs.get(log) for log in sorted(behind_staged)):
            gap = Gap("missing_log", path, f"Git has this change, but not its log entry {logs[0]}.", entity_id)
            self._add(gap, logs + (self._restoring_logs[path] if path not in self._in_head else []))
        if staged == working:
            return
        unstaged = self._history_of(working, seals) - behind_staged
        changes = [seal.log for seal in seals if seal.log in unstaged and seal.digest != seal.replaces]
        logs_to_come = [log for log in map(self._uncommitted_logs.get, changes) if log]
        if entering := [log for log in logs_to_come if self._has_log(log)]:
            gap = Gap(
                "partial_change", path, f"Git has {entering[0].path}, but not its change to this file.", entity_id
            )
            if self._files_of(logs_to_come):
                gap.message += " The file has been changed again since."
                self._undecided[entity_id] = gap
            else:
                self._add(gap, [*map(_file_of, copies[:1]), *self._old_paths(path)])
        elif logs_to_come and staged and staged not in earlier_digests(seals) and self._is_staged_anew(path):
            message = "Git has only a part of what one write changed in this file."
            self._undecided[entity_id] = Gap("partial_change", path, message, entity_id)

    def _history_of(self, digest: str | None, seals: Sequence[Seal]) -> set[str]:
        """The log entries that lead to a version. None lead to the version that pkd first found."""
        if any(seal.replaces == digest and not seal.follows for seal in seals):
            return set()
        reaching = [seal.log for seal in seals if seal.digest == digest]
        in_git = [log for log in reaching if not self._files_of([self._uncommitted_logs.get(log)])]
        waiting, history = in_git or reaching, set[str]()
        follows = {seal.log: seal.follows for seal in seals}
        while waiting:
            if (log := waiting.pop()) not in history:
                history.add(log)
                waiting += follows.get(log, ())
        return history

    def _staged_digest(self, entity_id: str, copies: Sequence[Row]) -> str | None:
        """The meaning of the entity as git has it; None where git has never had it."""
        name = basename(copies[0].path) if copies else f"{entity_id}.md"
        for copy in copies:
            if not copy.location and (copy.path in self._added or self._staged.get(copy.path) == copy.revision):
                return copy.digest
        paths = [*(copy.path for copy in copies), *(self._old_paths(name) if entity_id in name else [])]
        if path := next(filter(self._has, paths), None):
            return self._staged_digests.get(path)
        if cold := self._staged_cold_copy(copies):
            return cold.digest
        return TOMBSTONE if not copies and (name in self._vanished or name in self._deleted) else None

    @cached_property
    def _staged_digests(self) -> dict[str, str]:
        """Of the changed entities' files. Line ends, and the repository's hash function, make blob ids differ from
        revisions where the meaning is the same, so the blobs are read."""
        blobs: dict[str, str] = {}
        for entity_id in self._changed:
            own = [copy.path for copy in self._view.index.copies(entity_id)] or [f"{entity_id}.md"]
            paths = [*own, *self._old_paths(own[0])]
            blobs |= {path: self._staged[path] for path in paths if path in self._staged}
        parsed = map(self._view.project.parse_or_none, blobs, self._git.contents(list(blobs.values())))
        return {entity.path: entity.digest for entity in parsed if entity}

    @cached_property
    def _deleted(self) -> dict[str, str]:
        """By file name, the paths that this commit or a recent one takes out of git."""
        paths = [*self._git.lately_deleted(), *(self._in_head.keys() - self._staged.keys())]
        return {basename(path): path for path in paths}

    @cached_property
    def _packing_logs(self) -> dict[str, list[str]]:
        by_manifest: dict[str, list[str]] = defaultdict(list)
        for manifest, log in log_files.of_event(self._view.index, CREATED, "manifest_path"):
            by_manifest[manifest] += self._files_of([log])
        return by_manifest

    @cached_property
    def _restoring_logs(self) -> dict[str, list[str]]:
        by_path: dict[str, list[str]] = defaultdict(list)
        for location, log in log_files.of_event(self._view.index, RESTORED, "storage_location"):
            by_path[str(location).partition("::")[2]] += self._files_of([log])
        return by_path

    def _add(self, gap: Gap, paths: Iterable[str]) -> None:
        """Take these files as they are on disk. Of those that git has, only the gap's own can have changed."""
        for path in paths:
            exists = os.path.lexists(self._view.project.root / path)
            is_change = path == gap.path and gap.code == "partial_change"
            if path in self._added or (exists == self._has(path) and not (is_change and exists)):
                continue
            self._added[path] = exists
            self._gaps.setdefault((gap.code, gap.path), gap).companions.append(path)
            self._waiting += self._sealed_by.get(basename(path).removesuffix(".md"), [])
            self._waiting += [gap.id] if is_change and gap.id else []

    def _has(self, path: str) -> bool:
        return self._added.get(path, path in self._staged)

    def _has_log(self, log: LogFile) -> bool:
        return self._has(log.path) or self._has(log.file)

    def _is_public(self, path: str) -> bool:
        return not self._is_private(path) and os.path.lexists(self._view.project.root / path)

    def _is_staged_anew(self, path: str) -> bool:
        return self._staged.get(path) != self._in_head.get(path)

    def _files_of(self, logs: Iterable[LogFile | None]) -> list[str]:
        """For those of the log entries that git lacks and may have."""
        return [log.file for log in logs if log and not self._has_log(log) and not self._is_private(log.file)]

    def _old_paths(self, path: str) -> list[str]:
        old = self._vanished.get(basename(path))
        return [old] if old else []

    def _staged_cold_copy(self, copies: Sequence[Row]) -> Row | None:
        return next((copy for copy in copies if copy.location and self._has(_file_of(copy))), None)

    def _folder_keeper(self, old: str) -> list[str]:
        return list(filter(self._is_public, [f"{dirname(old)}/.gitkeep"]))

    def _likeliest_tracked(self, paths: list[str]) -> list[str]:
        return sorted(paths, key=lambda path: path not in self._in_head)[:_PATHS_ASKED_ABOUT]
