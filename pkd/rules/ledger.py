"""The drift that is open now, kept up to date from the files that change and from git."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

import orjson

from pkd.index.reader import Reader
from pkd.index.records import FAULT_CODES
from pkd.model.entity import Entity
from pkd.model.findings import Finding
from pkd.rules.drift import Committed, Drift, Judge, readable
from pkd.store import layout
from pkd.store.project import Project

_JUDGED = "judged"
_SUSPECTS = """
    SELECT * FROM (
        SELECT id FROM subjects WHERE digest IS NOT NULL
        EXCEPT SELECT seal.id FROM subjects seal CROSS JOIN entities e ON e.id = seal.id
        WHERE seal.digest = e.digest AND NOT shadowed
        AND NOT EXISTS (SELECT 1 FROM subjects later WHERE later.id = seal.id AND instr(later.follows, seal.log))
    )
    UNION SELECT id FROM displaced
    UNION SELECT id FROM entities WHERE shadowed AND location IS NULL
    UNION SELECT id FROM entities WHERE tampered
"""


class Ledger:
    """`open` is replaced, never changed in place, so any thread may read it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._committed: dict[str, Committed] = {}  # by path
        self._head: str | None = None  # None until everything has been judged once
        self._unindexed: dict[str, Drift] = {}  # by path
        self._paths: set[str] = set()
        self._ids: set[str] = set()
        self.git_moved = False
        self.judged: set[str] | None = None  # what was looked at, if `judge` has run since alerts were given
        self.open: dict[str, Drift] = {}

    @property
    def is_behind(self) -> bool:
        return bool(self._ids or self._paths or self.git_moved or self._head is None)

    @property
    def unindexed_paths(self) -> list[str]:
        return list(self._unindexed)

    def note(self, paths: Iterable[str], ids: Iterable[str]) -> None:
        """Files were changed from outside and are indexed; they wait for `judge`."""
        self._paths.update(paths)
        self._ids.update(ids)

    def reset(self) -> None:
        self._head = None

    def as_memo(self) -> dict[str, str]:
        """What lets the next start judge only what has changed. Indexing an outside edit deletes it."""
        paths = {key: drift.path for key, drift in self.open.items()}
        return {_JUDGED: orjson.dumps([self._circumstances(), self._head, paths]).decode()}

    def resume(self, index: Reader) -> None:
        self.reset()
        circumstances, head, paths = orjson.loads(index.memo(_JUDGED) or "[null, null, null]")
        if circumstances == self._circumstances():
            self._head, self.git_moved = head, True
            self.note(filter(None, paths.values()), [*paths, *self.open, *index.column("SELECT id FROM displaced")])

    def note_written(self, paths: Collection[str], ids: Collection[str]) -> None:
        """A write may end drift, but never begins any."""
        if ended := [drift for drift in self.open.values() if drift.id in ids or drift.path in paths]:
            self.note(paths, [drift.key for drift in ended])

    def note_unindexed(self, drifts: Iterable[Drift]) -> None:
        self._unindexed |= {drift.path: drift for drift in drifts}
        self.open = self.open | {drift.key: drift for drift in self._unindexed.values()}
        self.judged = (self.judged or set()) | {drift.key for drift in self._unindexed.values()}

    def note_indexed(self, paths: Iterable[str]) -> None:
        if self._unindexed:
            healed = filter(None, (self._unindexed.pop(path, None) for path in paths))
            self._ids.update(drift.key for drift in healed)

    def judge(self, index: Reader) -> None:
        """Judge everything that waits."""
        paths, ids, everything = set(self._paths), set(self._ids), self._head is None
        git, git_moved, self.git_moved = self._project.git, self.git_moved, False
        head = git.head() if git and (everything or git_moved) else self._head or ""
        if git and head != self._head:
            everything = everything or not (head and self._head)
            paths.update([] if everything else git.changed_between(self._head or "", head))
            ids.update(index.ids_in_files(paths), self.open)
        if everything:
            ids.update(index.column(_SUSPECTS), self.open)
        paths.update(row.path for row in index.rows_of(ids))
        head_blobs = self._compare_with_head(index, None if everything else paths, ids) if git and head else {}
        if not head:
            self._committed = {}

        judge = Judge(self._project, index, {each.id: each for each in self._committed.values()}, head_blobs)
        broken = list(filter(None, map(judge.broken, self.file_faults(index))))
        ids.update(key for key, drift in self.open.items() if drift.change == "broken")
        judged = filter(None, (judge.entity(each, index.copies(each)) for each in ids))
        kept = (drift for key, drift in self.open.items() if key not in ids and drift.id)
        self.open = {drift.key: drift for drift in chain(kept, judged, broken, self._unindexed.values())}
        self._head = head
        self._paths, self._ids = set(), set()
        self.judged = (self.judged or set()) | ids | {drift.key for drift in broken}

    def file_faults(self, index: Reader) -> list[Finding]:
        return [finding for finding in index.findings(FAULT_CODES) if finding.path.endswith(".md")]

    def expected_version(self, index: Reader, drift: Drift) -> Entity | None:
        """The entity as it should be, from the index's memory or git's; None where that content is gone."""
        if "text" not in drift.remembered:  # a search of git's history is worth doing once
            versions = self._versions(index, drift) if drift.id and drift.expected else ()
            entities = (readable(self._project, path, content) for path, content in versions)
            found = next(
                (each for each in entities if each and each.id == drift.id and each.digest in drift.expected), None
            )
            drift.remembered.update(path=found and found.path, text=found and found.document.text)
        return readable(self._project, drift.remembered["path"], drift.remembered["text"])

    def _circumstances(self) -> list[object]:
        return [self._project.git is not None, *self._project.settings.drift_ignore]

    def _versions(self, index: Reader, drift: Drift) -> Iterator[tuple[str, bytes | str | None]]:
        assert drift.id
        yield from (
            (each.path, each.text) for each in index.displaced(drift.id) if each.path and each.digest in drift.expected
        )
        yield from ((row.path, index.text(row)) for row in index.copies(drift.id) if row.digest in drift.expected)
        if git := self._project.git:
            in_head = [each for each in self._committed.values() if each.id == drift.id]
            yield from zip([each.path for each in in_head], git.contents([each.blob for each in in_head]), strict=True)
            for name in dict.fromkeys(filter(None, [drift.path.rpartition("/")[2], f"{drift.id}.md"])):
                yield from git.past_versions(name)

    def _compare_with_head(self, index: Reader, paths: Collection[str] | None, ids: set[str]) -> dict[str, str]:
        """Learn which of the paths, or of all, differ from HEAD, and add their entities to `ids`."""
        git = self._project.git
        assert git
        if paths is not None and not paths:
            return {}
        blobs = git.committed(paths)
        revisions = index.files_under(layout.CONTEXT, "revision") if paths is None else index.revisions(paths)
        differing = {
            path: blobs[path]
            for path in (blobs if paths is None else paths)
            if path in blobs and revisions.get(path) != blobs[path] and path.endswith(".md") and layout.is_indexed(path)
        }
        for path in list(self._committed) if paths is None else paths:
            if (known := self._committed.get(path)) and known.blob != differing.get(path):
                ids.add(self._committed.pop(path).id)
        unread = {path: blob for path, blob in differing.items() if path not in self._committed}
        for (path, blob), content in zip(unread.items(), git.contents(list(unread.values())), strict=True):
            if entity := readable(self._project, path, content):
                self._committed[path] = Committed(entity.id, entity.digest, path, blob)
                ids.add(entity.id)
        return blobs
