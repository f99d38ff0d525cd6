"""Finding an entity's other versions: in pkd's memory, among its copies, and in git."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pkd.drift.joining import is_divisible, joined
from pkd.drift.notes import reorderings
from pkd.drift.repository import Repository
from pkd.index.reader import Reader, Row
from pkd.model.changes import marks_of
from pkd.model.differences import body_field, fields_of
from pkd.model.entity import Entity
from pkd.model.lineage import Lineage
from pkd.store.packs import is_stand_in
from pkd.store.project import Project


class Committed(NamedTuple):
    """An entity as git's HEAD has it, where the working tree's file differs."""

    id: str
    digest: str
    path: str
    blob: str


class Versions:
    def __init__(self, project: Project, index: Reader, entity_id: str, path: str, in_head: Committed | None) -> None:
        self._project, self._index, self._id, self._path, self._in_head = project, index, entity_id, path, in_head

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self._index.seals(self._id))

    def with_digest(self, digests: Collection[str]) -> Entity | None:
        return self._first(digests, lambda version: version.digest in digests) if digests else None

    def is_proved(self, version: Entity) -> bool:
        """Whether the seals add up to it."""
        is_explained = self.lineage.proves(marks_of(version)) or self._has_only_its_notes_reordered(version)
        return is_explained and not self.lacks_packed_writes(version)

    def lacks_packed_writes(self, version: Entity) -> bool:
        """One side may win a conflict, but not over a packed copy: git never looked into that, so nobody chose."""
        if not (packed := self._packed_since_the_fork):
            return False
        return not self._keeps_every_line(version) or any(self._reopens(version, copy) for copy in packed)

    def as_sealed(self, expected: Collection[str]) -> Entity | None:
        """The version that would be clean. Where a merge lost something, the merge as it should have been."""
        lineage = self.lineage
        if not lineage.names_fields or set(expected) != {tip.digest for tip in lineage.tips}:
            return self.with_digest(expected)
        merges = self._merges(expected) if len(lineage.tips) > 1 else ()
        return next((each for each in merges if each and self.is_proved(each)), None) or self._first(
            expected, self.is_proved
        )

    def joined(self, versions: Sequence[Entity]) -> Entity | None:
        return joined(self._project, versions, self.lineage, self._at_the_fork)

    def _merges(self, expected: Collection[str]) -> Iterator[Entity | None]:
        """What the merge may have been, the best guess first. One side alone passes for a settled conflict, so
        it counts only where it was committed as that."""
        yield self._committed_merge()
        yield self._first(expected, lambda version: self.is_proved(version) and self._keeps_every_line(version))
        tips = list(filter(None, (self.with_digest([tip.digest]) for tip in self.lineage.tips)))
        displaced = self.with_digest([each.digest for each in self._index.displaced(self._id)[-1:] if each.digest])
        earlier = [*tips, *filter(None, [displaced])]
        packed = [copy for row, copy in self._copies if row.location]
        copies = [copy for _, copy in self._copies]
        for parts in (copies, copies + earlier, packed + earlier):
            if (merge := self.joined(parts)) and self._keeps_every_line(merge):
                yield merge
        yield self.joined(tips)

    def _committed_merge(self) -> Entity | None:
        git, logs = self._project.git, self._index.rows_of([tip.log for tip in self.lineage.tips])
        if not git or not self._in_head or not Repository(git).has_committed([log.path for log in logs]):
            return None
        return self._project.parse_or_none(self._in_head.path, git.content(self._in_head.blob))

    def _has_only_its_notes_reordered(self, version: Entity) -> bool:
        """As where two branches made the same merge, and one has since sealed its own order."""
        name, lineage = body_field(version), self.lineage
        if not lineage.names_fields or marks_of(version)[name].parts not in {
            each.parts for each in lineage.last_set(name)
        }:
            return False
        if lineage.unexplained(marks_of(version)) != [name]:
            return False
        texts = (version.document.with_body(body).text for body in reorderings(version.body))
        others = (self._project.parse_or_none(version.path, text) for text in texts)
        return any(other and lineage.proves(marks_of(other)) for other in others)

    def _keeps_every_line(self, version: Entity) -> bool:
        marks = marks_of(version)
        divisible = (name for name, value in fields_of(version).items() if is_divisible(value))
        return all(self.lineage.is_union(name, marks[name]) for name in divisible)

    def _reopens(self, version: Entity, packed: Entity) -> bool:
        is_finished = version.contract.is_finished
        still_stands = marks_of(packed)["state"] in self.lineage.last_set("state")
        return still_stands and is_finished(packed.state) and not is_finished(version.state)

    @cached_property
    def _at_the_fork(self) -> Entity | None:
        return self.with_digest(self.lineage.fork_digests())

    @cached_property
    def _copies(self) -> list[tuple[Row, Entity]]:
        rows = self._index.copies(self._id)
        read = ((row, self._project.parse_or_none(row.path, self._index.text(row))) for row in rows)
        return [(row, copy) for row, copy in read if copy and not is_stand_in(row.location, copy.document.text)]

    @cached_property
    def _packed_since_the_fork(self) -> list[Entity]:
        """Empty where the entity has one line or one copy."""
        if len(self.lineage.tips) < 2 or not self.lineage.names_fields or len(self._index.copies(self._id)) < 2:
            return []
        return [copy for row, copy in self._copies if row.location and not self.lineage.is_shared(row.digest)]

    def _first(self, digests: Collection[str], fits: Callable[[Entity], bool]) -> Entity | None:
        versions = (self._project.parse_or_none(path, content) for path, content in self._texts(digests))
        return next((each for each in versions if each and each.id == self._id and fits(each)), None)

    def _texts(self, digests: Collection[str]) -> Iterator[tuple[str, bytes | str | None]]:
        """The cheapest and latest first."""
        index, git = self._index, self._project.git
        displaced = [each.digest for each in reversed(index.displaced(self._id)) if each.digest]
        yield from filter(None, (index.earlier_text(self._id, digest) for digest in (*displaced, *digests)))
        yield from ((row.path, index.text(row)) for row in index.copies(self._id))
        if git and self._in_head:
            yield self._in_head.path, git.content(self._in_head.blob)
        if git:
            yield from self._past

    @cached_property
    def _past(self) -> list[tuple[str, bytes]]:
        assert self._project.git
        names = {self._path.rpartition("/")[2], f"{self._id}.md"} - {""}
        return list(Repository(self._project.git).past_versions(names))
