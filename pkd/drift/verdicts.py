"""The drift that is open at one moment, and the review that leads from one such moment to the next."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from pkd.drift.judge import Judge
from pkd.drift.versions import Committed, Versions
from pkd.index import seals
from pkd.index.reader import Reader
from pkd.model.digests import revision_of
from pkd.model.drift import Drift
from pkd.model.entity import Entity
from pkd.store import layout
from pkd.store.project import Project

_MANY = 100  # from so many entities on, one listing of the ignored files is cheaper than asking about each


@dataclass
class Docket:
    """What has changed since the last review."""

    paths: set[str] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)
    git_moved: bool = False
    everything: bool = False

    def __bool__(self) -> bool:
        return bool(self.paths or self.ids or self.git_moved or self.everything)


@dataclass(frozen=True)
class Verdicts:
    """Never changed in place, so any thread may read it."""

    project: Project
    open: Mapping[str, Drift] = field(default_factory=dict)  # by key
    head: str = ""  # the commit that the files were compared with
    committed: Mapping[str, Committed] = field(default_factory=dict)  # by path

    @cached_property
    def withdrawn(self) -> frozenset[Drift]:
        """Of entities that are deleted to other clones, because their files have become private."""
        return frozenset(drift for drift in self.open.values() if drift.change == "deleted" and drift.found)

    def keys_about(self, names: Iterable[str]) -> list[str]:
        """Of the drift that has one of these ids or paths."""
        return [key for name in names for key in self._keys_by_name.get(name, ())]

    @cached_property
    def _keys_by_name(self) -> dict[str | None, list[str]]:
        keys = defaultdict(list)
        for drift in self.open.values():
            keys[drift.id].append(drift.key)
            keys[drift.path].append(drift.key)
        return keys

    def reviewed(self, index: Reader, docket: Docket) -> tuple["Verdicts", set[str]]:
        """The next verdicts, and the keys that were looked at. It may run git, and changes nothing."""
        paths, ids, everything = set(docket.paths), set(docket.ids), docket.everything
        git = self.project.git
        head = git.head() if git and (everything or docket.git_moved) else self.head
        if git and head != self.head:
            everything = everything or not (head and self.head)
            paths.update([] if everything else git.changed_between(self.head, head))
            ids.update(index.ids_in_files(paths))
            # These two change only with the entity's own file or log entries, and may be many.
            ids.update(key for key, drift in self.open.items() if drift.change not in ("edited", "merged"))
        if everything:
            ids.update(seals.suspects(index), index.displaced_ids(), self.open)
            ids.update(index.ids_in_files(git.ignored()) if git else ())
        paths.update(row.path for row in index.rows_of(ids))
        committed = dict(self.committed) if git and head else {}
        in_head = self._compare_with_head(index, None if everything else paths, committed, ids) if head else {}

        is_private = self.project.privacy() if len(ids) > _MANY else self.project.is_private
        by_id = {each.id: each for each in committed.values()}
        judge = Judge(self.project, index, by_id, in_head, self.open, is_private)
        broken = list(filter(None, map(judge.broken, index.file_faults())))
        ids.update(key for key, drift in self.open.items() if drift.change == "broken")
        judged = filter(None, (judge.entity(each, index.copies(each)) for each in ids))
        kept = (drift for key, drift in self.open.items() if key not in ids and drift.id)
        found = {drift.key: drift for drift in chain(kept, judged, broken)}
        return Verdicts(self.project, found, head, committed), ids | {drift.key for drift in broken}

    def expected_version(self, index: Reader, drift: Drift) -> Entity | None:
        """The entity as it should be, from pkd's memory or git's; None where that content is gone."""
        if "text" not in drift.remembered:  # a search of git's history is worth doing once
            found = None
            if drift.id and drift.expected:
                in_head = next((each for each in self.committed.values() if each.id == drift.id), None)
                found = Versions(self.project, index, drift.id, drift.path, in_head).as_sealed(drift.expected)
            drift.remembered.update(path=found and found.path, text=found and found.document.text)
        return self.project.parse_or_none(drift.remembered["path"], drift.remembered["text"])

    def _compare_with_head(
        self, index: Reader, paths: Collection[str] | None, committed: dict[str, Committed], ids: set[str]
    ) -> dict[str, bool]:
        """Bring `committed` up to date for the paths, or for all, and add the entities concerned to `ids`.
        Returns the paths that HEAD has, each with whether the file is the same."""
        git = self.project.git
        if not git or (paths is not None and not paths):
            return {}
        blobs = git.committed(paths)
        revisions = index.revisions_under(layout.CONTEXT) if paths is None else index.revisions(paths)
        differing = {
            path: blobs[path]
            for path in (blobs if paths is None else paths)
            if path in blobs and revisions.get(path) != blobs[path] and path.endswith(".md") and layout.is_indexed(path)
        }
        for path in list(committed) if paths is None else paths:
            if (known := committed.get(path)) and known.blob != differing.get(path):
                ids.add(committed.pop(path).id)
        unread = {path: blob for path, blob in differing.items() if path not in committed}
        for (path, blob), content in zip(unread.items(), git.contents(list(unread.values())), strict=True):
            if content is not None and revisions.get(path) in _revisions_on_disk(content):
                del differing[path]
            elif entity := self.project.parse_or_none(path, content):
                committed[path] = Committed(entity.id, entity.digest, path, blob)
                ids.add(entity.id)
        return {path: path not in differing for path in (blobs if paths is None else paths) if path in blobs}


def _revisions_on_disk(content: bytes) -> tuple[str, str]:
    """A blob's id is not its file's revision in a SHA-256 repository, or where git changes line ends."""
    return revision_of(content), revision_of(content.replace(b"\n", b"\r\n"))
