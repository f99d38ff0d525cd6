"""Telling the writer's own work from outside edits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pkd.index.records import current_revision
from pkd.index.tables import Packed
from pkd.model.digests import revision_or_none
from pkd.model.entity import Entity
from pkd.rules.transaction import Transaction
from pkd.schema.catalog import Catalog
from pkd.store import layout
from pkd.store.blocking import give_way
from pkd.store.project import Project

_WHOLE_FILES = 1000
_SLICE_FILES, _SLICE_BYTES = 100, 100_000
_FILES_A_STEP, _LARGEST_SCALE = 20_000, 5


@dataclass(frozen=True, slots=True)
class Write:
    """One commit, as the indexer needs to know it."""

    revisions: dict[str, str | None]  # what each indexed file is to hold; those that go come last
    entities: dict[str, Entity]  # by path
    names: set[str]  # everything that it changes, as a transaction's `looked_at` names things
    catalog: Catalog  # with which the entities were read
    packed: dict[str, Packed]  # by path: all the members of each new pack, or none of them

    @classmethod
    def of(cls, tx: Transaction, entities: Iterable[Entity]) -> Self:
        changes = sorted(tx.files.values(), key=lambda change: change.after is None)
        revisions = {}
        for change in changes:
            give_way()
            revisions[change.path] = revision_or_none(change.after)
        for path in filter(layout.is_manifest, revisions):
            revisions[path] = f"{revisions[path]}{revisions.get(layout.pack_of(path))}"
        indexed = {path: revision for path, revision in revisions.items() if layout.is_indexed(path)}
        return cls(indexed, {entity.path: entity for entity in entities}, tx.wrote, tx.catalog, tx.packed)

    @classmethod
    def joined(cls, writes: Sequence[Self]) -> Self:
        if len(writes) == 1:
            return writes[0]
        revisions = {path: revision for write in writes for path, revision in write.revisions.items()}
        entities = {path: entity for write in writes for path, entity in write.entities.items()}
        packed = {path: member for write in writes for path, member in write.packed.items()}
        return cls(revisions, entities, set().union(*(write.names for write in writes)), writes[0].catalog, packed)

    def slices(self) -> Iterator[list[str]]:
        """The files, as they are to be indexed. Readers see a write of ordinary size all at once."""
        if len(self.revisions) <= _WHOLE_FILES:
            yield list(self.revisions)
            return
        # Each slice rewrites the index pages that it touches, and the larger the index, the fewer it shares.
        scale = min(1 + len(self.revisions) // _FILES_A_STEP, _LARGEST_SCALE)
        paths, size = list[str](), 0
        for path in self.revisions:
            paths.append(path)
            size += len(self.entities[path].document.text) if path in self.entities else 0
            if len(paths) >= scale * _SLICE_FILES or size >= scale * _SLICE_BYTES:
                yield paths
                paths, size = [], 0
        yield paths

    def needs_no_parsing(self, paths: Iterable[str], catalog: Catalog) -> bool:
        """Whether each of these files goes, or holds an entity that was read with these schemas."""
        return catalog is self.catalog and all(path in self.entities or not self.revisions[path] for path in paths)


class OwnWrites:
    """While a write is under way, nobody else reads its files for the index: an older row could follow a newer."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.under_way: Write | None = None
        self._put_off: set[str] = set()
        self._lately: dict[str, str | None] = {}

    def begin(self, write: Write) -> None:
        self.under_way = write

    def end(self, *, written: bool) -> list[str]:
        """Returns the files that somebody wanted to read meanwhile."""
        if self.under_way and written:
            self._lately |= self.under_way.revisions
        put_off, self._put_off, self.under_way = sorted(self._put_off), set(), None
        return put_off

    def puts_off(self, path: str) -> bool:
        """Whether the file is being written. If so, `end` will name it."""
        if is_being_written := self.under_way is not None and path in self.under_way.revisions:
            self._put_off.add(path)
        return is_being_written

    def is_as_written(self, path: str) -> bool:
        """Whether the file holds what the writer lately put there."""
        revision = self._lately.get(path, "")
        return revision != "" and current_revision(self._project, path) == revision

    def forget(self, paths: Iterable[str]) -> None:
        """These files are to be compared with the index from now on."""
        for path in paths:
            self._lately.pop(path, None)

    def forget_all(self, but: Iterable[str] = ()) -> None:
        self._lately = {path: self._lately[path] for path in but if path in self._lately}
