"""Finding an entity's other versions: in pkd's memory, among its copies, and in git."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from pkd.drift.line_merge import unite_lines
from pkd.drift.merging import merge_entity
from pkd.drift.repository import Repository
from pkd.index.reader import Reader
from pkd.model.changes import marks_of
from pkd.model.differences import body_field, changed_fields, fields_of, stored_path_of
from pkd.model.entity import Entity, with_value
from pkd.model.lineage import Lineage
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

    def as_sealed(self, expected: Collection[str]) -> Entity | None:
        """The version that would be clean. Where a merge lost something, the merge as it should have been."""
        lineage = self.lineage
        if not lineage.names_fields or set(expected) != {tip.digest for tip in lineage.tips}:
            return self.with_digest(expected)
        if found := self._first(expected, lambda version: lineage.proves(marks_of(version))):
            return found
        tips = [self.with_digest([tip.digest]) for tip in lineage.tips]
        joined = self.joined(list(filter(None, tips))) if len(tips) > 1 and all(tips) else None
        return joined if joined and lineage.proves(marks_of(joined)) else None

    def joined(self, versions: Sequence[Entity]) -> Entity | None:
        """The versions merged by field. Texts keep the lines of all; in any other conflict a finished version
        wins, or else the later one."""
        ranked = sorted(versions, key=lambda each: (each.contract.is_finished(each.state), each.changed or ""))
        joined: Entity | None = ranked.pop()
        while joined and ranked:
            joined = self._join(joined, ranked.pop())
        return joined

    def _join(self, ours: Entity, theirs: Entity) -> Entity | None:
        if ours.digest == theirs.digest:
            return ours
        base = self.with_digest(self.lineage.fork_digests()) or self._presumed_base(ours, theirs)
        merged = merge_entity(base.document.text, ours.document.text, theirs.document.text, unite_lines, ours_wins=True)
        return self._project.parse_or_none(ours.path, merged.text) if merged else None

    def _presumed_base(self, ours: Entity, theirs: Entity) -> Entity:
        """Where the common version is gone, the seals still tell which side's value is the older."""
        document, data = ours.document, ours.document.data
        sides = [(fields_of(each), marks_of(each)) for each in (ours, theirs)]
        for name in changed_fields(ours, theirs):
            current = self.lineage.last_set(name) if self.lineage.names_fields else None
            older = next((fields.get(name) for fields, marks in sides if current and marks[name] not in current), None)
            if name == body_field(ours):
                document = document.with_body(older or "")
            else:
                data = with_value(data, stored_path_of(ours, name), older)
        return replace(ours, document=document.with_data(data))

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
            yield self._in_head.path, next(git.contents([self._in_head.blob]))
        if git:
            yield from self._past

    @cached_property
    def _past(self) -> list[tuple[str, bytes]]:
        assert self._project.git
        names = {self._path.rpartition("/")[2], f"{self._id}.md"} - {""}
        return list(Repository(self._project.git).past_versions(names))
